// SYCL 2020's own features, as stock libsycl sends them to the adapter.
// Global offsets are deprecated, and programs still use them.
#pragma clang diagnostic ignored "-Wdeprecated-declarations"
#include "scenarios.hpp"

#include <array>
#include <numeric>

struct Mixed {
  char small;
  double wide;
  short rest[3];
};

void values_of_every_width_reach_a_kernel(sycl::queue& queue) {
  auto* sum = sycl::malloc_shared<double>(1, queue);
  // Volatile, so that the compiler cannot fold the values into the kernel.
  volatile int one = 1;
  char a = one;
  short b = 2 * one;
  long c = 4L * one << 32;
  float d = 8 * one;
  Mixed e{char(16 * one), 32.0 * one, {0, 0, short(64 * one)}};
  queue.single_task([=] { *sum = a + b + (c >> 32) + d + e.small + e.wide + e.rest[2]; }).wait();
  CHECK(*sum == 127);
  sycl::free(sum, queue);
}

void buffers_order_kernels_and_host_access(sycl::queue& queue) {
  std::vector<int> data(256);
  std::iota(data.begin(), data.end(), 0);
  {
    sycl::buffer whole{data};
    sycl::buffer<int> doubled{256};
    queue.submit([&](sycl::handler& group) {
      sycl::accessor in{whole, group, sycl::read_only};
      sycl::accessor out{doubled, group, sycl::write_only, sycl::no_init};
      group.parallel_for(256, [=](sycl::id<1> i) { out[i] = 2 * in[i]; });
    });
    sycl::host_accessor{doubled}[100] = -1;
    queue.submit([&](sycl::handler& group) {
      group.copy(sycl::accessor{doubled, group, sycl::range{50}, sycl::id{100}, sycl::read_only},
                 sycl::accessor{whole, group, sycl::range{50}, sycl::id{10}, sycl::write_only});
    });
  }
  CHECK(data[9] == 9 && data[10] == -1 && data[11] == 202 && data[59] == 298 && data[60] == 60);
}

void local_accessors_do_not_overlap(sycl::queue& queue) {
  auto* out = sycl::malloc_device<double>(66, queue);
  queue
      .submit([&](sycl::handler& group) {
        sycl::local_accessor<char> bytes{33, group};
        sycl::local_accessor<double> doubles{33, group};
        group.parallel_for(sycl::nd_range<1>{66, 33}, [=](sycl::nd_item<1> item) {
          size_t own = item.get_local_id(0);
          bytes[own] = own;
          doubles[own] = 100.0 * item.get_global_id(0);
          sycl::group_barrier(item.get_group());
          out[item.get_global_id(0)] = bytes[32 - own] + doubles[32 - own];
        });
      })
      .wait();
  auto values = download(queue, out, 66);
  for (int i = 0; i < 66; ++i)
    CHECK(values[i] == 101 * (32 - i % 33) + 3300 * (i / 33));
  sycl::free(out, queue);
}

void a_global_offset_shifts_the_ids(sycl::queue& queue) {
  auto* ids = sycl::malloc_device<size_t>(8, queue);
  queue
      .parallel_for(sycl::nd_range<2>{{2, 4}, {1, 2}, {30, 7}},
                    [=](sycl::nd_item<2> item) {
                      ids[item.get_global_linear_id()] = 100 * item.get_global_id(0) + item.get_global_id(1);
                    })
      .wait();
  CHECK((download(queue, ids, 8) == std::vector<size_t>{3007, 3008, 3009, 3010, 3107, 3108, 3109, 3110}));
  sycl::free(ids, queue);
}

constexpr sycl::specialization_id<int> FACTOR{1};

void specialization_constants_take_each_value(sycl::queue& queue) {
  auto* out = sycl::malloc_host<int>(1, queue);
  for (int factor : {6, 7}) {
    queue
        .submit([&](sycl::handler& group) {
          group.set_specialization_constant<FACTOR>(factor);
          group.single_task(
              [=](sycl::kernel_handler kernel) { *out = 7 * kernel.get_specialization_constant<FACTOR>(); });
        })
        .wait();
    CHECK(*out == 7 * factor);
  }
  sycl::free(out, queue);
}

void a_fill_takes_a_value_of_any_type(sycl::queue& queue) {
  using Odd = std::array<char, 7>;
  auto* odd = sycl::malloc_device<Odd>(100, queue);
  auto* doubles = sycl::malloc_device<double>(100, queue);
  queue.fill(odd, Odd{1, 2, 3, 4, 5, 6, 7}, 100);
  queue.fill(doubles, 0.1, 100);
  queue.wait();
  CHECK((download(queue, odd, 100) == std::vector<Odd>(100, {1, 2, 3, 4, 5, 6, 7})));
  CHECK(download(queue, doubles, 100) == std::vector<double>(100, 0.1));
  sycl::free(odd, queue);
  sycl::free(doubles, queue);
}

void a_2d_fill_counts_elements(sycl::queue& queue) {
  auto* cells = sycl::malloc_device<int>(10, queue);
  queue.fill(cells, 0, 10).wait();
  queue.ext_oneapi_fill2d(cells, 5, 70000, 4, 2).wait();
  CHECK((download(queue, cells, 10) ==
         std::vector{70000, 70000, 70000, 70000, 0, 70000, 70000, 70000, 70000, 0}));
  sycl::free(cells, queue);
}

void a_host_task_runs_between_its_kernels(sycl::queue& queue) {
  auto* value = sycl::malloc_host<int>(1, queue);
  auto first = queue.single_task([=] { *value = 2; });
  auto second = queue.submit([&](sycl::handler& group) {
    group.depends_on(first);
    group.host_task([=] { *value *= 10; });
  });
  queue.single_task(second, [=] { *value += 3; }).wait();
  CHECK(*value == 23);
  sycl::free(value, queue);
}

#if defined(__NVPTX__) || defined(__GFX10__) || defined(__GFX11__) || defined(__GFX12__)
#define SUB_GROUP_SIZE 32
#else
#define SUB_GROUP_SIZE 64
#endif
#ifdef __SPIR__ // It must suit every GPU.
#undef SUB_GROUP_SIZE
#define SUB_GROUP_SIZE 32
#endif
class Demanding;

void required_sizes_are_reported_and_enforced(sycl::queue& queue) {
  namespace query = sycl::info::kernel_device_specific;
  auto device = queue.get_device();
  auto* size = sycl::malloc_host<size_t>(1, queue);
  auto launch = [&](sycl::range<2> local) {
    queue
        .parallel_for<Demanding>(sycl::nd_range<2>{{4, 64}, local},
                                 [=](sycl::nd_item<2> item) [[sycl::reqd_work_group_size(2, 64),
                                                              sycl::reqd_sub_group_size(SUB_GROUP_SIZE)]] {
                                   *size = item.get_sub_group().get_max_local_range()[0];
                                 })
        .wait();
  };
  launch({2, 64});
  const auto sizes = device.get_info<sycl::info::device::sub_group_sizes>();
  CHECK(std::count(sizes.begin(), sizes.end(), *size) == 1);
  auto id = sycl::get_kernel_id<Demanding>();
  auto kernel = sycl::get_kernel_bundle<sycl::bundle_state::executable>(queue.get_context(), {device}, {id})
                    .get_kernel(id);
  CHECK(kernel.get_info<query::compile_sub_group_size>(device) == *size);
  CHECK(kernel.get_info<query::compile_work_group_size>(device).size() == 128);
  bool refused = false;
  try {
    launch({1, 64});
  } catch (const sycl::exception& error) {
    refused = error.code() == sycl::errc::nd_range;
  }
  CHECK(refused);
  sycl::free(size, queue);
}

template <typename Element>
void check_local_alignment(sycl::queue& queue) {
  auto* addresses = sycl::malloc_device<uintptr_t>(2, queue);
  queue
      .submit([&](sycl::handler& group) {
        sycl::local_accessor<Element> local{1, group};
        group.parallel_for(sycl::nd_range<1>{1, 1}, [=](sycl::nd_item<1> item) {
          auto fixed = sycl::ext::oneapi::group_local_memory_for_overwrite<int>(item.get_group());
          addresses[0] = reinterpret_cast<uintptr_t>(fixed.get());
          addresses[1] = reinterpret_cast<uintptr_t>(&local[0]);
        });
      })
      .wait();
  auto found = download(queue, addresses, 2);
  CHECK(found[0] != found[1] && found[1] % alignof(Element) == 0);
  sycl::free(addresses, queue);
}

void local_accessors_are_aligned_behind_static_local_memory(sycl::queue& queue) {
  check_local_alignment<long>(queue);
  check_local_alignment<sycl::int4>(queue);
}

void a_grid_is_as_tall_as_the_device_says_and_a_taller_one_is_refused(sycl::queue& queue) {
  // A prime, so that no work-group size makes the grid shorter.
  constexpr size_t rows = 65537;
  using MaxGroups = sycl::ext::oneapi::experimental::info::device::max_work_groups<2>;
  bool fits = queue.get_device().get_info<MaxGroups>()[0] >= rows, ran = false;
  CHECK(fits || queue.get_device().get_info<sycl::info::device::version>() != "gfx90a" ||
        queue.get_device().get_info<sycl::info::device::driver_version>() != "HIP 6.3");
  auto* marks = sycl::malloc_device<char>(rows, queue);
  queue.memset(marks, 0, rows).wait();
  try {
    queue
        .parallel_for(sycl::nd_range<2>{{rows, 1}, {1, 1}},
                      [=](sycl::nd_item<2> item) { marks[item.get_global_id(0)] = 1; })
        .wait();
    ran = download(queue, marks, rows) == std::vector<char>(rows, 1);
  } catch (const sycl::exception&) {
  }
  CHECK(ran == fits);
  sycl::free(marks, queue);
}

int main(int, char** arguments) {
  return run_scenarios(arguments,
                       {
                           SCENARIO(values_of_every_width_reach_a_kernel),
                           SCENARIO(buffers_order_kernels_and_host_access),
                           SCENARIO(local_accessors_do_not_overlap),
                           SCENARIO(a_global_offset_shifts_the_ids),
                           SCENARIO(specialization_constants_take_each_value),
                           SCENARIO(a_fill_takes_a_value_of_any_type),
                           SCENARIO(a_2d_fill_counts_elements),
                           SCENARIO(a_host_task_runs_between_its_kernels),
                           SCENARIO(required_sizes_are_reported_and_enforced),
                           SCENARIO(local_accessors_are_aligned_behind_static_local_memory),
                           SCENARIO(a_grid_is_as_tall_as_the_device_says_and_a_taller_one_is_refused),
                       });
}
