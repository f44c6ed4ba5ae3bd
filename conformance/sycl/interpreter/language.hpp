// Private memory, calls, control flow, and the ways that values reach a kernel.
#pragma once

#include "report.hpp"

// Small arrays are indexed in registers, and large ones in private memory.
template <class T, size_t Size>
void private_array() {
  each_item("private array of " + std::to_string(Size) + " " + type_name<T>(), 300, [](size_t i) {
    T values[Size];
    for (size_t k = 0; k < Size; ++k)
      values[k] = T(noise(i + k) % 100);
    for (size_t step = 0; step < i % 23; ++step)
      values[noise(i * step) % Size] += values[step % Size];
    return values[i % Size];
  });
}

struct Record {
  uint8_t tag;
  int16_t offsets[3];
  double weight;
  uint32_t words[20];
};

[[gnu::noinline]] inline uint32_t stir(uint32_t* word, uint32_t amount) {
  return *word = *word * 31 + amount;
}

[[gnu::noinline]] inline Record revise(Record record, uint32_t* outside) {
  // One generic pointer reaches private memory in some lanes and global memory in others.
  record.words[0] = stir(record.tag % 2 ? outside : &record.words[record.tag % 20], record.tag);
  record.offsets[record.tag % 3] -= 1000;
  record.weight *= 2;
  return record;
}

inline void calls() {
  const Shared<uint32_t> outside(300);
  each_item("calls", 300, [words = outside.data()](size_t i) {
    Record record{uint8_t(noise(i)), {1, -2, 3}, double(i), {}};
    for (size_t round = 0; round < i % 4; ++round)
      record = revise(record, words + i);
    uint64_t digest = uint64_t(record.weight) + record.offsets[i % 3];
    for (const uint32_t word : record.words)
      digest = digest * 3 + word;
    return digest;
  });
  outside.report("writes of calls");
}

inline void divergence() {
  each_item("divergence", 1000, [](size_t i) {
    uint32_t steps = 0;
    for (uint64_t n = i + 1; n != 1; ++steps) {
      switch (n % 6) {
      case 0:
      case 2:
      case 4:
        n /= 2;
        continue;
      case 3:
        if (n > 5000)
          return ~steps;
        [[fallthrough]];
      default:
        n = 3 * n + 1;
      }
    }
    return steps;
  });
}

inline void unaligned_access() {
  const Shared<uint8_t> bytes(300 * 13);
  each_item("unaligned loads", 300, [start = bytes.data()](size_t i) {
    struct [[gnu::packed]] Packed {
      int8_t byte;
      uint64_t wide;
      int32_t word;
    };
    auto* packed = reinterpret_cast<volatile Packed*>(start) + i;
    packed->wide = noise(i);
    packed->word = int32_t(noise(~i));
    packed->byte = int8_t(i);
    return packed->wide + packed->word + packed->byte;
  });
  bytes.report("unaligned stores");
}

inline sycl::ext::oneapi::experimental::device_global<uint32_t[100]> table;

inline void device_globals() {
  uint32_t squares[100];
  for (uint32_t i = 0; i < 100; ++i)
    squares[i] = i * i;
  queue().copy(squares, table).wait();
  each_item("updated device global", 100, [](size_t i) { return table[i] += 7; });
  each_item("device global", 100, [](size_t i) { return table[99 - i]; });
}

inline constexpr sycl::specialization_id<int> factor(2);
inline constexpr sycl::specialization_id<double> addend(0.5);

inline void specialisation_constants() {
  const Shared<double> results(100);
  queue().submit([&](sycl::handler& handler) {
    handler.set_specialization_constant<factor>(11);
    handler.parallel_for(sycl::range<1>(100),
                         [out = results.data()](sycl::item<1> i, sycl::kernel_handler kernel) {
                           out[i] = int(i) * kernel.get_specialization_constant<factor>() +
                                    kernel.get_specialization_constant<addend>();
                         });
  });
  results.report("specialisation constants");
}

inline void stream() {
  std::fflush(stdout);
  queue().submit([&](sycl::handler& handler) {
    sycl::stream out(1024, 256, handler);
    handler.single_task([=] {
      out << "stream\ttext\t0\t" << -1234567890123ll << ' ' << sycl::hex << 48879 << sycl::dec << ' ' << 2.5f
          << ' ' << sycl::int2(3, -4) << sycl::endl;
    });
  });
  queue().wait_and_throw();
}
