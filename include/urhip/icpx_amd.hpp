// Cures the defects of icpx's AMD back end. `urhip flags` makes the compiler read it before each source.
//
// It changes nothing for the host or for other GPUs. It includes no header, so that a source's own feature
// macros still come first. oneAPI's headers are redirected by macros.
#pragma once
#if defined(__SYCL_DEVICE_ONLY__) && defined(__AMDGCN__)
#pragma clang system_header

// With -fno-sycl-rdc, icpx leaves this undefined, though its own <cmath> for AMD needs it.
#ifndef SYCL_EXTERNAL
#define SYCL_EXTERNAL __attribute__((sycl_device))
#endif

// ROCm's device library.
extern "C" {
__attribute__((sycl_device)) void __ockl_grid_sync();
__attribute__((sycl_device)) unsigned long __ockl_fprintf_stdout_begin();
__attribute__((sycl_device)) unsigned long __ockl_printf_append_string_n(unsigned long message,
                                                                         const char* text,
                                                                         unsigned long length,
                                                                         unsigned is_last);
__attribute__((sycl_device)) unsigned long
__ockl_printf_append_args(unsigned long message, unsigned count, unsigned long, unsigned long, unsigned long,
                          unsigned long, unsigned long, unsigned long, unsigned long, unsigned is_last);
}

// Barriers: icpx makes a work-group barrier of each, whatever its scope.

namespace urhip_icpx {

// SPIR-V's numbers.
enum Scope : unsigned { system_scope, device_scope, work_group_scope, sub_group_scope };

[[gnu::always_inline]] inline void fence(unsigned scope) {
  if (scope == system_scope)
    __scoped_atomic_thread_fence(__ATOMIC_SEQ_CST, __MEMORY_SCOPE_SYSTEM);
  else if (scope == device_scope)
    __scoped_atomic_thread_fence(__ATOMIC_SEQ_CST, __MEMORY_SCOPE_DEVICE);
  else if (scope == work_group_scope)
    __scoped_atomic_thread_fence(__ATOMIC_SEQ_CST, __MEMORY_SCOPE_WRKGRP);
  else
    __scoped_atomic_thread_fence(__ATOMIC_SEQ_CST, __MEMORY_SCOPE_WVFRNT);
}

} // namespace urhip_icpx

// A global template, because oneAPI 2025.2's headers declare the function that it replaces.
template <class Execution, class Memory, class Semantics>
[[gnu::always_inline]] inline void urhip_control_barrier(Execution execution, Memory memory, Semantics) {
  using namespace urhip_icpx;
  fence(memory);
  if (unsigned(execution) <= device_scope)
    __ockl_grid_sync();
  else if (unsigned(execution) == work_group_scope)
    __builtin_amdgcn_s_barrier();
  else
    __builtin_amdgcn_wave_barrier();
  fence(memory);
}

#define __spirv_ControlBarrier urhip_control_barrier

// printf: icpx rejects the variadic call in its own header. The device library sends each argument to HIP,
// which formats them on the host.

namespace urhip_icpx {

struct Message {
  unsigned long handle;
  // What the arguments so far have left of the format.
  const char* format;
  bool is_within_conversion;
  unsigned pieces_left;

  // The letter that takes the next argument, such as `s` or `*`. It is zero at the end of the format.
  char next_conversion() {
    while (const char letter = *format) {
      ++format;
      if (letter == '%') {
        is_within_conversion = !is_within_conversion;
      } else if (is_within_conversion) {
        for (const char* known = "*aAcdeEfFgGinopsuxX"; *known; ++known) {
          if (letter == *known) {
            is_within_conversion = letter == '*';
            return letter;
          }
        }
      }
    }
    return 0;
  }

  void add_string(const char* text) {
    unsigned long length = 0;
    while (text && text[length++]) {
    }
    handle = __ockl_printf_append_string_n(handle, text, length, --pieces_left == 0);
  }

  void add_bits(unsigned long bits) {
    handle = __ockl_printf_append_args(handle, 1, bits, 0, 0, 0, 0, 0, 0, --pieces_left == 0);
  }

  template <class T>
  void add(T value) {
    const char conversion = next_conversion();
    if constexpr (__is_pointer(T) || __is_same(T, decltype(nullptr))) {
      if (conversion == 's')
        add_string((const char*)(unsigned long)value);
      else
        add_bits((unsigned long)value);
    } else if constexpr (__is_integral(T) || __is_enum(T)) {
      // HIP reads 64 bits, so `%x` must not see an int's sign in the upper half.
      const bool is_signed = conversion == 'd' || conversion == 'i' || conversion == '*';
      add_bits(sizeof(T) == 8 || is_signed ? (unsigned long)value : (unsigned)value);
    } else if constexpr (__is_convertible(T, double)) {
      add_bits(__builtin_bit_cast(unsigned long, double(value)));
    } else {
      static_assert(!sizeof(T),
                    "printf for AMD takes numbers, pointers and strings: print a vector by element");
    }
  }
};

template <class Character, class... Arguments>
int printf(const Character* format, Arguments... arguments) {
  const char* text = (const char*)(unsigned long)format;
  Message message{__ockl_fprintf_stdout_begin(), text, false, 1 + sizeof...(arguments)};
  message.add_string(text);
  (message.add(arguments), ...);
  return 0;
}

} // namespace urhip_icpx

#define __builtin_printf ::urhip_icpx::printf

// joint_matrix: oneAPI's loads and stores transpose A, ignore some strides, and are right only in a
// work-group's first sub-group.
#ifdef __gfx90a__

namespace sycl {
inline namespace _V1 {
struct sub_group;

namespace ext::oneapi::experimental::matrix {
enum class use;
enum class layout;
template <class Group, class T, use Use, __SIZE_TYPE__ Rows, __SIZE_TYPE__ Columns, layout Layout>
struct joint_matrix;

// oneAPI's copy leaves each element in its work-item, though A lies differently from the other matrices.
// `use{}` is `use::a`.
template <class T, class U, __SIZE_TYPE__ Rows, __SIZE_TYPE__ Columns, use From, use To, layout FromLayout,
          layout ToLayout, class = char[(From == use{}) != (To == use{})]>
void joint_matrix_copy(const sub_group&, joint_matrix<sub_group, T, From, Rows, Columns, FromLayout>&,
                       joint_matrix<sub_group, U, To, Rows, Columns, ToLayout>&) {
  static_assert(!sizeof(T), "for AMD, icpx transposes in this copy: store the matrix, and load it again");
}

template <class In, class Out>
constexpr bool urhip_accumulates_in = sizeof(In) == 1   ? __is_same(Out, int)
                                      : sizeof(In) == 2 ? __is_same(Out, float)
                                                        : __is_same(Out, double);

// For types that no instruction has, oneAPI's product does nothing, or misreads the bits.
// The uses are `a`, `b` and `accumulator`, and `layout(3)` is `dynamic`.
template <class A, class B, class C, class D, __SIZE_TYPE__ M, __SIZE_TYPE__ K, __SIZE_TYPE__ N,
          layout LayoutA, layout LayoutB, class = char[!__is_same(A, B) || !urhip_accumulates_in<A, C>]>
void joint_matrix_mad(const sub_group&, joint_matrix<sub_group, D, use(2), M, N, layout(3)>&,
                      const joint_matrix<sub_group, A, use(0), M, K, LayoutA>&,
                      const joint_matrix<sub_group, B, use(1), K, N, LayoutB>&,
                      const joint_matrix<sub_group, C, use(2), M, N, layout(3)>&) {
  static_assert(!sizeof(A), "for AMD, A and B need one type, and C must be int32_t for int8_t, "
                            "float for half and bfloat16, or double for double");
}
} // namespace ext::oneapi::experimental::matrix

namespace ext::oneapi::detail {

// Where a work-item's element of an accumulator lies in memory, by the layout of CDNA 2's matrix
// instructions.
template <auto Layout, class T, unsigned Count>
__SIZE_TYPE__ urhip_accumulator_offset(unsigned lane, unsigned element, __SIZE_TYPE__ stride) {
  constexpr unsigned side = Count == 4 ? 16 : 32;
  const unsigned column = lane % side, part = lane / side;
  const unsigned row = sizeof(T) == 8 ? 4 * element + part : element / 4 * 8 + 4 * part + element % 4;
  return Layout == decltype(Layout)::row_major ? row * stride + column : column * stride + row;
}

template <auto Layout, class Matrix, class Pointer, class Group>
void load_accumulator_layoutT(Matrix& matrix, Pointer from, __SIZE_TYPE__ stride, Group& group) {
  using Elements = decltype(matrix.wi_marray);
  for (unsigned element = 0; element < Elements::size(); ++element)
    matrix.wi_marray[element] =
        from[urhip_accumulator_offset<Layout, typename Elements::value_type, Elements::size()>(
            group.get_local_linear_id(), element, stride)];
}

template <class Group, auto Layout, class Matrix, class Pointer>
void store_layoutT(const Matrix& matrix, Pointer to, __SIZE_TYPE__ stride, Group& group) {
  using Elements = decltype(matrix.wi_marray);
  for (unsigned element = 0; element < Elements::size(); ++element)
    to[urhip_accumulator_offset<Layout, typename Elements::value_type, Elements::size()>(
        group.get_local_linear_id(), element, stride)] = matrix.wi_marray[element];
}

// A work-item holds consecutive elements of one row of A, or of one column of B.
template <class Group, class, class, __SIZE_TYPE__ Rows, __SIZE_TYPE__ Columns, auto Use, auto Layout, auto,
          class Matrix, class Pointer>
void load_multiplicand_hip(Matrix& matrix, Pointer from, __SIZE_TYPE__ stride, Group& group) {
  constexpr bool is_a = Use == decltype(Use)::a;
  constexpr bool is_contiguous = is_a == (Layout == decltype(Layout)::row_major);
  constexpr unsigned lines = is_a ? Rows : Columns, count = Rows * Columns / 64;
  const unsigned lane = group.get_local_linear_id(), line = lane % lines;
  for (unsigned element = 0; element < count; ++element) {
    const unsigned along = lane / lines * count + element;
    matrix.wi_marray[element] = from[is_contiguous ? line * stride + along : along * stride + line];
  }
}

} // namespace ext::oneapi::detail
} // namespace _V1
} // namespace sycl

// These rename oneAPI's definitions but not its calls, where `<` follows the name. So the calls reach ours.
#define load_accumulator_layoutT(...) replaced_load_accumulator(__VA_ARGS__)
#define store_layoutT(...) replaced_store(__VA_ARGS__)
#define load_multiplicand_hip(...) replaced_load_multiplicand(__VA_ARGS__)

#endif // __gfx90a__
#endif // device code for AMD
