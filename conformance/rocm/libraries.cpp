// Checks rocBLAS's matrix product and a rocFFT transform against the host's results.
// Prints a line for each case, and fails if any is wrong.
#include <hip/hip_runtime_api.h>
#include <rocblas/rocblas.h>
#include <rocfft/rocfft.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdio>
#include <cstdlib>
#include <numbers>
#include <random>
#include <source_location>
#include <string>
#include <vector>

namespace {

// All three libraries give zero for success.
void check(int status, std::source_location where = std::source_location::current()) {
  if (status != 0) {
    std::fprintf(stderr, "line %u: status %d\n", where.line(), status);
    std::exit(1);
  }
}

template <class T>
class DeviceArray {
public:
  explicit DeviceArray(const std::vector<T>& values) : size_(values.size()) {
    check(hipMalloc(&data_, size_ * sizeof(T)));
    check(hipMemcpy(data_, values.data(), size_ * sizeof(T), hipMemcpyDefault));
  }
  DeviceArray(const DeviceArray&) = delete;
  ~DeviceArray() { check(hipFree(data_)); }

  template <class As>
  As* as() const {
    return static_cast<As*>(data_);
  }

  std::vector<T> values() const {
    std::vector<T> values(size_);
    check(hipDeviceSynchronize());
    check(hipMemcpy(values.data(), data_, size_ * sizeof(T), hipMemcpyDefault));
    return values;
  }

private:
  size_t size_;
  void* data_ = nullptr;
};

// From -2 to 2, so that every sum is exact even in half precision.
template <class T>
std::vector<T> small_integers(size_t count) {
  static std::mt19937 random(1);
  std::vector<T> values(count);
  std::ranges::generate(values, [] { return T(int(random() % 5) - 2); });
  return values;
}

bool report(const std::string& name, bool right) {
  std::printf("%s: %s\n", name.c_str(), right ? "right" : "WRONG");
  return right;
}

// C = 2 A B - C, where A is m by k. The matrices lie by columns.
template <class T, class Element>
bool product(const std::string& type, auto gemm, int m, int n, int k, bool transposed) {
  const auto a = small_integers<T>(m * k), b = small_integers<T>(k * n), c = small_integers<T>(m * n);
  const DeviceArray<T> left(a), right(b), result(c);
  const T alpha = 2, beta = -1;
  rocblas_handle handle;
  check(rocblas_create_handle(&handle));
  check(gemm(handle, transposed ? rocblas_operation_transpose : rocblas_operation_none,
             rocblas_operation_none, m, n, k, reinterpret_cast<const Element*>(&alpha),
             left.template as<Element>(), transposed ? k : m, right.template as<Element>(), k,
             reinterpret_cast<const Element*>(&beta), result.template as<Element>(), m));
  std::vector<T> expected(m * n);
  for (int column = 0; column < n; ++column)
    for (int row = 0; row < m; ++row) {
      double sum = 0;
      for (int step = 0; step < k; ++step)
        sum += double(a[transposed ? row * k + step : step * m + row]) * double(b[column * k + step]);
      expected[column * m + row] = T(2 * sum - double(c[column * m + row]));
    }
  const bool same = result.values() == expected;
  check(rocblas_destroy_handle(handle));
  const std::string shape = std::to_string(m) + " x " + std::to_string(n) + " x " + std::to_string(k);
  return report("gemm, " + type + ", " + shape + (transposed ? ", transposed" : ""), same);
}

template <class T>
bool transform(const std::string& type, rocfft_precision precision, size_t length, double tolerance) {
  const auto signal = small_integers<T>(2 * length);
  const DeviceArray<T> data(signal);
  rocfft_plan plan;
  check(rocfft_plan_create(&plan, rocfft_placement_inplace, rocfft_transform_type_complex_forward, precision,
                           1, &length, 1, nullptr));
  void* buffer = data.template as<void>();
  check(rocfft_execute(plan, &buffer, nullptr, nullptr));
  const auto spectrum = data.values();
  check(rocfft_plan_destroy(plan));
  bool close = true;
  for (size_t frequency = 0; frequency < length; ++frequency) {
    std::complex<double> sum = 0;
    for (size_t time = 0; time < length; ++time)
      sum += std::complex<double>(signal[2 * time], signal[2 * time + 1]) *
             std::polar(1.0, -2 * std::numbers::pi * double(frequency * time % length) / double(length));
    close &= std::abs(sum - std::complex<double>(spectrum[2 * frequency], spectrum[2 * frequency + 1])) <
             tolerance;
  }
  return report("transform, " + type + ", " + std::to_string(length), close);
}

} // namespace

int main() {
  bool right = true;
  const int shapes[][3] = {{256, 256, 128}, {131, 67, 45}};
  for (const auto [m, n, k] : shapes)
    for (const bool transposed : {false, true}) {
      right &= product<_Float16, rocblas_half>("half", rocblas_hgemm, m, n, k, transposed);
      right &= product<float, float>("float", rocblas_sgemm, m, n, k, transposed);
      right &= product<double, double>("double", rocblas_dgemm, m, n, k, transposed);
    }
  check(rocfft_setup());
  right &= transform<float>("float", rocfft_precision_single, 1024, 1e-3);
  right &= transform<double>("double", rocfft_precision_double, 360, 1e-11);
  check(rocfft_cleanup());
  return right ? 0 : 1;
}
