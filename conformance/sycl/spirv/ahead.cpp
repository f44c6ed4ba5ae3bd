// Kernels for a compile ahead of their launches. One is refused, and most share an image. The
// argument says how to launch them: one, all, one from a bundle, or one with several constants.
#include <sycl/sycl.hpp>

#include <iostream>
#include <string>

namespace extension = sycl::ext::oneapi::experimental;

extension::device_global<int, decltype(extension::properties{extension::device_image_scope})> base;
constexpr sycl::specialization_id<int> step{3};

class Plain;
class Counts;
class Offset;
class Specialised;
class Tiled;
class Assembly;
template <int>
class Stepped;

template <int number>
void launch_stepped(sycl::queue& queue, int* cells, int value) {
  queue.submit([&](sycl::handler& group) {
    group.set_specialization_constant<step>(value);
    group.single_task<Stepped<number>>(
        [=](sycl::kernel_handler kernel) { cells[1] += kernel.get_specialization_constant<step>(); });
  });
}

void launch_others(sycl::queue& queue, int* cells) {
  queue.parallel_for<Counts>(sycl::nd_range<1>{4, 4}, [=](sycl::nd_item<1>) {
    sycl::atomic_ref<int, sycl::memory_order::relaxed, sycl::memory_scope::device>(cells[0]).fetch_max(50);
  });
  queue.parallel_for<Offset>(sycl::nd_range<1>{1, 1, 1},
                             [=](sycl::nd_item<1> item) { cells[item.get_global_id(0)] = 1; });
  queue.submit([&](sycl::handler& group) {
    group.single_task<Specialised>(
        [=](sycl::kernel_handler kernel) { cells[2] = kernel.get_specialization_constant<step>(); });
  });
  queue.parallel_for<Tiled>(
      sycl::nd_range<1>{128, 128}, [=](sycl::nd_item<1> item) [[sycl::reqd_work_group_size(128)]] {
        auto& tile = *sycl::ext::oneapi::group_local_memory_for_overwrite<int[4096]>(item.get_group());
        const size_t id = item.get_local_id(0);
        tile[32 * id] = id;
        sycl::group_barrier(item.get_group());
        if (id == 0)
          cells[3] = tile[32 * cells[2]];
      });
  try {
    queue.single_task<Assembly>([=] {
#ifdef __SYCL_DEVICE_ONLY__
      asm volatile("barrier");
#endif
    });
  } catch (const sycl::exception&) {
    std::cout << "refused ";
  }
}

int main(int, char** arguments) {
  const std::string how = arguments[1];
  sycl::queue queue{sycl::gpu_selector_v, sycl::property::queue::in_order{}};
  int *cells = sycl::malloc_device<int>(4, queue), seen[4], value = 40;
  queue.memset(cells, 0, sizeof seen);
  if (how == "bundle") {
    sycl::get_kernel_bundle<sycl::bundle_state::executable>(queue.get_context());
    std::cerr << "the bundle is built\n";
  }
  queue.copy(&value, base);
  queue.single_task<Plain>([=] { cells[0] = base + 2; });
  if (how == "all")
    launch_others(queue, cells);
  for (int value = 10; how == "constants" && value <= 30; value += 10)
    launch_stepped<1>(queue, cells, value);
  // These make it an image of more than eight kernels.
  if (how == "never") {
    launch_stepped<2>(queue, cells, 0);
    launch_stepped<3>(queue, cells, 0);
    launch_stepped<4>(queue, cells, 0);
    launch_stepped<5>(queue, cells, 0);
  }
  queue.copy(cells, seen, 4).wait();
  std::cout << seen[0] << ' ' << seen[1] << ' ' << seen[2] << ' ' << seen[3] << '\n';
}
