// oneDPL's sort, scan and reduce against the standard library's. It needs oneDPL's headers.
#include <oneapi/dpl/algorithm>
#include <oneapi/dpl/execution>
#include <oneapi/dpl/numeric>

#include <cstdio>
#include <random>

bool is_right(sycl::queue& queue, size_t count) {
  const auto policy = oneapi::dpl::execution::make_device_policy(queue);
  std::vector<int> expected(count), found(count);
  std::generate(expected.begin(), expected.end(),
                [random = std::minstd_rand()]() mutable { return random() % 1000; });
  int *numbers = sycl::malloc_device<int>(count, queue), *sums = sycl::malloc_device<int>(count, queue);
  const auto holds_expected = [&](int* memory) {
    queue.copy(memory, found.data(), count).wait();
    return found == expected;
  };
  queue.copy(expected.data(), numbers, count).wait();
  bool right =
      oneapi::dpl::reduce(policy, numbers, numbers + count) == std::reduce(expected.begin(), expected.end());

  // A comparison of its own makes it a merge sort, and none a radix sort.
  oneapi::dpl::sort(policy, numbers, numbers + count, [](int left, int right) { return left > right; });
  std::sort(expected.rbegin(), expected.rend());
  right &= holds_expected(numbers);
  oneapi::dpl::sort(policy, numbers, numbers + count);
  std::sort(expected.begin(), expected.end());
  right &= holds_expected(numbers);

  oneapi::dpl::inclusive_scan(policy, numbers, numbers + count, sums);
  std::inclusive_scan(expected.begin(), expected.end(), expected.begin());
  right &= holds_expected(sums);
  sycl::free(numbers, queue);
  sycl::free(sums, queue);
  return right;
}

int main() {
  sycl::queue queue{sycl::gpu_selector_v};
  for (size_t count : {100, 5000, 100'000}) {
    if (!is_right(queue, count))
      return std::printf("%zu numbers: WRONG\n", count);
    std::printf("%zu numbers: right\n", count);
  }
}
