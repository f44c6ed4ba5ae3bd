// Has one mistake, for `urhip run --virtual --check` to find. It usually prints the right sum all the same.
#include <sycl/sycl.hpp>

#include <iostream>
#include <numeric>

int main() {
  sycl::queue queue{sycl::gpu_selector_v};
  int* numbers = sycl::malloc_shared<int>(1024, queue);
  queue.parallel_for<class Fill>(1024, [=](size_t i) { numbers[i] = 1; });
  queue.parallel_for<class Double>(1024, [=](size_t i) { numbers[i] *= 2; });
  queue.wait();
  std::cout << std::accumulate(numbers, numbers + 1024, 0) << '\n';
  sycl::free(numbers, queue);
}
