// Repeats a small product or transform, through oneMKL's interface or by calling ROCm's library directly.
// Usage: math_calls gemm|fft onemkl|rocm COUNT
#include <dlfcn.h>
#include <valgrind/callgrind.h>

#include <complex>
#include <cstdlib>
#include <functional>
#include <oneapi/mkl/blas.hpp>
#include <oneapi/mkl/dft.hpp>
#include <stdexcept>
#include <string>

namespace {

constexpr int rows = 32;
constexpr size_t length = 64;

// One of ROCm's functions, all of which give zero for success. Their headers need not be installed.
template <class... Parameters>
auto function(const char* library, const char* name) {
  void* opened = dlopen((std::getenv("ROCM_PATH") + std::string("/") + library).c_str(), RTLD_NOW);
  auto found = reinterpret_cast<int (*)(Parameters...)>(opened ? dlsym(opened, name) : nullptr);
  return [=](Parameters... arguments) {
    if (!found || found(arguments...) != 0) {
      throw std::runtime_error(name);
    }
  };
}

template <class... Arguments>
void call(const char* library, const char* name, Arguments... arguments) {
  function<Arguments...>(library, name)(arguments...);
}

std::function<void()> rocblas_product(void* stream, float* a, float* c) {
  constexpr int plain = 111;
  static const float one = 1, zero = 0;
  void* handle;
  call("librocblas.so", "rocblas_create_handle", &handle);
  call("librocblas.so", "rocblas_set_stream", handle, stream);
  auto gemm = function<void*, int, int, int, int, int, const float*, float*, int, float*, int, const float*,
                       float*, int>("librocblas.so", "rocblas_sgemm");
  return [=] { gemm(handle, plain, plain, rows, rows, rows, &one, a, rows, a, rows, &zero, c, rows); };
}

std::function<void()> rocfft_transform(void* stream, void* values) {
  void *plan, *info;
  call("librocfft.so", "rocfft_setup");
  call("librocfft.so", "rocfft_plan_create", &plan, 0, 0, 0, size_t{1}, &length, size_t{1}, nullptr);
  call("librocfft.so", "rocfft_execution_info_create", &info);
  call("librocfft.so", "rocfft_execution_info_set_stream", info, stream);
  auto execute = function<void*, void**, void**, void*>("librocfft.so", "rocfft_execute");
  return [=]() mutable { execute(plan, &values, nullptr, info); };
}

} // namespace

int main(int, char** arguments) {
  using namespace oneapi::mkl;
  bool is_product = arguments[1] == std::string("gemm");
  sycl::queue queue{sycl::property::queue::in_order{}};
  float *a = sycl::malloc_device<float>(2 * rows * rows, queue), *c = a + rows * rows;
  queue.memset(a, 0, rows * rows * sizeof(float)).wait();
  dft::descriptor<dft::precision::SINGLE, dft::domain::COMPLEX> descriptor(length);

  std::function<void()> once, finish = [&] { queue.wait(); };
  if (arguments[2] == std::string("rocm")) {
    void* stream;
    call("libamdhip64.so", "hipStreamCreateWithFlags", &stream, 1u);
    once = is_product ? rocblas_product(stream, a, c) : rocfft_transform(stream, a);
    finish = [=] { call("libamdhip64.so", "hipStreamSynchronize", stream); };
  } else if (is_product) {
    once = [&] {
      blas::column_major::gemm(queue, transpose::N, transpose::N, rows, rows, rows, 1.0f, a, rows, a, rows,
                               0.0f, c, rows);
    };
  } else {
    descriptor.commit(queue);
    once = [&] { dft::compute_forward(descriptor, reinterpret_cast<std::complex<float>*>(a)); };
  }

  for (int warming = 0; warming < 10; warming++) {
    once();
  }
  finish();
  CALLGRIND_START_INSTRUMENTATION;
  for (int left = std::atoi(arguments[3]); left > 0; left--) {
    once();
  }
  CALLGRIND_STOP_INSTRUMENTATION;
  finish();
}
