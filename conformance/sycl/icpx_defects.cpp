// What icpx's AMD back end gets wrong without include/urhip/icpx_amd.hpp.
#include "scenarios.hpp"

#include <algorithm>

namespace experimental = sycl::ext::oneapi::experimental;
namespace matrix = experimental::matrix;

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

// The format is no literal here, as in Kokkos::printf.
template <class... Arguments>
void say(const char* format, Arguments... arguments) {
  experimental::printf(format, arguments...);
}

void kernels_print(sycl::queue& queue) {
  queue.single_task([] {
    experimental::printf("plain\n");
    const char word[] = {'o', 'w', 'n', 0};
    say("100%% %d %x %lu %c [%*d] %.2f %g %s %s %p\n", -7, -1, 1ul << 40, 'c', 4, 5, 2.5f, sycl::half(0.5f),
        "literal", word, (const char*)16);
#ifdef UNCURABLE
    experimental::printf("%v2hlf\n", sycl::float2{});
#endif
  });
}

// Two sub-groups each work out D = A * B + C, on tiles that lie in longer rows.
template <class In, class Out, int Side, int Depth, matrix::layout Layout>
void check_product(sycl::queue& queue) {
  constexpr int stride = 40, tile = stride * stride;
  const auto at = [](int row, int column) {
    return Layout == matrix::layout::row_major ? row * stride + column : column * stride + row;
  };
  In* in = sycl::malloc_shared<In>(4 * tile, queue);
  Out* out = sycl::malloc_shared<Out>(2 * tile, queue);
  for (int index = 0; index < 4 * tile; ++index)
    in[index] = In(index * index % 11 - 5);
  for (int index = 0; index < 2 * tile; ++index)
    out[index] = index;
  std::vector<Out> expected(out, out + 2 * tile);
  for (int part = 0; part < 2; ++part)
    for (int row = 0; row < Side; ++row)
      for (int column = 0; column < Side; ++column)
        for (int step = 0; step < Depth; ++step)
          expected[part * tile + at(row, column)] +=
              Out(in[part * tile + at(row, step)]) * Out(in[(2 + part) * tile + at(step, column)]);

  queue.parallel_for(sycl::nd_range<1>(128, 128), [=](sycl::nd_item<1> item) {
#if !defined(__SYCL_DEVICE_ONLY__) || defined(__gfx90a__)
    const sycl::sub_group group = item.get_sub_group();
    const auto own = [&](auto* tiles) {
      return sycl::address_space_cast<sycl::access::address_space::global_space, sycl::access::decorated::no>(
          tiles + group.get_group_linear_id() * tile);
    };
    matrix::joint_matrix<sycl::sub_group, In, matrix::use::a, Side, Depth, Layout> a;
    matrix::joint_matrix<sycl::sub_group, In, matrix::use::b, Depth, Side, Layout> b;
    matrix::joint_matrix<sycl::sub_group, Out, matrix::use::accumulator, Side, Side> c, d;
    matrix::joint_matrix_load(group, a, own(in), stride);
    matrix::joint_matrix_load(group, b, own(in + 2 * tile), stride);
    matrix::joint_matrix_load(group, c, own(out), stride, Layout);
    matrix::joint_matrix_mad(group, c, a, b, c);
    matrix::joint_matrix_copy(group, c, d);
    matrix::joint_matrix_store(group, d, own(out), stride, Layout);
#ifdef UNCURABLE
    if constexpr (Side == Depth)
      matrix::joint_matrix_copy(group, a, b);
    if constexpr (std::is_same_v<In, sycl::half>) {
      matrix::joint_matrix<sycl::sub_group, int8_t, matrix::use::b, Depth, Side, Layout> other;
      matrix::joint_matrix_mad(group, c, a, other, c);
    }
#endif
#endif
  });
  queue.wait();
  CHECK(std::equal(expected.begin(), expected.end(), out));
  sycl::free(in, queue);
  sycl::free(out, queue);
}

template <matrix::layout Layout>
void check_products(sycl::queue& queue) {
  check_product<sycl::half, float, 16, 16, Layout>(queue);
  check_product<sycl::half, float, 32, 8, Layout>(queue);
  check_product<sycl::ext::oneapi::bfloat16, float, 16, 16, Layout>(queue);
  check_product<sycl::ext::oneapi::bfloat16, float, 32, 8, Layout>(queue);
  check_product<int8_t, int32_t, 16, 16, Layout>(queue);
  check_product<int8_t, int32_t, 32, 8, Layout>(queue);
  check_product<double, double, 16, 4, Layout>(queue);
}

void joint_matrix_multiplies_in_every_shape_and_layout(sycl::queue& queue) {
  check_products<matrix::layout::row_major>(queue);
  check_products<matrix::layout::col_major>(queue);
}

int main(int, char** arguments) {
  return run_scenarios(arguments,
                       {SCENARIO(a_sub_group_barrier_holds_only_its_sub_group),
                        SCENARIO(a_root_group_barrier_holds_every_work_group), SCENARIO(kernels_print),
                        SCENARIO(joint_matrix_multiplies_in_every_shape_and_layout)});
}
