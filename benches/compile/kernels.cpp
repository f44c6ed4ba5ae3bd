// Launches 200 small kernels once each. A quarter of them call the device libraries. With an argument, it
// first builds them as a kernel bundle.
#include <sycl/sycl.hpp>

#include <algorithm>
#include <cmath>
#include <utility>

constexpr size_t items = 64;

template <int number>
class Step;

template <int number>
float step(float value) {
  if constexpr (number % 4 == 0)
    return sycl::exp(-value) + number;
  else
    return value / 2 + number;
}

template <int number>
void launch(sycl::queue& queue, float* values, float& expected) {
  queue.parallel_for<Step<number>>(sycl::nd_range<1>{items, items}, [=](sycl::nd_item<1> item) {
    values[item.get_global_id(0)] = step<number>(values[item.get_global_id(0)]);
  });
  expected = step<number>(expected);
}

template <int... numbers>
bool launch_all(sycl::queue& queue, std::integer_sequence<int, numbers...>) {
  float *values = sycl::malloc_host<float>(items, queue), expected = 0;
  std::fill_n(values, items, expected);
  (launch<numbers>(queue, values, expected), ...);
  queue.wait();
  return std::abs(values[items - 1] - expected) < 1e-2f;
}

int main(int count, char**) {
  sycl::queue queue{sycl::gpu_selector_v, sycl::property::queue::in_order{}};
  if (count > 1)
    sycl::get_kernel_bundle<sycl::bundle_state::executable>(queue.get_context());
  return !launch_all(queue, std::make_integer_sequence<int, 200>{});
}
