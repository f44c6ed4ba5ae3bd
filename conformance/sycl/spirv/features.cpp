// What a SPIR-V kernel can do beyond the differential tests. With "printf", it prints instead.
#include "../scenarios.hpp"

#include <sycl/ext/oneapi/experimental/group_load_store.hpp>

#include <complex>
#include <numeric>

// The headers of 2025.3 declare this too late to find it themselves.
#ifdef __SYCL_DEVICE_ONLY__
namespace __spv {
using ::__spirv_GroupCMulINTEL;
}
#endif

namespace extension = sycl::ext::oneapi::experimental;

// Gives what `function` returns for each work-item of one work-group.
template <class T, class Function>
std::vector<T> in_one_group(sycl::queue& queue, size_t size, Function function) {
  T* out = sycl::malloc_device<T>(size, queue);
  queue
      .parallel_for(sycl::nd_range<1>(size, size),
                    [=](sycl::nd_item<1> item) { out[item.get_local_id(0)] = function(item); })
      .wait();
  auto results = download(queue, out, size);
  sycl::free(out, queue);
  return results;
}

void a_sub_group_barrier_leaves_the_other_sub_groups_alone(sycl::queue& queue) {
  const auto seen = in_one_group<int>(queue, 256, [](sycl::nd_item<1> item) {
    int& cell = *sycl::ext::oneapi::group_local_memory<int>(item.get_group(), 0);
    if (item.get_sub_group().get_group_linear_id() == 0) {
      sycl::group_barrier(item.get_sub_group());
      sycl::group_barrier(item.get_sub_group());
      if (item.get_sub_group().leader())
        cell = 42;
    }
    sycl::group_barrier(item.get_group());
    return cell;
  });
  CHECK(seen == std::vector(256, 42));
}

void a_root_group_barrier_waits_for_every_work_group(sycl::queue& queue) {
  using Counter = sycl::atomic_ref<int, sycl::memory_order::relaxed, sycl::memory_scope::device>;
  constexpr int GROUPS = 12;
  int* counts = sycl::malloc_shared<int>(2, queue);
  counts[0] = counts[1] = 0;
  queue
      .parallel_for(sycl::nd_range<1>(GROUPS * 64, 64), extension::properties{extension::use_root_sync},
                    [=](sycl::nd_item<1> item) {
                      Counter(counts[0]) += item.get_group().leader();
                      sycl::group_barrier(item.ext_oneapi_get_root_group());
                      Counter(counts[1]) += item.get_group().leader() && Counter(counts[0]) == GROUPS;
                    })
      .wait();
  CHECK(counts[1] == GROUPS);
  sycl::free(counts, queue);
}

// The work-group has 100 work-items, so its last sub-group is short.
template <int SIZE>
void check_sub_groups_of(sycl::queue& queue) {
  using Row = std::array<long, 10>;
  Row* out = sycl::malloc_shared<Row>(100, queue);
  queue
      .parallel_for(sycl::nd_range<2>({4, 25}, {4, 25}),
                    [=](sycl::nd_item<2> item) [[sycl::reqd_sub_group_size(SIZE)]] {
                      const auto group = item.get_sub_group();
                      const long id = item.get_local_linear_id();
                      out[id] = {long(group.get_local_linear_id()),
                                 long(group.get_group_linear_id()),
                                 long(group.get_local_linear_range()),
                                 long(group.get_group_linear_range()),
                                 sycl::reduce_over_group(group, id, sycl::plus<>()),
                                 sycl::exclusive_scan_over_group(group, id, sycl::plus<>()),
                                 sycl::group_broadcast(group, id, 1),
                                 sycl::permute_group_by_xor(group, id, 3),
                                 sycl::any_of_group(group, id == 40),
                                 sycl::inclusive_scan_over_group(item.get_group(), id, sycl::plus<>())};
                    })
      .wait();
  const auto sum = [](long from, long to) { return (to - from) * (from + to - 1) / 2; };
  for (long id = 0; id < 100; ++id) {
    const long first = id / SIZE * SIZE, end = std::min(first + SIZE, 100L);
    CHECK((out[id] == Row{id - first, id / SIZE, end - first, (99 + SIZE) / SIZE, sum(first, end),
                          sum(first, id), first + 1, id ^ 3, first <= 40 && 40 < end, sum(0, id + 1)}));
  }
  sycl::free(out, queue);
}

void a_kernel_gets_the_sub_group_size_that_it_requires(sycl::queue& queue) {
  check_sub_groups_of<8>(queue);
  check_sub_groups_of<16>(queue);
  check_sub_groups_of<32>(queue);
}

void sub_groups_load_and_store_blocks(sycl::queue& queue) {
  int* cells = sycl::aligned_alloc_shared<int>(64, 64, queue);
  std::iota(cells, cells + 64, 0);
  queue
      .parallel_for(sycl::nd_range<1>(16, 16),
                    [=](sycl::nd_item<1> item) [[sycl::reqd_sub_group_size(16)]] {
                      const extension::properties striped{extension::data_placement_striped,
                                                          extension::contiguous_memory,
                                                          extension::full_group};
                      sycl::int2 pair;
                      extension::group_load(item.get_sub_group(), cells, pair, striped);
                      extension::group_store(item.get_sub_group(), sycl::int2{pair.y(), -pair.x()},
                                             cells + 32, striped);
                    })
      .wait();
  for (int lane = 0; lane < 16; ++lane)
    CHECK(cells[32 + lane] == 16 + lane && cells[48 + lane] == -lane);
  sycl::free(cells, queue);
}

void bfloat16_rounds_to_the_nearest_even(sycl::queue& queue) {
  using sycl::ext::oneapi::bfloat16;
  const auto compute = [](size_t id) { return float(bfloat16(1 + id / 512.0f) * bfloat16(3)); };
  const auto results =
      in_one_group<float>(queue, 64, [=](sycl::nd_item<1> item) { return compute(item.get_local_id(0)); });
  for (size_t id = 0; id < 64; ++id)
    CHECK(results[id] == compute(id));
}

void complex_numbers_have_their_functions_and_their_group_product(sycl::queue& queue) {
  using Complex = std::complex<double>;
  const auto compute = [](double x) {
    return std::sqrt(Complex(x, 2)) * std::exp(Complex(0.5, x)) / Complex(1, -x);
  };
  const auto results = in_one_group<std::array<Complex, 2>>(queue, 99, [=](sycl::nd_item<1> item) {
    return std::array{compute(item.get_local_id(0)),
                      sycl::reduce_over_group(item.get_group(), Complex(0, 1), sycl::multiplies<Complex>())};
  });
  for (size_t id = 0; id < 99; ++id)
    CHECK(std::abs(results[id][0] - compute(id)) < 1e-13 && results[id][1] == Complex(0, -1));
}

template <sycl::rounding_mode MODE>
std::array<float, 2> rounded(double number) {
  const sycl::vec<double, 1> vector(number);
  return {vector.convert<float, MODE>()[0], float(vector.convert<int, MODE>()[0])};
}

void conversions_round_in_each_direction(sycl::queue& queue) {
  using Mode = sycl::rounding_mode;
  using Pair = std::array<float, 2>;
  const auto results = in_one_group<std::array<Pair, 3>>(queue, 2, [](sycl::nd_item<1> item) {
    const double number = (1 - 2.0 * item.get_local_id(0)) * (1 + 0x1p-30);
    return std::array{rounded<Mode::rtz>(number), rounded<Mode::rtp>(number), rounded<Mode::rtn>(number)};
  });
  CHECK((results[0] == std::array{Pair{1, 1}, Pair{1 + 0x1p-23f, 2}, Pair{1, 1}}));
  CHECK((results[1] == std::array{Pair{-1, -1}, Pair{-1, -1}, Pair{-1 - 0x1p-23f, -2}}));
}

// Each difference is multiplied, since LLVM folds a negation into the instruction that uses it.
template <class T>
void check_differences_of_zeros(sycl::queue& queue) {
  using Pair = T __attribute__((ext_vector_type(2)));
  T* cells = sycl::malloc_shared<T>(6, queue);
  std::fill_n(cells, 6, T(0));
  cells[5] = 3;
  queue
      .single_task([=] {
        const T factor = cells[5];
        cells[0] = (T(0) - cells[0]) * factor;
        // Only the code generator finds that the first of these is zero.
        const Pair floors = __builtin_elementwise_floor(Pair{0.5, cells[1]});
        const Pair pair = (floors - Pair{cells[1], cells[2]}) * factor;
        cells[1] = pair[0], cells[2] = pair[1];
        T rest = 0;
        for (int index = 0; index < 5; index++)
          rest -= cells[3 + index % 2];
        cells[3] = rest * factor;
      })
      .wait();
  const std::vector<double> found(cells, cells + 4);
  sycl::free(cells, queue);
  for (double difference : found)
    CHECK(difference == 0 && !std::signbit(difference));
}

void zero_less_zero_is_positive(sycl::queue& queue) {
  check_differences_of_zeros<_Float16>(queue);
  check_differences_of_zeros<float>(queue);
  check_differences_of_zeros<double>(queue);
}

void a_vector_of_halves_keeps_a_negative_zero(sycl::queue& queue) {
  using Pair = _Float16 __attribute__((ext_vector_type(2)));
  const auto pairs = in_one_group<uint32_t>(queue, 2, [](sycl::nd_item<1> item) {
    const _Float16 id = int(item.get_local_id(0));
    return __builtin_bit_cast(uint32_t, Pair{id, -0.0} * Pair{id, id});
  });
  CHECK(pairs[0] == 0x80000000 && pairs[1] == 0x80003c00);
}

void a_generic_pointer_knows_its_address_space(sycl::queue& queue) {
  using Space = sycl::access::address_space;
  int* global = sycl::malloc_device<int>(1, queue);
  const auto masks = in_one_group<int>(queue, 3, [=](sycl::nd_item<1> item) {
    int own = 0;
    int* const pointers[] = {global, sycl::ext::oneapi::group_local_memory<int>(item.get_group()).get(),
                             &own};
    int* pointer = pointers[item.get_local_id(0)];
    constexpr auto RAW = sycl::access::decorated::no;
    return (sycl::address_space_cast<Space::global_space, RAW>(pointer).get() == pointer) +
           2 * (sycl::address_space_cast<Space::local_space, RAW>(pointer).get() == pointer) +
           4 * (sycl::address_space_cast<Space::private_space, RAW>(pointer).get() == pointer);
  });
  CHECK((masks == std::vector{1, 2, 4}));
  sycl::free(global, queue);
}

void a_work_group_copies_asynchronously(sycl::queue& queue) {
  short* cells = sycl::malloc_shared<short>(400, queue);
  std::iota(cells, cells + 400, 0);
  queue
      .submit([&](sycl::handler& group) {
        sycl::local_accessor<short> local(100, group);
        group.parallel_for(sycl::nd_range<1>(7, 7), [=](sycl::nd_item<1> item) {
          constexpr auto DECORATED = sycl::access::decorated::yes;
          auto far = sycl::address_space_cast<sycl::access::address_space::global_space, DECORATED>(cells);
          item.wait_for(item.async_work_group_copy(local.get_multi_ptr<DECORATED>(), far, 100, 3));
          item.wait_for(item.async_work_group_copy(far + 300, local.get_multi_ptr<DECORATED>(), 100));
        });
      })
      .wait();
  for (int index = 0; index < 100; ++index)
    CHECK(cells[300 + index] == 3 * index);
  sycl::free(cells, queue);
}

extension::device_global<int[2], decltype(extension::properties{extension::device_image_scope})> scoped;

void the_host_and_all_kernels_see_one_global_of_image_scope(sycl::queue& queue) {
  int values[2] = {5, 0};
  queue.copy(values, scoped).wait();
  queue.single_task([] { scoped[1] = scoped[0] * 2; }).wait();
  queue.single_task([] { scoped[0] = scoped[1] + 1; }).wait();
  queue.copy(scoped, values).wait();
  CHECK(values[0] == 11 && values[1] == 10);
}

struct Settings {
  char letter;
  double factor;
  bool flag;
};
constexpr sycl::specialization_id<Settings> SETTINGS{Settings{'a', 1, false}};
class Specialised;

void a_bundle_is_specialised_compiled_and_linked(sycl::queue& queue) {
  auto input = sycl::get_kernel_bundle<sycl::bundle_state::input>(queue.get_context(),
                                                                  {sycl::get_kernel_id<Specialised>()});
  input.set_specialization_constant<SETTINGS>({'z', 0.25, true});
  const auto executable = sycl::link(sycl::compile(input));
  Settings* seen = sycl::malloc_shared<Settings>(1, queue);
  queue
      .submit([&](sycl::handler& group) {
        group.use_kernel_bundle(executable);
        group.single_task<Specialised>(
            [=](sycl::kernel_handler kernel) { *seen = kernel.get_specialization_constant<SETTINGS>(); });
      })
      .wait();
  CHECK(seen->letter == 'z' && seen->factor == 0.25 && seen->flag);
  sycl::free(seen, queue);
}

extern "C" SYCL_EXTERNAL int intel_sub_group_2d_block_read(int*);
class ForIntelAlone;

// The program is built without splitting, so this kernel shares its module with all the others.
void a_kernel_for_intels_hardware_fails_by_itself_and_says_why(sycl::queue& queue) {
  int* cell = sycl::malloc_shared<int>(1, queue);
  std::string message;
  try {
    queue.single_task<ForIntelAlone>([=] {
#ifdef __SYCL_DEVICE_ONLY__
      *cell = intel_sub_group_2d_block_read(cell);
#else
      *cell = 0;
#endif
    });
  } catch (const sycl::exception& error) {
    message = error.what();
  }
  CHECK(message.find("ForIntelAlone") != message.npos &&
        message.find("intel_sub_group_2d_block_read") != message.npos);
  queue.single_task([=] { *cell = 3; }).wait();
  CHECK(*cell == 3);
  sycl::free(cell, queue);
}

template <class... Arguments>
void forward(const char* format, Arguments... arguments) {
  extension::printf(format, arguments...);
}

void print() {
  sycl::queue{sycl::gpu_selector_v}
      .single_task([] {
        extension::printf("plain, 100%%\n");
        extension::printf("%d %u %ld %.2f %.1e %c %5s|%*d|%s\n", -1, 4000000000u, -(1L << 40), 0.25f, 1e100,
                          'x', "ab", 3, 7, "end");
        extension::printf("%d %u\n", short(-2), static_cast<unsigned char>(200));
#ifdef __OPTIMIZE__ // icpx itself refuses this at -O0.
        forward("forwarded %d %s\n", 5, "too");
#endif
      })
      .wait();
}

int main(int, char** arguments) {
  if (arguments[1] && std::string(arguments[1]) == "printf")
    return print(), 0;
  return run_scenarios(arguments, {
                                      SCENARIO(a_sub_group_barrier_leaves_the_other_sub_groups_alone),
                                      SCENARIO(a_root_group_barrier_waits_for_every_work_group),
                                      SCENARIO(a_kernel_gets_the_sub_group_size_that_it_requires),
                                      SCENARIO(sub_groups_load_and_store_blocks),
                                      SCENARIO(bfloat16_rounds_to_the_nearest_even),
                                      SCENARIO(complex_numbers_have_their_functions_and_their_group_product),
                                      SCENARIO(conversions_round_in_each_direction),
                                      SCENARIO(zero_less_zero_is_positive),
                                      SCENARIO(a_vector_of_halves_keeps_a_negative_zero),
                                      SCENARIO(a_generic_pointer_knows_its_address_space),
                                      SCENARIO(a_work_group_copies_asynchronously),
                                      SCENARIO(the_host_and_all_kernels_see_one_global_of_image_scope),
                                      SCENARIO(a_bundle_is_specialised_compiled_and_linked),
                                      SCENARIO(a_kernel_for_intels_hardware_fails_by_itself_and_says_why),
                                  });
}
