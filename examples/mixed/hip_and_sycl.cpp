// HIP and SYCL take turns on one array, handing streams and events both ways, with no wait on the host in
// between. Each turn appends its digit to every element, so the result spells out the order in which the
// turns ran.
#include "hip_api.hpp"

#include <algorithm>
#include <cstdio>
#include <sycl/ext/oneapi/backend/hip.hpp>
#include <sycl/sycl.hpp>

constexpr auto hip = sycl::backend::ext_oneapi_hip;
constexpr unsigned count = 1 << 14, block = 256;

#define CHECK(call) check(call, #call)

void check(int error, const char* call) {
  if (error)
    throw std::runtime_error(std::string(call) + " gave error " + std::to_string(error));
}

hipFunction_t compile_hip_kernel() {
  const char* source = R"(
    extern "C" __global__ void append(int* values, int digit) {
      int& value = values[blockIdx.x * blockDim.x + threadIdx.x];
      value = value * 10 + digit;
    })";
  hiprtcProgram program;
  std::size_t bytes;
  CHECK(hiprtcCreateProgram(&program, source, "append.hip", 0, nullptr, nullptr));
  CHECK(hiprtcCompileProgram(program, 0, nullptr));
  CHECK(hiprtcGetCodeSize(program, &bytes));
  static std::vector<char> code(bytes);
  CHECK(hiprtcGetCode(program, code.data()));
  CHECK(hiprtcDestroyProgram(&program));

  hipModule_t module;
  hipFunction_t kernel;
  CHECK(hipModuleLoadData(&module, code.data()));
  CHECK(hipModuleGetFunction(&kernel, module, "append"));
  return kernel;
}

void append_with_hip(hipFunction_t kernel, hipStream_t stream, int* values, int digit) {
  void* arguments[] = {&values, &digit};
  CHECK(hipModuleLaunchKernel(kernel, count / block, 1, 1, block, 1, 1, 0, stream, arguments, nullptr));
}

sycl::event append_with_sycl(sycl::queue& queue, const std::vector<sycl::event>& after, int* values,
                             int digit) {
  return queue.parallel_for(sycl::range(count), after,
                            [=](sycl::id<1> i) { values[i] = values[i] * 10 + digit; });
}

std::vector<int> take_turns(sycl::queue& queue, hipStream_t stream, hipEvent_t hip_event, int* values) {
  const hipFunction_t kernel = compile_hip_kernel();

  // 1: HIP, on its own stream.
  CHECK(hipMemsetD32Async(values, 0, count, stream));
  append_with_hip(kernel, stream, values, 1);
  CHECK(hipEventRecord(hip_event, stream));

  // 2: SYCL waits for a HIP event.
  const sycl::event second =
      append_with_sycl(queue, {sycl::make_event<hip>(hip_event, queue.get_context())}, values, 2);

  // 3: HIP waits for a SYCL event.
  CHECK(hipStreamWaitEvent(stream, sycl::get_native<hip>(second), 0));
  append_with_hip(kernel, stream, values, 3);

  // 4: SYCL works on HIP's stream.
  sycl::queue borrowed = sycl::make_queue<hip>(stream, queue.get_context());
  const sycl::event fourth = append_with_sycl(borrowed, {}, values, 4);

  // 5: HIP works inside a SYCL command, whose event covers that work. This is how oneMath calls rocBLAS.
  queue.submit([&](sycl::handler& handler) {
    handler.depends_on(fourth);
    handler.ext_codeplay_enqueue_native_command([=](sycl::interop_handle handle) {
      append_with_hip(kernel, handle.get_native_queue<hip>(), values, 5);
    });
  });

  // 6: SYCL again, and then HIP copies the result out on SYCL's stream.
  append_with_sycl(queue, {}, values, 6);
  std::vector<int> result(count);
  CHECK(hipMemcpyDtoHAsync(result.data(), values, count * sizeof(int), sycl::get_native<hip>(queue)));
  queue.wait_and_throw();
  return result;
}

int main() try {
  const sycl::device device([](const sycl::device& device) { return device.get_backend() == hip ? 1 : -1; });
  sycl::queue queue(device, sycl::property::queue::in_order());
  std::printf("Device: %s\n", device.get_info<sycl::info::device::name>().c_str());

  hipStream_t stream;
  hipEvent_t event;
  void* values;
  CHECK(hipSetDevice(sycl::get_native<hip>(device)));
  CHECK(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
  CHECK(hipEventCreate(&event));
  CHECK(hipMalloc(&values, count * sizeof(int)));
  const std::vector<int> result = take_turns(queue, stream, event, static_cast<int*>(values));
  CHECK(hipFree(values));
  CHECK(hipEventDestroy(event));
  CHECK(hipStreamDestroy(stream));

  const auto wrong = std::find_if(result.begin(), result.end(), [](int value) { return value != 123456; });
  if (wrong != result.end()) {
    std::printf("FAIL: the turns ran in the order %d\n", *wrong);
    return 1;
  }
  std::printf("PASS: the turns ran in the order %d\n", result[0]);
} catch (const std::exception& error) {
  std::fprintf(stderr, "hip_and_sycl: %s\n", error.what());
  return 1;
}
