// Adds up 1 to N as Kokkos would: each work-group leaves its last steps to its first sub-group.
#include <sycl/sycl.hpp>

#include <iostream>

int main(int count, char** arguments) {
  const size_t last = count > 1 ? std::stoul(arguments[1]) : 1000, group_size = 256;
  sycl::queue queue{sycl::gpu_selector_v};
  uint64_t* total = sycl::malloc_shared<uint64_t>(1, queue);
  *total = 0;

  queue.submit([&](sycl::handler& handler) {
    sycl::local_accessor<uint64_t> sums(group_size, handler);
    const sycl::nd_range<1> range((last + group_size - 1) / group_size * group_size, group_size);
    handler.parallel_for(range, [=](sycl::nd_item<1> item) {
      const size_t own = item.get_local_id(0), number = item.get_global_id(0) + 1;
      const sycl::sub_group sub_group = item.get_sub_group();
      const size_t width = sub_group.get_local_linear_range();
      sums[own] = number <= last ? number : 0;
      sycl::group_barrier(item.get_group());

      if (sub_group.get_group_linear_id() == 0) {
        for (size_t other = own + width; other < group_size; other += width)
          sums[own] += sums[other];
        for (size_t half = width / 2; half > 0; half /= 2) {
          sycl::group_barrier(sub_group);
          if (own < half)
            sums[own] += sums[own + half];
        }
      }
      sycl::group_barrier(item.get_group());
      if (own == group_size - 1)
        sycl::atomic_ref<uint64_t, sycl::memory_order::relaxed, sycl::memory_scope::device>{* total} +=
            sums[0];
    });
  });
  queue.wait();

  const bool is_right = *total == last * (last + 1) / 2;
  std::cout << (is_right ? "PASS: " : "FAIL: ") << *total << " on "
            << queue.get_device().get_info<sycl::info::device::name>() << '\n';
  sycl::free(total, queue);
  return !is_right;
}
