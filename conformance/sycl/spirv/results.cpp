// Results that are easily wrong on AMD's GPUs. It is built with icpx's default float model. Some first
// arguments choose a single job: see main.
#include "../scenarios.hpp"

#include <cassert>
#include <cfloat>
#include <cmath>
#include <xmmintrin.h>

// Memory that is freed when the scenario ends.
template <class T>
auto allocate(sycl::queue& queue, size_t count, sycl::usm::alloc kind = sycl::usm::alloc::shared) {
  const auto release = [&queue](T* memory) { sycl::free(memory, queue); };
  return std::unique_ptr<T[], decltype(release)>(sycl::malloc<T>(count, queue, kind), release);
}

struct Settings {
  int values[257];
};

__attribute__((noinline)) int pick(Settings settings, int index) {
  volatile int scratch[4];
  scratch[index % 4] = 1000;
  settings.values[index] += 50;
  return settings.values[index * index / 256] + scratch[0];
}

void a_structure_of_over_a_kibibyte_is_passed_by_value(sycl::queue& queue) {
  Settings settings;
  for (int index = 0; index < 257; ++index)
    settings.values[index] = index;
  const auto cell = allocate<int>(queue, 1);
  cell[0] = 256;
  queue.single_task([=, cell = cell.get()] { *cell = pick(settings, *cell); }).wait();
  CHECK(cell[0] == 1306);
}

void a_stack_of_over_16_kibibytes_is_whole(sycl::queue& queue) {
  const auto cells = allocate<int>(queue, 2);
  cells[0] = cells[1] = 4999;
  queue
      .parallel_for(sycl::nd_range<1>(2, 2),
                    [cells = cells.get()](sycl::nd_item<1> item) {
                      int own = item.get_global_id(0), numbers[5000];
                      for (int index = 0; index < 5000; ++index)
                        numbers[index] = index + own;
                      cells[own] = numbers[cells[own]];
                    })
      .wait();
  CHECK(cells[0] == 4999 && cells[1] == 5000);
}

template <class T>
void check_products(sycl::queue& queue) {
  const T most = ~T(0), pairs[][2] = {{6, 7}, {0, most}, {most, 1}, {most / 2 + 1, 2}, {most, most}};
  const auto cells = allocate<T>(queue, 2);
  for (const auto& pair : pairs) {
    std::copy_n(pair, 2, cells.get());
    queue.single_task([cells = cells.get()] { cells[1] = __builtin_mul_overflow(cells[0], cells[1], cells); })
        .wait();
    T product;
    CHECK(cells[1] == __builtin_mul_overflow(pair[0], pair[1], &product) && cells[0] == product);
  }
}

void only_a_product_that_does_not_fit_overflows(sycl::queue& queue) {
  check_products<uint32_t>(queue);
  check_products<uint64_t>(queue);
}

template <class T>
void check_sums(sycl::queue& queue) {
  constexpr T least = std::numeric_limits<T>::min(), most = std::numeric_limits<T>::max();
  const T pairs[][2] = {{-6, 7}, {least / 2, least / 2}, {-5, least}, {most, 1}, {most, least}};
  const auto cells = allocate<T>(queue, 5);
  const auto add = [](T* cells) {
    cells[2] = __builtin_add_overflow(cells[0], cells[1], cells + 1);
    cells[4] = __builtin_add_overflow(cells[0], least, cells + 3) ? ~cells[3] : cells[3];
  };
  for (const auto& pair : pairs) {
    T expected[5] = {pair[0], pair[1]};
    std::copy_n(expected, 5, cells.get());
    queue.single_task([add, cells = cells.get()] { add(cells); }).wait();
    add(expected);
    CHECK(std::equal(expected, expected + 5, cells.get()));
  }
}

void a_sum_that_overflows_wraps_and_no_other_is_said_to(sycl::queue& queue) {
  check_sums<int16_t>(queue);
  check_sums<int32_t>(queue);
  check_sums<int64_t>(queue);
}

void a_saturating_sum_and_a_rotation_take_a_zero(sycl::queue& queue) {
  using Pair = uint16_t __attribute__((ext_vector_type(2)));
  const auto cells = allocate<uint32_t>(queue, 7);
  cells[0] = 0, cells[1] = 7, cells[2] = 0xfffe;
  queue
      .single_task([cells = cells.get()] {
        const uint32_t zero = cells[0], seven = cells[1];
        const uint16_t large = cells[2];
        const Pair sums = __builtin_elementwise_add_sat(Pair{large, large}, Pair{uint16_t(zero), large});
        cells[2] = sums[0], cells[3] = sums[1];
        cells[4] = __builtin_elementwise_add_sat(seven, zero);
        // Optimised, this is a funnel shift.
        cells[5] = zero % 32 == 0 ? seven : seven << zero % 32 | cells[3] >> (32 - zero % 32);
        cells[6] = __builtin_rotateright16(large, 0) + __builtin_rotateleft32(seven, zero);
      })
      .wait();
  CHECK(cells[2] == 0xfffe && cells[3] == 0xffff && cells[4] == 7);
  CHECK(cells[5] == 7 && cells[6] == 0xfffe + 7);
}

// Up to version 22, LLVM can lose these ones.
void an_or_keeps_a_word_of_constant_ones(sycl::queue& queue) {
  using Pair = uint32_t __attribute__((ext_vector_type(2)));
  const auto cells = allocate<uint64_t>(queue, 4);
  cells[0] = 6, cells[1] = 0x1200000034;
  queue
      .parallel_for(1,
                    [all = cells.get()](size_t id) {
                      volatile uint64_t* cells = all + id;
                      const uint64_t flipped = ~uint64_t(uint32_t(cells[0])), other = cells[1];
                      const Pair pair = {~0u, uint32_t(other)};
                      cells[0] = flipped, cells[2] = flipped | other;
                      for (uint32_t turn = 0; turn < uint32_t(other) % 5; turn++)
                        cells[3] =
                            __builtin_bit_cast(uint64_t, pair | __builtin_bit_cast(Pair, uint64_t(cells[1])));
                    })
      .wait();
  CHECK(cells[2] == ~uint64_t(2) && cells[3] == 0x36ffffffff);
}

void a_bit_selection_keeps_them_too(sycl::queue& queue) {
  const auto cells = allocate<uint64_t>(queue, 2);
  cells[0] = 0x1200000034, cells[1] = 0xf;
  queue
      .parallel_for(1,
                    [all = cells.get()](size_t id) {
                      uint64_t* cells = all + id;
                      const uint64_t chosen =
                          sycl::bitselect(~uint64_t(0), cells[0], uint64_t(((uint32_t*)cells)[2]));
                      cells[0] = chosen, cells[1] = sycl::max(uint8_t(chosen), uint8_t(id));
                    })
      .wait();
  CHECK(cells[0] == ~uint64_t(0xb) && cells[1] == 0xf4);
}

void a_memset_of_no_bytes_changes_nothing(sycl::queue& queue) {
  const auto cells = allocate<char>(queue, 1);
  cells[0] = 7;
  queue.single_task([cells = cells.get()] { __builtin_memset(cells, 46, 0); }).wait();
  CHECK(cells[0] == 7);
}

void a_scan_takes_one_value_from_every_work_item(sycl::queue& queue) {
  const auto sums = allocate<uint64_t>(queue, 64);
  queue
      .parallel_for(sycl::nd_range<1>(64, 64),
                    [sums = sums.get(), each = uint64_t(0xc0000001)](sycl::nd_item<1> item) {
                      sums[item.get_local_id(0)] =
                          sycl::inclusive_scan_over_group(item.get_group(), each, sycl::plus<>());
                    })
      .wait();
  for (uint64_t id = 0; id < 64; id++)
    CHECK(sums[id] == (id + 1) * 0xc0000001);
}

static constexpr int steel[2] = {7, 8}, water[2] = {1, 2};
static constexpr const int* materials[] = {water, steel, water};

void a_constant_has_one_address_in_a_table_and_in_every_kernel(sycl::queue& queue) {
  const auto cell = allocate<int>(queue, 1);
  const auto address = allocate<const int*>(queue, 1);
  cell[0] = 1;
  queue.single_task([cell = cell.get()] { *cell = materials[*cell] == steel; }).wait();
  CHECK(cell[0] == 1);
  queue.single_task([address = address.get()] { *address = water; }).wait();
  queue
      .single_task(
          [cell = cell.get(), address = address.get()] { *cell = *address == water ? (*address)[1] : 0; })
      .wait();
  CHECK(cell[0] == 2);
}

double ulps(float found, double exact) {
  const float nearest = exact;
  if (std::fabs(exact) > FLT_MAX * (1 + 0x1p-25))
    return found == nearest ? 0 : INFINITY;
  return std::fabs(found - exact) / std::ldexp(1.0, std::max(std::ilogb(nearest), -126) - 23);
}

// The largest errors of quotients, square roots, their reciprocals, and quotients of both, in ulps.
std::array<double, 4> largest_errors(sycl::queue& queue) {
  // Floats from the least denormal to the largest, each divided by each.
  constexpr size_t count = 64;
  const auto numbers = allocate<float>(queue, count);
  for (uint32_t index = 0; index < count; ++index)
    numbers[index] =
        sycl::bit_cast<float>(index < 4 ? 1 + index * 2000003 : 0x7f7fffff - (index - 4) * 36000007);
  const auto results = allocate<sycl::float4>(queue, count * count);
  queue
      .parallel_for(sycl::nd_range<1>(count * count, count),
                    [numbers = numbers.get(), results = results.get()](sycl::nd_item<1> item) {
                      const float x = numbers[item.get_group(0)], y = numbers[item.get_local_id(0)];
                      results[item.get_global_id(0)] = {x / y, sycl::sqrt(x), sycl::rsqrt(x),
                                                        x / sycl::sqrt(y)};
                    })
      .wait();
  std::array<double, 4> largest{};
  for (size_t index = 0; index < count * count; ++index) {
    const double x = numbers[index / count], y = numbers[index % count];
    const double exact[] = {x / y, std::sqrt(x), 1 / std::sqrt(x), x / std::sqrt(y)};
    for (int part = 0; part < 4; ++part) {
      const double error = ulps(results[index][part], exact[part]);
      largest[part] = error <= largest[part] ? largest[part] : std::isnan(error) ? INFINITY : error;
    }
  }
  return largest;
}

void quotients_and_roots_keep_their_bounds_over_the_whole_range(sycl::queue& queue) {
  const auto errors = largest_errors(queue);
  CHECK(errors[0] <= 2.5);
  CHECK(errors[1] <= 3);
  CHECK(errors[2] <= 2);
  CHECK(errors[3] <= 5.5);
}

template <class T, class Bits>
void check_negative_zero(sycl::queue& queue) {
  const Bits sign = Bits(1) << (8 * sizeof(T) - 1);
  const auto bits = allocate<Bits>(queue, 3);
  std::fill_n(bits.get(), 3, sign);
  queue
      .single_task([x = reinterpret_cast<T*>(bits.get())] {
        x[0] = sycl::expm1(x[0]), x[1] = sycl::log1p(x[1]), x[2] = sycl::tanh(x[2]);
      })
      .wait();
  CHECK(bits[0] == sign && bits[1] == sign && bits[2] == sign);
}

void a_negative_zero_keeps_its_sign(sycl::queue& queue) {
  check_negative_zero<sycl::half, uint16_t>(queue);
  check_negative_zero<float, uint32_t>(queue);
  check_negative_zero<double, uint64_t>(queue);
}

template <class T>
using Atomic = sycl::atomic_ref<T, sycl::memory_order::relaxed, sycl::memory_scope::device>;

struct Totals {
  int less = 128, most = -1, least = 1000, all = -1, any = 0, odd = 0;
  int sum_of_ids = 0;
  uint64_t wide = 0;
  float sum = 0, tiny = 0, largest = -1;
  double wide_sum = 0;
};

void check_atomics(sycl::queue& queue, sycl::usm::alloc kind) {
  const auto memory = allocate<Totals>(queue, 1, kind);
  Totals totals;
  queue.copy(&totals, memory.get(), 1).wait();
  const float denormal = sycl::bit_cast<float>(3);
  queue
      .parallel_for(sycl::nd_range<1>(128, 128),
                    [denormal, to = memory.get()](sycl::nd_item<1> item) {
                      const int own = item.get_global_id(0);
                      Atomic<int>(to->less)--;
                      Atomic<int>(to->sum_of_ids) += own + Atomic<int>(to->any).fetch_add(0) / 256;
                      Atomic<int>(to->most).fetch_max(own);
                      Atomic<int>(to->least).fetch_min(own - 5);
                      Atomic<int>(to->all) &= ~(1 << own % 8);
                      Atomic<int>(to->any) |= 1 << own % 8;
                      Atomic<int>(to->odd) ^= own + 1;
                      Atomic<uint64_t>(to->wide).fetch_max(uint64_t(own) << 40);
                      Atomic<float>(to->sum) += own;
                      Atomic<float>(to->tiny) += denormal;
                      Atomic<float>(to->largest).fetch_max(own);
                      Atomic<double>(to->wide_sum) += own;
                    })
      .wait();
  totals = download(queue, memory.get(), 1)[0];
  CHECK(totals.less == 0 && totals.most == 127 && totals.least == -5 && totals.wide == uint64_t(127) << 40);
  CHECK(totals.all == ~255 && totals.any == 255 && totals.odd == 128 && totals.sum_of_ids == 8128);
  CHECK(totals.sum == 8128 && totals.largest == 127 && totals.wide_sum == 8128);
  CHECK(sycl::bit_cast<int>(totals.tiny) == 3 * 128);
}

// One kernel serves them all, and must change its form from launch to launch.
void atomics_are_right_on_each_kind_of_memory(sycl::queue& queue) {
  using sycl::usm::alloc;
  for (const alloc kind : {alloc::shared, alloc::device, alloc::host, alloc::device, alloc::shared})
    check_atomics(queue, kind);
}

void a_reduction_finds_its_maximum_in_shared_memory(sycl::queue& queue) {
  const auto most = allocate<int>(queue, 1);
  most[0] = 0;
  queue
      .parallel_for(sycl::nd_range<1>(512, 128), sycl::reduction(most.get(), sycl::maximum<int>()),
                    [](sycl::nd_item<1> item, auto& most) { most.combine(int(item.get_global_id(0))); })
      .wait();
  CHECK(most[0] == 511);
}

#pragma clang diagnostic ignored "-Wdeprecated-declarations"

void an_image_is_measured_and_sampled_in_every_mode(sycl::queue& queue) {
  using sycl::addressing_mode, sycl::filtering_mode;
  if (!queue.get_device().has(sycl::aspect::ext_intel_legacy_image))
    return;
  // Four by two pixels, whose red is 1 + x + 10 y.
  sycl::float4 pixels[8];
  for (int index = 0; index < 8; ++index)
    pixels[index] = {1 + index % 4 + index / 4 * 10, 0, 0, 1};
  sycl::image<2> image(pixels, sycl::image_channel_order::rgba, sycl::image_channel_type::fp32, {4, 2});
  const auto found = allocate<float>(queue, 3);
  const auto red = [&](bool is_normalized, addressing_mode addressing, filtering_mode filter,
                       sycl::float2 at) {
    using Mode = sycl::coordinate_normalization_mode;
    sycl::sampler sampler(is_normalized ? Mode::normalized : Mode::unnormalized, addressing, filter);
    queue
        .submit([&](sycl::handler& handler) {
          const auto reader = image.get_access<sycl::float4, sycl::access::mode::read>(handler);
          handler.single_task([=, found = found.get()] {
            found[0] = reader.read(at, sampler).x();
            found[1] = reader.get_range()[0], found[2] = reader.get_range()[1];
          });
        })
        .wait();
    return found[0];
  };
  const auto nearest = filtering_mode::nearest, linear = filtering_mode::linear;
  CHECK(red(false, addressing_mode::none, nearest, {2.9f, 1.1f}) == 13);
  CHECK(found[1] == 4 && found[2] == 2);
  CHECK(red(false, addressing_mode::clamp_to_edge, nearest, {-3, 7}) == 11);
  CHECK(red(false, addressing_mode::clamp, nearest, {4, 0}) == 0);
  CHECK(red(true, addressing_mode::repeat, nearest, {-0.125f, 1.25f}) == 4);
  CHECK(red(true, addressing_mode::mirrored_repeat, nearest, {-0.125f, 1.25f}) == 11);
  CHECK(red(false, addressing_mode::clamp_to_edge, linear, {1.25f, 1}) == 6.75f);
  CHECK(red(false, addressing_mode::clamp, linear, {4, 0.5f}) == 2);
  CHECK(red(true, addressing_mode::repeat, linear, {0, 0.25f}) == 2.5f);
  CHECK(red(true, addressing_mode::mirrored_repeat, linear, {1, 0.25f}) == 4);
}

// The size of the sub-groups that a kernel runs in and that it reports, and those that the device lists.
void print_sub_group_sizes(sycl::queue& queue) {
  const auto size = allocate<int>(queue, 1);
  queue
      .parallel_for<class Counting>(sycl::nd_range<1>(128, 128),
                                    [size = size.get()](sycl::nd_item<1> item) {
                                      const int count =
                                          sycl::reduce_over_group(item.get_sub_group(), 1, sycl::plus<>());
                                      if (item.get_group().leader())
                                        *size = count;
                                    })
      .wait();
  const auto id = sycl::get_kernel_id<Counting>();
  const auto kernel =
      sycl::get_kernel_bundle<sycl::bundle_state::executable>(queue.get_context(), {id}).get_kernel(id);
  std::cout << size[0] << " "
            << kernel.get_info<sycl::info::kernel_device_specific::max_sub_group_size>(queue.get_device());
  for (const size_t listed : queue.get_device().get_info<sycl::info::device::sub_group_sizes>())
    std::cout << " " << listed;
}

void print_and_then_fail(sycl::queue& queue) {
  const auto cell = allocate<int>(queue, 1);
  for (const int number : {1, 2})
    queue
        .single_task(
            [=, cell = cell.get()] { sycl::ext::oneapi::experimental::printf("%d\n", *cell = number); })
        .wait();
  queue.single_task([] { sycl::ext::oneapi::experimental::printf("3\n"); }).wait();
  std::cout << "the kernel wrote " << cell[0] << std::endl;
  queue.single_task([cell = cell.get()] { assert(*cell == 0); }).wait_and_throw();
  std::cout << "went on" << std::endl;
}

int main(int, char** arguments) {
  // icpx has the host treat denormals as zero, and the checks need them.
  _mm_setcsr(_mm_getcsr() & ~0x8040);
  const std::string job = arguments[1] ? arguments[1] : "";
  sycl::queue queue{sycl::gpu_selector_v};
  if (job == "errors") {
    const auto errors = largest_errors(queue);
    std::cout << errors[0] << " " << errors[1];
  } else if (job == "sub_groups") {
    print_sub_group_sizes(queue);
  } else if (job == "print") {
    print_and_then_fail(queue);
  } else if (job == "host_atomics" || job == "device_atomics") {
    check_atomics(queue, job == "host_atomics" ? sycl::usm::alloc::host : sycl::usm::alloc::device);
  } else {
    return run_scenarios(arguments, {
                                        SCENARIO(a_structure_of_over_a_kibibyte_is_passed_by_value),
                                        SCENARIO(a_stack_of_over_16_kibibytes_is_whole),
                                        SCENARIO(only_a_product_that_does_not_fit_overflows),
                                        SCENARIO(a_sum_that_overflows_wraps_and_no_other_is_said_to),
                                        SCENARIO(a_saturating_sum_and_a_rotation_take_a_zero),
                                        SCENARIO(an_or_keeps_a_word_of_constant_ones),
                                        SCENARIO(a_bit_selection_keeps_them_too),
                                        SCENARIO(a_memset_of_no_bytes_changes_nothing),
                                        SCENARIO(a_scan_takes_one_value_from_every_work_item),
                                        SCENARIO(a_constant_has_one_address_in_a_table_and_in_every_kernel),
                                        SCENARIO(quotients_and_roots_keep_their_bounds_over_the_whole_range),
                                        SCENARIO(a_negative_zero_keeps_its_sign),
                                        SCENARIO(atomics_are_right_on_each_kind_of_memory),
                                        SCENARIO(a_reduction_finds_its_maximum_in_shared_memory),
                                        SCENARIO(an_image_is_measured_and_sampled_in_every_mode),
                                    });
  }
}
