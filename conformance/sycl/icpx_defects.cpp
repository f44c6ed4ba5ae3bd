// What icpx's AMD back end gets wrong without include/urhip/icpx_amd.hpp.
#include "icpx_barriers.hpp"

#include <algorithm>
#include <cstring>

namespace matrix = experimental::matrix;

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

// The cells are in shared memory, and the virtual GPU warns of an instruction that would not reach them.
template <class T, sycl::memory_order Order, sycl::memory_scope Scope, sycl::access::address_space Space>
void check_atomics(sycl::queue& queue) {
  constexpr int items = 96;
  constexpr bool is_local = Space == sycl::access::address_space::local_space;
  const std::vector<T> first{0, 5000, 50, 50, T(0xffff), 0, 0, 7, 0};
  T* cells = sycl::malloc_shared<T>(first.size(), queue);
  std::copy(first.begin(), first.end(), cells);
  queue.submit([&](sycl::handler& handler) {
    const sycl::local_accessor<T> local(first.size(), handler);
    handler.parallel_for(sycl::nd_range<1>(items, items), [=](sycl::nd_item<1> item) {
      const unsigned id = item.get_local_id(0);
      if (is_local && id < local.size())
        local[id] = cells[id];
      item.barrier();
      T* own = is_local ? &local[0] : cells;
      const auto at = [own](int cell) { return sycl::atomic_ref<T, Order, Scope, Space>(own[cell]); };
      at(0) += T(id);
      at(1) -= T(id);
      at(2).fetch_min(T(id + 3));
      at(3).fetch_max(T(id));
      if constexpr (std::is_integral_v<T>) {
        at(4) &= ~(T(1) << id % 8);
        at(5) |= T(1) << id % 20;
        at(6) ^= T(id + 1);
      }
      at(8) += at(7).fetch_add(0);
      item.barrier();
      if (is_local && id < local.size())
        cells[id] = local[id];
    });
  });
  queue.wait();
  std::vector<T> expected{4560, 440, 3, 95, T(0xff00), T(0xfffff), 96, 7, 7 * items};
  if (!std::is_integral_v<T>)
    std::copy(&first[4], &first[7], &expected[4]);
  CHECK(std::equal(expected.begin(), expected.end(), cells));
  sycl::free(cells, queue);
}

void atomics_reach_shared_memory(sycl::queue& queue) {
  using order = sycl::memory_order;
  using scope = sycl::memory_scope;
  using space = sycl::access::address_space;
  check_atomics<int, order::relaxed, scope::device, space::global_space>(queue);
  check_atomics<unsigned long long, order::acq_rel, scope::system, space::generic_space>(queue);
  check_atomics<float, order::relaxed, scope::device, space::generic_space>(queue);
  check_atomics<double, order::acq_rel, scope::work_group, space::global_space>(queue);
  check_atomics<unsigned, order::relaxed, scope::work_group, space::local_space>(queue);
}

// The bits are compared, since the host is compiled to flush denormals.
void division_and_roots_are_right_over_the_whole_range(sycl::queue& queue) {
  const float given[] = {1e38f,     1e38f,     3e38f,   2e38f,     0x1p-140f,
                         0x1p-141f, 0x1p-120f, 0x1p20f, 0x1p-140f, 0x1p127f};
  const float expected[] = {1, 1.5f, 2, 0x1p-140f, 0x1p-70f, 1 / 1.5f};
  float* numbers = sycl::malloc_shared<float>(16, queue);
  std::copy(std::begin(given), std::end(given), numbers);
  queue.single_task([=] {
    for (int pair = 0; pair < 4; ++pair)
      numbers[10 + pair] = numbers[2 * pair] / numbers[2 * pair + 1];
    numbers[14] = sycl::sqrt(numbers[8]);
    numbers[15] = numbers[9] / 0x1.8p127f;
  });
  queue.wait();
  for (int index = 0; index < 6; ++index)
    CHECK(std::abs(sycl::bit_cast<int>(numbers[10 + index]) - sycl::bit_cast<int>(expected[index])) <= 2);
  sycl::free(numbers, queue);
}

template <class Pixel>
void check_image(sycl::queue& queue, const experimental::image_descriptor& shape, Pixel color) {
  std::vector<Pixel> pixels(2 * 3 * 4, Pixel(0)), expected = pixels;
  expected[(3 * 3 + 2) * 2 + 1] = color;
  experimental::image_mem memory(shape, queue);
  queue.ext_oneapi_copy(pixels.data(), memory.get_handle(), shape).wait();
  auto image = experimental::create_image(memory, shape, queue);
  const bool is_array = shape.array_size > 1;
  Pixel* fetched = sycl::malloc_shared<Pixel>(1, queue);
  queue.single_task([=] {
    if (is_array)
      experimental::write_image_array(image, sycl::int2(1, 2), 3, color);
    else
      experimental::write_image(image, sycl::int3(1, 2, 3), color);
  });
  queue.wait();
  queue.single_task([=] {
    *fetched = is_array ? experimental::fetch_image_array<Pixel>(image, sycl::int2(1, 2), 3)
                        : experimental::fetch_image<Pixel>(image, sycl::int3(1, 2, 3));
  });
  queue.wait();
  CHECK(std::memcmp(fetched, &color, sizeof color) == 0);
  sycl::free(fetched, queue);
  queue.ext_oneapi_copy(memory.get_handle(), pixels.data(), shape).wait();
  CHECK(std::memcmp(pixels.data(), expected.data(), pixels.size() * sizeof color) == 0);
  experimental::destroy_image_handle(image, queue);
}

void kernels_write_and_read_3d_images_and_integers(sycl::queue& queue) {
  using type = sycl::image_channel_type;
  check_image(queue, {{2, 3, 4}, 1, type::fp32}, 7.5f);
  check_image(queue, {{2, 3, 4}, 4, type::signed_int16}, sycl::short4(-3, 4, 30001, 0));
  check_image(queue, {{2, 3, 4}, 4, type::fp16}, sycl::half4(1, 2, 3, -4));
  check_image(queue, {{2, 3}, 4, type::unsigned_int8, experimental::image_type::array, 1, 4},
              sycl::uchar4(1, 2, 3, 250));
}

int main(int, char** arguments) {
  return run_scenarios(arguments,
                       {SCENARIO(a_sub_group_barrier_holds_only_its_sub_group),
                        SCENARIO(a_root_group_barrier_holds_every_work_group), SCENARIO(kernels_print),
                        SCENARIO(joint_matrix_multiplies_in_every_shape_and_layout),
                        SCENARIO(atomics_reach_shared_memory),
                        SCENARIO(division_and_roots_are_right_over_the_whole_range),
                        SCENARIO(kernels_write_and_read_3d_images_and_integers)});
}
