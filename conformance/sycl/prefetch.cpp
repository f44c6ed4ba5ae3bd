// A SYCL program that uses launch prefetch. It is a library, so that the test can watch HIP in its process.
#include <sycl/sycl.hpp>
#include <ur/hip_prefetch.h>

#include <numeric>

// Gives the sum of y after y += 2 x, where x is 3 and y was 1.
extern "C" double daxpy() {
  constexpr size_t count = 1024, bytes = count * sizeof(double);
  sycl::queue queue{sycl::gpu_selector_v, sycl::property::queue::in_order{}};
  auto *x = sycl::malloc_device<double>(count, queue), *y = sycl::malloc_shared<double>(count, queue);
  queue.fill(x, 3.0, count);
  queue.fill(y, 1.0, count);

  const auto get_max = URHIP_FIND(urhipDeviceGetMaxPrefetchRegions);
  uint32_t most = 0;
  if (get_max && get_max(0, &most) == 0 && most >= 2) {
    const urhip_prefetch_region_t regions[] = {{x, bytes, 1, bytes}, {y, bytes / 2, 2, bytes / 2}};
    URHIP_FIND(urhipSetNextLaunchPrefetch)(2, regions, URHIP_PREFETCH_TEMPORAL_HIGH);
  }
  queue.parallel_for(count, [=](size_t i) { y[i] += 2 * x[i]; }).wait();

  const double sum = std::accumulate(y, y + count, 0.0);
  sycl::free(x, queue);
  sycl::free(y, queue);
  return sum;
}
