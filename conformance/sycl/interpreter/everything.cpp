// Prints the results of many kinds of kernel on the default device, in the form that report.hpp gives.
// With an argument, makes that one of the mistakes in mistakes.hpp instead.
#include "arithmetic.hpp"
#include "cooperation.hpp"
#include "language.hpp"
#include "mistakes.hpp"

template <class... T, class Action>
void for_types(Action action) {
  (action(T{}), ...);
}

int main(int argc, char** argv) {
  if (argc > 1) {
    make_mistake(argv[1]);
    return 0;
  }

  for_types<int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t>(
      [](auto type) { integers<decltype(type)>(); });
  for_types<uint8_t, int16_t>([](auto type) { integer_vectors<decltype(type)>(); });
  for_types<sycl::half, float, double>([](auto type) {
    math<decltype(type)>();
    float_vectors<decltype(type)>();
#ifdef PRECISE
    extremes<decltype(type)>();
#endif
  });
  native_math();
  conversions();

  for_types<int32_t, uint64_t, float, double>([](auto type) { atomics<decltype(type)>(); });
  for_types<int32_t, double>([](auto type) {
    group_algorithms<decltype(type)>();
    sub_group_algorithms<decltype(type)>();
  });
  reductions();
  for_types<int8_t, uint32_t>([](auto type) { local_memory<decltype(type)>(); });

  private_array<uint32_t, 16>();
  private_array<int8_t, 301>();
  private_array<double, 100>();
  calls();
  divergence();
  unaligned_access();
  device_globals();
  specialisation_constants();
  stream();
}
