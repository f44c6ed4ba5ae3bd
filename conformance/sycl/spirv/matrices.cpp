// joint_matrix in the shapes of AMD's, Intel's and NVIDIA's GPUs. Elements are small integers, so results are
// exact.
#include "../scenarios.hpp"

using namespace sycl::ext::oneapi::experimental::matrix;
namespace intel = sycl::ext::intel::experimental::matrix;
using sycl::half, sycl::sub_group, sycl::ext::oneapi::bfloat16;

// Each sub-group has matrices of its own, this many elements from the last one's, with lines of STRIDE
// elements.
constexpr int ITEMS = 64, STRIDE = 70, ROOM = 64 * STRIDE, MOST_SUB_GROUPS = 8;
constexpr layout ROWS = layout::row_major, COLUMNS = layout::col_major, PACKED = layout::ext_intel_packed;

template <typename T>
struct Matrices {
  sycl::queue& queue;
  T* data = sycl::malloc_shared<T>(MOST_SUB_GROUPS * ROOM, queue);
  layout order;

  Matrices(sycl::queue& queue, layout order, unsigned seed) : queue(queue), order(order) {
    for (int index = 0; index < MOST_SUB_GROUPS * ROOM; ++index) {
      seed = seed * 1664525 + 1013904223;
      const int number = int(seed >> 24) % 7 - 3;
      data[index] = std::is_unsigned_v<T> ? T(200 + number) : T(float(number));
    }
  }
  ~Matrices() { sycl::free(data, queue); }

  double operator()(int group, int row, int column) const {
    const int together = order == PACKED ? 4 / sizeof(T) : 1;
    const int place = order == COLUMNS ? column * STRIDE + row
                                       : row / together * STRIDE + column * together + row % together;
    return float(data[group * ROOM + place]);
  }
};

template <typename T>
auto own(sub_group group, T* all) {
  using namespace sycl::access;
  return sycl::address_space_cast<address_space::global_space, decorated::no>(
      all + group.get_group_linear_id() * ROOM);
}

// Runs one work-group, and gives its number of sub-groups. A size of 0 leaves their size to the device.
template <int SubGroupSize = 0, typename Body>
int run(sycl::queue& queue, Body body, size_t items = ITEMS) {
  const sycl::nd_range<1> range(items, items);
  if constexpr (SubGroupSize == 0) {
    queue.parallel_for(range, [=](sycl::nd_item<1> item) { body(item.get_sub_group()); }).wait();
    return ITEMS / queue.get_device().get_info<sycl::info::device::sub_group_sizes>().back();
  } else {
    queue
        .parallel_for(range, [=](sycl::nd_item<1> item)
                                 [[sycl::reqd_sub_group_size(SubGroupSize)]] { body(item.get_sub_group()); })
        .wait();
    return ITEMS / SubGroupSize;
  }
}

template <typename A, typename B>
double product_at(const A& a, const B& b, int group, int row, int column, int depth) {
  double sum = 0;
  for (int k = 0; k < depth; ++k)
    sum += a(group, row, k) * b(group, k, column);
  return sum;
}

template <typename T>
using Stored = std::conditional_t<std::is_same_v<T, precision::tf32>, float, T>;

template <typename TA, typename TB, typename TC, int M, int N, int K, layout OfA, layout OfB,
          int SubGroupSize = 0>
void product(sycl::queue& queue, layout of_c = ROWS) {
  const Matrices<Stored<TA>> a(queue, OfA, 1);
  const Matrices<Stored<TB>> b(queue, OfB, 2);
  const Matrices<TC> c(queue, of_c, 3), d(queue, ROWS, 4), before(queue, ROWS, 4);
  const int groups =
      run<SubGroupSize>(queue, [a = a.data, b = b.data, c = c.data, d = d.data, of_c](sub_group group) {
        joint_matrix<sub_group, TA, use::a, M, K, OfA> left;
        joint_matrix<sub_group, TB, use::b, K, N, OfB> right;
        joint_matrix<sub_group, TC, use::accumulator, M, N> sum;
        joint_matrix_load(group, left, own(group, a), STRIDE);
        joint_matrix_load(group, right, own(group, b), STRIDE);
        joint_matrix_load(group, sum, own(group, c), STRIDE, of_c);
        joint_matrix_mad(group, sum, left, right, sum);
        joint_matrix_store(group, sum, own(group, d), STRIDE, ROWS);
      });
  for (int group = 0; group < groups; ++group)
    for (int row = 0; row < 64; ++row)
      for (int column = 0; column < STRIDE; ++column) {
        const bool is_inside = row < M && column < N;
        CHECK(d(group, row, column) == (is_inside
                                            ? c(group, row, column) + product_at(a, b, group, row, column, K)
                                            : before(group, row, column)));
      }
}

// libsycl lists these for a gfx90a.
void listed_shapes_multiply(sycl::queue& queue) {
  product<half, half, float, 16, 16, 16, ROWS, ROWS>(queue);
  product<half, half, float, 32, 32, 8, COLUMNS, COLUMNS>(queue, COLUMNS);
  product<bfloat16, bfloat16, float, 16, 16, 16, ROWS, PACKED>(queue);
  product<bfloat16, bfloat16, float, 32, 32, 8, ROWS, COLUMNS>(queue);
  product<int8_t, int8_t, int32_t, 16, 16, 16, ROWS, COLUMNS>(queue);
  product<int8_t, int8_t, int32_t, 32, 32, 8, ROWS, ROWS>(queue);
  product<double, double, double, 16, 16, 4, ROWS, ROWS>(queue);
}

void intels_shapes_multiply(sycl::queue& queue) {
  product<bfloat16, bfloat16, float, 8, 16, 16, ROWS, PACKED, 16>(queue);
  product<uint8_t, int8_t, int32_t, 7, 8, 32, ROWS, PACKED, 8>(queue);
  product<precision::tf32, precision::tf32, float, 8, 16, 8, ROWS, ROWS>(queue);
  product<half, half, half, 32, 64, 32, ROWS, COLUMNS>(queue);
  product<bfloat16, bfloat16, bfloat16, 1, 64, 16, ROWS, ROWS>(queue);
}

void nvidias_shapes_multiply(sycl::queue& queue) {
  product<uint8_t, uint8_t, int32_t, 16, 16, 16, ROWS, COLUMNS>(queue);
  product<half, half, float, 32, 8, 16, COLUMNS, ROWS, 32>(queue);
  product<precision::tf32, precision::tf32, float, 16, 16, 8, ROWS, ROWS>(queue);
}

// The result of one product becomes a factor of the next, as in attention.
void elements_keep_their_places_in_a_copy(sycl::queue& queue) {
  const Matrices<half> b(queue, ROWS, 1);
  const Matrices<float> c(queue, ROWS, 2), d(queue, COLUMNS, 3);
  const int groups = run(queue, [b = b.data, c = c.data, d = d.data](sub_group group) {
    joint_matrix<sub_group, half, use::a, 16, 32, ROWS> left;
    joint_matrix<sub_group, half, use::b, 32, 16, ROWS> right;
    joint_matrix<sub_group, float, use::accumulator, 16, 32> first;
    joint_matrix<sub_group, float, use::accumulator, 16, 16> second;
    joint_matrix_load(group, first, own(group, c), STRIDE, ROWS);
    joint_matrix_load(group, right, own(group, b), STRIDE);
    joint_matrix_copy(group, first, left);
    joint_matrix_fill(group, second, 1);
    joint_matrix_mad(group, second, left, right, second);
    intel::joint_matrix_apply(group, second,
                              [](float& x, size_t row, size_t column) { x += 1000 * row + 100 * column; });
    joint_matrix_store(group, second, own(group, d), STRIDE, COLUMNS);
  });
  for (int group = 0; group < groups; ++group)
    for (int row = 0; row < 16; ++row)
      for (int column = 0; column < 16; ++column)
        CHECK(d(group, row, column) ==
              1 + product_at(c, b, group, row, column, 32) + 1000 * row + 100 * column);
}

void each_element_is_visited_once(sycl::queue& queue) {
  const Matrices<int> visits(queue, ROWS, 1), before(queue, ROWS, 1);
  const int groups = run(queue, [visits = visits.data](sub_group group) {
    const auto visit = [&](auto&, size_t row, size_t column) {
      sycl::atomic_ref<int, sycl::memory_order::relaxed, sycl::memory_scope::device>(
          own(group, visits)[row * STRIDE + column])++;
    };
    joint_matrix<sub_group, int8_t, use::b, 32, 16, ROWS> whole_tiles;
    joint_matrix<sub_group, float, use::accumulator, 5, 8> uneven;
    joint_matrix_fill(group, whole_tiles, 0);
    joint_matrix_fill(group, uneven, 0);
    intel::joint_matrix_apply(group, whole_tiles, visit);
    intel::joint_matrix_apply(group, uneven, visit);
  });
  for (int group = 0; group < groups; ++group)
    for (int row = 0; row < 64; ++row)
      for (int column = 0; column < 64; ++column)
        CHECK(visits(group, row, column) - before(group, row, column) ==
              (row < 32 && column < 16) + (row < 5 && column < 8));
}

void matrices_can_be_kept_in_arrays(sycl::queue& queue) {
  const Matrices<float> source(queue, ROWS, 1), target(queue, ROWS, 2);
  const int groups = run(queue, [source = source.data, target = target.data, count = 3](sub_group group) {
    joint_matrix<sub_group, float, use::accumulator, 16, 16> tiles[3];
    for (int tile = 0; tile < count; ++tile)
      joint_matrix_load(group, tiles[tile], own(group, source) + 16 * tile, STRIDE, ROWS);
    joint_matrix_apply(group, tiles[1], [](float& x) { x = round_to_tf32(x * (1 + 0x1p-13f)) * 2; });
    for (int tile = 0; tile < count; ++tile)
      joint_matrix_store(group, tiles[count - 1 - tile], own(group, target) + 16 * tile, STRIDE, ROWS);
  });
  for (int group = 0; group < groups; ++group)
    for (int row = 0; row < 16; ++row)
      for (int column = 0; column < 48; ++column)
        CHECK(target(group, row, column) ==
              source(group, row, (2 - column / 16) * 16 + column % 16) * (column / 16 == 1 ? 2 : 1));
}

// A is filled and changed, and passes through local memory.
template <typename T>
void filled_product(sycl::queue& queue) {
  const Matrices<T> b(queue, ROWS, 1);
  const Matrices<float> d(queue, ROWS, 2);
  const int groups = run(queue, [b = b.data, d = d.data](sub_group group) {
    namespace oneapi = sycl::ext::oneapi;
    const auto work_group = oneapi::this_work_item::get_work_group<1>();
    auto& tiles = *oneapi::group_local_memory_for_overwrite<T[2][256]>(work_group);
    const auto tile =
        sycl::address_space_cast<sycl::access::address_space::local_space, sycl::access::decorated::no>(
            &tiles[group.get_group_linear_id()][0]);
    joint_matrix<sub_group, T, use::a, 16, 16, ROWS> left, again;
    joint_matrix<sub_group, T, use::b, 16, 16, ROWS> right;
    joint_matrix<sub_group, float, use::accumulator, 16, 16> sum;
    joint_matrix_prefetch<16, 16>(group, b, STRIDE, ROWS,
                                  oneapi::experimental::properties{oneapi::experimental::prefetch_hint_L1});
    joint_matrix_fill(group, left, T(2));
    intel::joint_matrix_apply(group, left, [](T& x, size_t row, size_t) { x = T(float(x) + row); });
    intel::joint_matrix_store(group, left, tile, 16);
    sycl::group_barrier(group);
    joint_matrix_load(group, again, tile, 16);
    joint_matrix_load(group, right, own(group, b), STRIDE);
    joint_matrix_fill(group, sum, 0);
    joint_matrix_mad(group, sum, again, right, sum);
    joint_matrix_store(group, sum, own(group, d), STRIDE, ROWS);
  });
  const auto a = [](int, int row, int) { return 2 + row; };
  for (int group = 0; group < groups; ++group)
    for (int row = 0; row < 16; ++row)
      for (int column = 0; column < 16; ++column)
        CHECK(d(group, row, column) == product_at(a, b, group, row, column, 16));
}

void factors_of_16_bits_can_be_filled_changed_and_stored(sycl::queue& queue) {
  filled_product<half>(queue);
  filled_product<bfloat16>(queue);
}

void a_launch_with_a_short_sub_group_is_refused(sycl::queue& queue) {
  const Matrices<float> target(queue, ROWS, 1);
  std::string message;
  try {
    run(
        queue,
        [target = target.data](sub_group group) {
          joint_matrix<sub_group, float, use::accumulator, 8, 16> ones;
          joint_matrix_fill(group, ones, 1);
          joint_matrix_store(group, ones, own(group, target), STRIDE, ROWS);
        },
        16);
  } catch (const sycl::exception& error) {
    message = error.what();
  }
  CHECK(message.find("joint_matrix needs whole sub-groups") != std::string::npos);
}

int main(int, char** arguments) {
  return run_scenarios(arguments,
                       {SCENARIO(listed_shapes_multiply), SCENARIO(intels_shapes_multiply),
                        SCENARIO(nvidias_shapes_multiply), SCENARIO(elements_keep_their_places_in_a_copy),
                        SCENARIO(each_element_is_visited_once), SCENARIO(matrices_can_be_kept_in_arrays),
                        SCENARIO(factors_of_16_bits_can_be_filled_changed_and_stored),
                        SCENARIO(a_launch_with_a_short_sub_group_is_refused)});
}
