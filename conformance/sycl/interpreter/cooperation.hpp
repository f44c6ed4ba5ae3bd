// Work-items that work together: atomics, group algorithms, reductions and local memory.
#pragma once

#include "report.hpp"

// Small enough for sums that neither overflow nor, in any order, round.
template <class T>
T contribution(size_t i) {
  const int value = int(noise(i) % 2000) - (std::is_signed_v<T> ? 1000 : 0);
  return sizeof(T) == 8 ? T(value) * T(1ll << 28) : T(value);
}

constexpr size_t counters_per_space = 8;

template <sycl::access::address_space Space, class T>
void update_counters(T* counters, T value) {
  using Atomic = sycl::atomic_ref<T, sycl::memory_order::relaxed, sycl::memory_scope::device, Space>;
  Atomic(counters[0]).fetch_add(value);
  Atomic(counters[1]).fetch_sub(value);
  Atomic(counters[2]).fetch_min(value);
  Atomic(counters[3]).fetch_max(value);
  for (T seen = Atomic(counters[4]).load(); !Atomic(counters[4]).compare_exchange_strong(seen, seen + value);)
    ;
  if constexpr (std::is_integral_v<T>) {
    Atomic(counters[5]).fetch_xor(value);
    Atomic(counters[6]).fetch_or(value & 0x5555);
    // Whatever the order, each work-item draws another ticket.
    Atomic(counters[5]).fetch_xor(Atomic(counters[7]).fetch_add(1));
  }
}

template <class T>
void atomics() {
  constexpr size_t groups = 6, size = 100;
  using Space = sycl::access::address_space;
  const Shared<T> results((2 + groups) * counters_per_space);
  queue().submit([&](sycl::handler& handler) {
    sycl::local_accessor<T> local(counters_per_space, handler);
    handler.parallel_for(
        sycl::nd_range<1>(groups * size, size), [=, out = results.data()](sycl::nd_item<1> item) {
          const size_t id = item.get_local_id(0);
          const T value = contribution<T>(item.get_global_id(0));
          if (id < counters_per_space)
            local[id] = 0;
          sycl::group_barrier(item.get_group());
          update_counters<Space::global_space>(out, value);
          update_counters<Space::local_space>(&local[0], value);
          // The lanes of one instruction point into different address spaces.
          update_counters<Space::generic_space>(id % 3 ? out + counters_per_space : &local[0], value);
          sycl::group_barrier(item.get_group());
          if (id < counters_per_space)
            out[(2 + item.get_group(0)) * counters_per_space + id] = local[id];
        });
  });
  results.report("atomics");
}

template <class T>
void group_algorithms() {
  constexpr size_t cases = 7, count = 3 * 192;
  const Shared<T> results(cases * count);
  queue().parallel_for(sycl::nd_range<1>(count, 192), [out = results.data()](sycl::nd_item<1> item) {
    const auto group = item.get_group();
    const T value = contribution<T>(item.get_global_id(0));
    T* own = out + cases * item.get_global_id(0);
    own[0] = sycl::reduce_over_group(group, value, sycl::plus<T>());
    own[1] = sycl::reduce_over_group(group, value, sycl::maximum<T>());
    own[2] = sycl::inclusive_scan_over_group(group, value, sycl::plus<T>());
    own[3] = sycl::exclusive_scan_over_group(group, value, sycl::plus<T>());
    own[4] = sycl::group_broadcast(group, value, 77);
    own[5] = sycl::any_of_group(group, value == contribution<T>(200));
    own[6] = sycl::all_of_group(group, value != contribution<T>(5));
  });
  results.report("group algorithms");
}

// Devices have sub-groups of different sizes, so each work-item reports which of its results were right.
template <class T>
void sub_group_algorithms() {
  constexpr size_t count = 256;
  const Shared<uint32_t> results(count);
  queue().parallel_for(sycl::nd_range<1>(count, 128), [out = results.data()](sycl::nd_item<1> item) {
    const auto group = item.get_sub_group();
    const uint32_t lane = group.get_local_linear_id(), size = group.get_local_linear_range();
    const auto of = [first = item.get_global_id(0) - lane](size_t other) {
      return contribution<T>(first + other);
    };
    T total = 0, before = 0;
    for (uint32_t other = 0; other < size; ++other) {
      total += of(other);
      before += other < lane ? of(other) : 0;
    }
    const T value = of(lane);
    const bool right[] = {
        sycl::reduce_over_group(group, value, sycl::plus<T>()) == total,
        sycl::exclusive_scan_over_group(group, value, sycl::plus<T>()) == before,
        sycl::group_broadcast(group, value, 3) == of(3),
        sycl::select_from_group(group, value, lane * 5 % size) == of(lane * 5 % size),
        sycl::permute_group_by_xor(group, value, 3) == of(lane ^ 3),
        sycl::shift_group_left(group, value, 2) == of(lane + 2) || lane + 2 >= size,
        sycl::shift_group_right(group, value, 1) == of(lane - 1) || lane == 0,
        sycl::any_of_group(group, lane == 2) && !sycl::all_of_group(group, lane != 2),
    };
    for (const bool one : right)
      out[item.get_global_id(0)] = out[item.get_global_id(0)] << 1 | one;
  });
  results.report("sub-group algorithms on " + type_name<T>());
}

inline void reductions() {
  const Shared<int64_t> sum(1);
  const Shared<float> largest(1);
  queue().parallel_for(sycl::range<1>(100'003), sycl::reduction(sum.data(), sycl::plus<>()),
                       sycl::reduction(largest.data(), sycl::maximum<>()),
                       [](sycl::id<1> i, auto& all, auto& best) {
                         all += contribution<int64_t>(i);
                         best.combine(float(noise(i) % 10'000'000));
                       });
  sum.report("reduction");
  largest.report("reduction");
}

// Reverses each three-dimensional work-group's values through local memory.
template <class T>
void local_memory() {
  const sycl::nd_range<3> range({6, 10, 14}, {3, 5, 7});
  const size_t size = range.get_local_range().size();
  const Shared<uint64_t> results(range.get_global_range().size());
  queue().submit([&](sycl::handler& handler) {
    sycl::local_accessor<sycl::vec<T, 4>> local(size, handler);
    handler.parallel_for(range, [=, out = results.data()](sycl::nd_item<3> item) {
      const uint64_t bits = noise(item.get_global_linear_id());
      local[item.get_local_linear_id()] = {T(bits), T(bits >> 8), T(bits >> 16), T(bits >> 24)};
      sycl::group_barrier(item.get_group());
      const auto other = local[size - 1 - item.get_local_linear_id()];
      out[item.get_global_linear_id()] =
          uint64_t(other.x()) + other.y() * 3ull + other.z() * 5ull + other.w();
    });
  });
  results.report("local memory of " + type_name<T>());
}
