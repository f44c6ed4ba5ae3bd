// Operations that generated kernels call. Each is defined for all operands.
#pragma once
#include <sycl/sycl.hpp>

#include <cstdint>
#include <limits>

namespace generated {

template <class T, int Length>
using Vector = T __attribute__((ext_vector_type(Length)));

template <class T, int Length>
struct Array {
  T at[Length];
};

template <class T>
constexpr bool is_float = std::is_floating_point_v<T> || std::is_same_v<T, sycl::half>;

// All NaNs count as one.
template <class T>
uint64_t bits(T value) {
  using Bits =
      std::conditional_t<sizeof(T) == 2, uint16_t, std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>>;
  return value != value ? 1234 : __builtin_bit_cast(Bits, value);
}

template <class T>
T number(T value) {
  return value != value ? T(1) : value;
}

template <class T>
T product(T first, T second) {
  return first * second;
}

template <class T>
bool is_normal(T value) {
  return sycl::isnormal(value);
}

// On the host, sycl::half takes a denormal for a normal number, and cuts it short where it should round it.
#ifndef __SYCL_DEVICE_ONLY__
inline bool is_normal(sycl::half value) {
  return sycl::isnormal(value) && sycl::fabs(float(value)) >= 0x1p-14f;
}

inline sycl::half product(sycl::half first, sycl::half second) {
  return __builtin_bit_cast(sycl::half, _Float16(float(first) * float(second)));
}

template <int Length>
sycl::vec<sycl::half, Length> product(sycl::vec<sycl::half, Length> first,
                                      sycl::vec<sycl::half, Length> second) {
  for (int index = 0; index < Length; ++index)
    first[index] = product(sycl::half(first[index]), sycl::half(second[index]));
  return first;
}
#endif

template <class To, class From>
To truncated(From value) {
  const std::conditional_t<sizeof(From) == 8, double, float> wide = value;
  const bool fits = wide > std::numeric_limits<To>::min() && wide < std::numeric_limits<To>::max();
  return fits ? To(wide) : To(5);
}

template <class T>
bool divides(T dividend, T divisor) {
  return divisor != 0 &&
         (std::is_unsigned_v<T> || divisor != T(-1) || dividend != std::numeric_limits<T>::min());
}

template <class T>
T quotient(T dividend, T divisor) {
  return divides(dividend, divisor) ? dividend / divisor : dividend;
}

template <class T>
T modulus(T dividend, T divisor) {
  return divides(dividend, divisor) ? dividend % divisor : dividend;
}

#define CHECKED(operation)                                                                                   \
  template <class T>                                                                                         \
  T checked_##operation(T first, T second) {                                                                 \
    T result;                                                                                                \
    const bool overflows = __builtin_##operation##_overflow(first, second, &result);                         \
    return overflows ? T(~result) : result;                                                                  \
  }
CHECKED(add)
CHECKED(sub)
CHECKED(mul)
#undef CHECKED

// `mix` makes a hash depend on every bit of a value, but not on its padding.

inline void mix_bits(uint64_t& hash, uint64_t value) {
  hash = (hash ^ value) * 0x9e3779b97f4a7c15;
  hash ^= hash >> 29;
}

template <class T>
std::enable_if_t<std::is_integral_v<T> || is_float<T>> mix(uint64_t& hash, T value) {
  if constexpr (is_float<T>)
    mix_bits(hash, bits(value));
  else
    mix_bits(hash, value);
}

template <class Record>
auto mix(uint64_t& hash, const Record& record) -> decltype(record.mix_into(hash)) {
  record.mix_into(hash);
}

// Unrolled, these loops would take most of the time to compile.
#define MIX_EACH(elements)                                                                                   \
  _Pragma("nounroll") for (int index = 0; index < Length; ++index) mix(hash, T(elements[index]))

template <class T, int Length>
void mix(uint64_t& hash, const Vector<T, Length>& vector) {
  MIX_EACH(vector);
}

template <class T, int Length>
void mix(uint64_t& hash, const sycl::vec<T, Length>& vector) {
  MIX_EACH(vector);
}

template <class T, int Length>
void mix(uint64_t& hash, const Array<T, Length>& array) {
  MIX_EACH(array.at);
}

#undef MIX_EACH

} // namespace generated
