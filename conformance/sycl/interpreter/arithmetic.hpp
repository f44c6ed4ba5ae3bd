// Integer and floating-point arithmetic, conversions, and the math library.
#pragma once

#include "report.hpp"

#include <cmath>
#include <limits>

// Numbers of every length, so that small values and both ends of the range occur.
template <class T>
T any_integer(uint64_t seed) {
  const uint64_t bits = noise(seed) >> (noise(~seed) % 64);
  return T(noise(seed + 7) & 1 ? bits : ~bits);
}

template <class T>
void integers() {
  each_case<T>(1000, [](size_t i, auto& record) {
    using Unsigned = std::make_unsigned_t<T>;
    const T a = any_integer<T>(3 * i), b = any_integer<T>(3 * i + 1), c = any_integer<T>(3 * i + 2);
    const T divisor = b == 0 || b == T(-1) ? 7 : b;
    const unsigned shift = Unsigned(c) % (8 * sizeof(T));
    CASE(0, T(uint64_t(a) * uint64_t(b) + uint64_t(c)));
    CASE(0, T(uint64_t(a) - uint64_t(b)));
    CASE(0, T(a / divisor));
    CASE(0, T(a % divisor));
    CASE(0, T(a / 10));
    CASE(0, T(a >> shift));
    CASE(0, T(uint64_t(a) << shift));
    CASE(0, T((a & b) | (~a & c)));
    CASE(0, T(~(a ^ b)));
    CASE(0, T((a < b) + 2 * (b <= c) + 4 * (a == c)));
    CASE(0, T(a >> 3 & 7));
    CASE(0, sycl::add_sat(a, b));
    CASE(0, sycl::sub_sat(a, b));
    CASE(0, sycl::hadd(a, b));
    CASE(0, sycl::rhadd(a, b));
    CASE(0, sycl::mul_hi(a, b));
    // The CPU device gets the wider ones wrong.
    if constexpr (sizeof(T) < 4)
      CASE(0, sycl::mad_sat(a, b, c));
    CASE(0, T(sycl::abs_diff(T(a >> 1), T(b >> 1))));
    CASE(0, sycl::clz(a));
    CASE(0, sycl::ctz(a));
    CASE(0, sycl::popcount(a));
    CASE(0, sycl::rotate(a, T(shift)));
    CASE(0, sycl::clamp(a, sycl::min(b, c), sycl::max(b, c)));
  });
}

// Short vectors become packed and sub-dword instructions.
template <class T>
void integer_vectors() {
  each_item("vector of " + type_name<T>(), 1000, [](size_t i) {
    using Vector = sycl::vec<T, 8 / sizeof(T)>;
    const auto a = sycl::bit_cast<Vector>(noise(2 * i)), b = sycl::bit_cast<Vector>(noise(2 * i + 1));
    return sycl::bit_cast<uint64_t>(Vector(sycl::max(a, b) ^ ((a & T(7)) * (b >> T(4 * sizeof(T))))));
  });
}

// A number of either sign whose magnitude is from two to the power of `low` up to that of `high`.
template <class T>
T any_float(uint64_t seed, int low, int high) {
  using Bits =
      std::conditional_t<sizeof(T) == 2, uint16_t, std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>>;
  constexpr int fraction = std::numeric_limits<T>::digits - 1,
                bias = std::numeric_limits<T>::max_exponent - 1;
  const uint64_t exponent = bias + low + noise(~seed) % (high - low);
  const Bits sign_and_fraction = Bits(1) << (8 * sizeof(T) - 1) | ((Bits(1) << fraction) - 1);
  return sycl::bit_cast<T>(Bits((noise(seed) & sign_and_fraction) | exponent << fraction));
}

// The bounds are those of OpenCL's full profile, which SYCL adopts.
template <class T>
void math() {
  each_case<T>(1000, [](size_t i, auto& record) {
    constexpr int range = std::numeric_limits<T>::max_exponent / 3;
    const T x = any_float<T>(5 * i, -4, 3), y = any_float<T>(5 * i + 1, -3, 1);
    const T wide = any_float<T>(5 * i + 2, -range, range), unit = any_float<T>(5 * i + 3, -8, 0);
    const T positive = sycl::fabs(wide), above_one = sycl::fabs(any_float<T>(5 * i + 4, 0, 3));
    CASE(0, x + wide);
    CASE(0, x * wide);
    CASE(3, x / wide);
    CASE(0, sycl::fma(x, y, unit));
    CASE(3, sycl::sqrt(positive));
    CASE(2, sycl::rsqrt(positive));
    CASE(2, sycl::cbrt(wide));
    CASE(4, sycl::hypot(x, wide));
    CASE(4, sycl::sin(x));
    CASE(4, sycl::cos(x));
    CASE(5, sycl::tan(unit));
#ifdef PRECISE
    // The default model lets the compiler rearrange the reduction of a large angle until nothing is left of
    // it.
    CASE(4, sycl::sin(wide));
    CASE(4, sycl::cos(wide));
    CASE(5, sycl::tan(wide));
#endif
    CASE(4, sycl::sinpi(x));
    CASE(4, sycl::cospi(x));
    CASE(6, sycl::tanpi(unit * T(0.25)));
    CASE(5, sycl::asinpi(unit));
    CASE(5, sycl::acospi(unit));
    CASE(5, sycl::atanpi(x));
    CASE(6, sycl::atan2pi(x, y));
    CASE(4, sycl::asin(unit));
    CASE(4, sycl::acos(unit));
    CASE(5, sycl::atan(wide));
    CASE(6, sycl::atan2(x, y));
    CASE(4, sycl::sinh(x));
    CASE(4, sycl::cosh(x));
    CASE(5, sycl::tanh(x));
    CASE(4, sycl::asinh(wide));
    CASE(4, sycl::acosh(above_one));
    CASE(5, sycl::atanh(unit));
    CASE(3, sycl::exp(x));
    CASE(3, sycl::exp2(x));
    CASE(3, sycl::exp10(y));
    CASE(3, sycl::expm1(x));
    CASE(3, sycl::log(positive));
    CASE(3, sycl::log2(positive));
    CASE(3, sycl::log10(positive));
    CASE(2, sycl::log1p(positive));
    CASE(16, sycl::pow(positive, y));
    CASE(16, sycl::powr(positive, y));
    CASE(16, sycl::pown(y, int(i % 7) - 3));
    CASE(16, sycl::rootn(positive, int(i % 5) + 1));
    CASE(16, sycl::lgamma(above_one + T(3)));
    CASE(16, sycl::erf(x));
    CASE(16, sycl::erfc(y));
    CASE(16, sycl::tgamma(above_one));
    CASE(0, sycl::fmod(wide, x));
    CASE(0, sycl::remainder(wide, x));
    CASE(0, sycl::floor(x));
    CASE(0, sycl::ceil(x));
    CASE(0, sycl::trunc(x));
    CASE(0, sycl::rint(x));
    CASE(0, sycl::round(x));
    CASE(0, sycl::fmin(x, y));
    CASE(0, sycl::fmax(x, y));
    CASE(0, sycl::fdim(x, y));
    CASE(0, sycl::clamp(x, T(0), T(1)));
    CASE(0, sycl::copysign(x, y));
    CASE(0, sycl::nextafter(x, y));
    CASE(0, sycl::ldexp(x, int(i % 9) - 4));
    CASE(0, sycl::logb(wide));
    CASE(0, sycl::maxmag(x, y));
    CASE(0, sycl::minmag(x, y));
    CASE(0, sycl::sign(x));
    CASE(0, sycl::step(x, y));
    CASE(2, sycl::degrees(x));
    CASE(2, sycl::radians(x));

    T second;
    int whole;
    const auto pointer = [](auto& variable) {
      return sycl::address_space_cast<sycl::access::address_space::private_space,
                                      sycl::access::decorated::no>(&variable);
    };
    CASE(0, sycl::frexp(wide, pointer(whole)));
    CASE(0, T(whole));
    CASE(0, sycl::modf(x, pointer(second)));
    CASE(0, second);
    CASE(0, sycl::fract(above_one, pointer(second)));
    CASE(0, sycl::remquo(x, y, pointer(whole)));
    CASE(0, T(whole % 8));
    CASE(4, sycl::sincos(y, pointer(second)));
    CASE(4, second);
  });
}

// These are the hardware's own instructions, with no bound but that of the half-precision functions.
inline void native_math() {
  each_case<float>(1000, [](size_t i, auto& record) {
    const float angle = sycl::fabs(any_float<float>(2 * i, -2, 0));
    const float x = sycl::fabs(any_float<float>(2 * i + 1, 1, 4));
    CASE(8192, sycl::native::sin(angle));
    CASE(8192, sycl::native::cos(angle));
    CASE(8192, sycl::native::exp(x));
    CASE(8192, sycl::native::log(x));
    CASE(8192, sycl::native::powr(x, angle));
    CASE(8192, sycl::native::recip(x));
    CASE(8192, sycl::native::rsqrt(x));
    CASE(8192, sycl::native::sqrt(x));
  });
}

template <class T>
void float_vectors() {
  each_case<T>(1000, [](size_t i, auto& record) {
    const auto any = [&](int k) { return any_float<T>(4 * i + k, -3, 3); };
    const sycl::vec<T, 2> a(any(0), any(1)), b(any(2), any(3)), swapped(b.y(), b.x());
    const sycl::vec<T, 2> product = a * swapped, difference = a - b, fused = sycl::fma(-a, b, swapped);
    CASE(0, product.x());
    CASE(0, product.y());
    CASE(0, difference.x());
    CASE(0, difference.y());
    CASE(0, fused.x());
    CASE(0, fused.y());
  });
}

inline void conversions() {
  each_case<uint64_t>(1000, [](size_t i, auto& record) {
    const auto whole = any_integer<int64_t>(i);
    const auto real = any_float<double>(i, -4, 62);
    const auto single = any_float<float>(i, -10, 14);
    CASE(0, sycl::bit_cast<uint32_t>(float(whole)));
    CASE(0, sycl::bit_cast<uint32_t>(float(uint64_t(whole))));
    CASE(0, sycl::bit_cast<uint32_t>(float(int32_t(whole))));
    CASE(0, sycl::bit_cast<uint32_t>(float(uint32_t(whole))));
    CASE(0, sycl::bit_cast<uint32_t>(float(uint8_t(whole >> 8))));
    CASE(0, sycl::bit_cast<uint32_t>(float(real)));
    CASE(0, sycl::bit_cast<uint64_t>(double(whole)));
    CASE(0, sycl::bit_cast<uint64_t>(double(uint64_t(whole))));
    CASE(0, sycl::bit_cast<uint64_t>(double(single)));
    CASE(0, sycl::bit_cast<uint16_t>(sycl::half(single)));
    CASE(0, sycl::bit_cast<uint32_t>(float(any_float<sycl::half>(i, -14, 15))));
    CASE(0, int64_t(real));
    CASE(0, uint64_t(sycl::fabs(real)));
    CASE(0, int64_t(single));
    CASE(0, int32_t(single));
    CASE(0, sycl::ilogb(real));
  });
}

// Denormals, infinities and NaNs, which only the precise model promises to keep.
template <class T>
void extremes() {
  each_case<T>(1000, [](size_t i, auto& record) {
    constexpr int limit = std::numeric_limits<T>::max_exponent;
    const auto extreme = [](uint64_t seed) {
      const T choices[] = {any_float<T>(seed, 1 - limit, 4 - limit),
                           any_float<T>(seed, limit - 3, limit),
                           any_float<T>(seed, 1 - limit, limit),
                           any_float<T>(seed, -2, 2),
                           T(0),
                           -std::numeric_limits<T>::infinity(),
                           std::numeric_limits<T>::quiet_NaN()};
      return choices[noise(seed + 1) % 11 % 7];
    };
    const T a = extreme(2 * i), b = extreme(2 * i + 1);
    CASE(0, a + b);
    CASE(0, a * b);
    CASE(3, a / b);
    CASE(3, sycl::sqrt(a));
    CASE(3, sycl::log(a));
    CASE(3, sycl::exp(a));
    CASE(4, sycl::sin(a));
    CASE(0, sycl::ldexp(a, int(i % 61) - 30));
    CASE(0, T(sycl::isnan(a) + 2 * sycl::isinf(a) + 4 * sycl::isnormal(a) + 8 * (a < b) + 16 * (a != b)));
  });
}
