// The barriers that icpx's AMD back end gets wrong without include/urhip/icpx_amd.hpp.
#pragma once
#include "scenarios.hpp"

namespace experimental = sycl::ext::oneapi::experimental;

void a_sub_group_barrier_holds_only_its_sub_group(sycl::queue& queue) {
  int* seen = sycl::malloc_device<int>(256, queue);
  queue.submit([&](sycl::handler& handler) {
    sycl::local_accessor<int> value(1, handler);
    handler.parallel_for(sycl::nd_range<1>(256, 256), [=](sycl::nd_item<1> item) {
      const sycl::sub_group sub_group = item.get_sub_group();
      if (item.get_group().leader())
        value[0] = 0;
      sycl::group_barrier(item.get_group());
      if (sub_group.get_group_linear_id() == 0) {
        sycl::group_barrier(sub_group);
        sycl::group_barrier(sub_group);
        if (sub_group.leader())
          value[0] = 42;
      }
      item.barrier();
      seen[item.get_global_id(0)] = value[0];
    });
  });
  queue.wait();
  CHECK(download(queue, seen, 256) == std::vector<int>(256, 42));
  sycl::free(seen, queue);
}

struct CountArrivals {
  int* counts;

  void operator()(sycl::nd_item<1> item) const {
    using Atomic = sycl::atomic_ref<int, sycl::memory_order::relaxed, sycl::memory_scope::device>;
    Atomic arrived(counts[0]), saw_all(counts[1]);
    ++arrived;
    sycl::group_barrier(item.ext_oneapi_get_root_group());
    saw_all += arrived == int(item.get_global_range(0));
  }

  auto get(experimental::properties_tag) const {
    return experimental::properties{experimental::use_root_sync};
  }
};

void a_root_group_barrier_holds_every_work_group(sycl::queue& queue) {
  constexpr int groups = 8;
  int* counts = sycl::malloc_device<int>(2, queue);
  queue.fill(counts, 0, 2).wait();
  queue.parallel_for(sycl::nd_range<1>(groups * 64, 64), CountArrivals{counts}).wait();
  CHECK(download(queue, counts, 2) == std::vector<int>(2, groups * 64));
  sycl::free(counts, queue);
}
