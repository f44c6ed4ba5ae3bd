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

#if defined(__GFX12__) && !defined(__OPTIMIZE__)
// Unoptimised, ROCm's own keeps its branch for older GPUs, whose instruction gfx12 lacks.
inline void hold_all_work_groups() {
  // HIP's record of a cooperative launch, whose address is the hidden argument at byte 88.
  struct Launch {
    unsigned others[8];
    // The low half counts the work-groups that have arrived, and the high half the barriers.
    unsigned arrivals;
    unsigned unused;
    unsigned work_groups;
  };
  __builtin_amdgcn_s_barrier();
  if (!__builtin_amdgcn_workitem_id_x() && !__builtin_amdgcn_workitem_id_y() &&
      !__builtin_amdgcn_workitem_id_z()) {
    Launch* launch = ((Launch* const*)(unsigned long)__builtin_amdgcn_implicitarg_ptr())[11];
    const unsigned before =
        __scoped_atomic_fetch_add(&launch->arrivals, 1, __ATOMIC_SEQ_CST, __MEMORY_SCOPE_DEVICE);
    if (before % 0x10000 + 1 == launch->work_groups)
      __scoped_atomic_fetch_add(&launch->arrivals, 0x10000 - launch->work_groups, __ATOMIC_SEQ_CST,
                                __MEMORY_SCOPE_DEVICE);
    while (__scoped_atomic_load_n(&launch->arrivals, __ATOMIC_SEQ_CST, __MEMORY_SCOPE_DEVICE) >> 16 ==
           before >> 16)
      __builtin_amdgcn_s_sleep(1);
  }
  __builtin_amdgcn_s_barrier();
}
#else
[[gnu::always_inline]] inline void hold_all_work_groups() {
  __ockl_grid_sync();
}
#endif

} // namespace urhip_icpx

// A global template, because oneAPI 2025.2's headers declare the function that it replaces.
template <class Execution, class Memory, class Semantics>
[[gnu::always_inline]] inline void urhip_control_barrier(Execution execution, Memory memory, Semantics) {
  using namespace urhip_icpx;
  fence(memory);
  if (unsigned(execution) <= device_scope)
    hold_all_work_groups();
  else if (unsigned(execution) == work_group_scope)
    __builtin_amdgcn_s_barrier();
  else
    __builtin_amdgcn_wave_barrier();
  fence(memory);
}

#define __spirv_ControlBarrier urhip_control_barrier

// Atomics: PCIe carries only an integer's add, swap and compare-and-swap. icpx uses the GPU's other atomic
// instructions too, and on host and shared memory those may do nothing. With -DURHIP_DEVICE_ATOMICS, the
// program promises that its atomics are all on device or local memory, and keeps them.
#if !defined(URHIP_DEVICE_ATOMICS) || !URHIP_DEVICE_ATOMICS

#define URHIP_INLINE [[gnu::always_inline, gnu::nodebug]] inline

namespace urhip_icpx {

enum class Update { add, subtract, bit_and, bit_or, bit_xor, min, max };

URHIP_INLINE int order_of(unsigned semantics) {
  return semantics & 16  ? __ATOMIC_SEQ_CST
         : semantics & 8 ? __ATOMIC_ACQ_REL
         : semantics & 4 ? __ATOMIC_RELEASE
         : semantics & 2 ? __ATOMIC_ACQUIRE
                         : __ATOMIC_RELAXED;
}

template <class T>
URHIP_INLINE bool has_every_instruction(T* pointer, [[maybe_unused]] unsigned scope) {
#if defined(__gfx942__) || defined(__gfx950__) || defined(__GFX12__)
  // These GPUs make up for the bus, within their own scope.
  if (scope != system_scope)
    return true;
#endif
  return __builtin_amdgcn_is_shared((const __attribute__((address_space(0))) void*)pointer);
}

template <Update Kind, class T>
URHIP_INLINE T updated(T old, T value) {
  if constexpr (Kind == Update::add)
    return old + value;
  else if constexpr (Kind == Update::bit_and)
    return old & value;
  else if constexpr (Kind == Update::bit_or)
    return old | value;
  else if constexpr (Kind == Update::bit_xor)
    return old ^ value;
  else if constexpr (Kind == Update::min)
    return __builtin_elementwise_min(old, value);
  else
    return __builtin_elementwise_max(old, value);
}

template <Update Kind, class T>
URHIP_INLINE T update_by_instruction(T* pointer, T value, int order, unsigned scope) {
  if constexpr (Kind == Update::add)
    return __scoped_atomic_fetch_add(pointer, value, order, scope);
  else if constexpr (Kind == Update::bit_and)
    return __scoped_atomic_fetch_and(pointer, value, order, scope);
  else if constexpr (Kind == Update::bit_or)
    return __scoped_atomic_fetch_or(pointer, value, order, scope);
  else if constexpr (Kind == Update::bit_xor)
    return __scoped_atomic_fetch_xor(pointer, value, order, scope);
  else if constexpr (Kind == Update::min)
    return __scoped_atomic_fetch_min(pointer, value, order, scope);
  else
    return __scoped_atomic_fetch_max(pointer, value, order, scope);
}

template <Update Kind, class T>
URHIP_INLINE T update_by_swapping(T* pointer, T value, int order, unsigned scope) {
  T old, next;
  __scoped_atomic_load(pointer, &old, __ATOMIC_RELAXED, __MEMORY_SCOPE_SYSTEM);
  do
    next = updated<Kind>(old, value);
  while (!__scoped_atomic_compare_exchange(pointer, &old, &next, true, order, __ATOMIC_RELAXED, scope));
  return old;
}

// The macros below give oneAPI's calls a last argument of this type. The same words in oneAPI's declarations
// declare a pointer to a function, so no call reaches those.
struct Redirected {};

// Drops an address space from a type.
template <class T>
T unqualified(T);

template <Update Kind, class T>
URHIP_INLINE T update(T* pointer, unsigned scope, unsigned semantics, T value) {
  if constexpr (Kind == Update::subtract) {
    return update<Update::add>(pointer, scope, semantics, T(-(unsigned long)value));
  } else if constexpr (Kind == Update::add && __is_integral(T)) {
    // The optimiser makes an `or` of adding a constant zero.
    if (__builtin_constant_p(value) && value == 0)
      asm("" : "+v"(value));
    return update_by_instruction<Kind>(pointer, value, order_of(semantics), scope);
  } else if (has_every_instruction(pointer, scope)) {
    return update_by_instruction<Kind>(pointer, value, order_of(semantics), scope);
  } else {
    return update_by_swapping<Kind>(pointer, value, order_of(semantics), scope);
  }
}

} // namespace urhip_icpx

#define URHIP_ATOMIC(kind)                                                                                   \
  template <class Cell, class T = decltype(urhip_icpx::unqualified(*(Cell*)nullptr))>                        \
  URHIP_INLINE T urhip_atomic_##kind(Cell* pointer, unsigned scope, unsigned semantics, decltype(T()) value, \
                                     urhip_icpx::Redirected) {                                               \
    return urhip_icpx::update<urhip_icpx::Update::kind>((T*)pointer, scope, semantics, value);               \
  }
URHIP_ATOMIC(add)
URHIP_ATOMIC(subtract)
URHIP_ATOMIC(bit_and)
URHIP_ATOMIC(bit_or)
URHIP_ATOMIC(bit_xor)
URHIP_ATOMIC(min)
URHIP_ATOMIC(max)
#undef URHIP_ATOMIC
#undef URHIP_INLINE

#define __spirv_AtomicIAdd(...) urhip_atomic_add(__VA_ARGS__, ::urhip_icpx::Redirected())
#define __spirv_AtomicFAddEXT(...) urhip_atomic_add(__VA_ARGS__, ::urhip_icpx::Redirected())
#define __spirv_AtomicISub(...) urhip_atomic_subtract(__VA_ARGS__, ::urhip_icpx::Redirected())
#define __spirv_AtomicAnd(...) urhip_atomic_bit_and(__VA_ARGS__, ::urhip_icpx::Redirected())
#define __spirv_AtomicOr(...) urhip_atomic_bit_or(__VA_ARGS__, ::urhip_icpx::Redirected())
#define __spirv_AtomicXor(...) urhip_atomic_bit_xor(__VA_ARGS__, ::urhip_icpx::Redirected())
#define __spirv_AtomicSMin(...) urhip_atomic_min(__VA_ARGS__, ::urhip_icpx::Redirected())
#define __spirv_AtomicUMin(...) urhip_atomic_min(__VA_ARGS__, ::urhip_icpx::Redirected())
#define __spirv_AtomicFMinEXT(...) urhip_atomic_min(__VA_ARGS__, ::urhip_icpx::Redirected())
#define __spirv_AtomicSMax(...) urhip_atomic_max(__VA_ARGS__, ::urhip_icpx::Redirected())
#define __spirv_AtomicUMax(...) urhip_atomic_max(__VA_ARGS__, ::urhip_icpx::Redirected())
#define __spirv_AtomicFMaxEXT(...) urhip_atomic_max(__VA_ARGS__, ::urhip_icpx::Redirected())

#endif // atomics

// Bindless images: to write to a 3D image, icpx passes three coordinates to a function of ROCm's that takes
// four, and nothing is written. It also converts bytes, and pixels of four integers, as if the image held
// floats.

namespace urhip_icpx {

template <class T, unsigned Count>
using Vector = T __attribute__((ext_vector_type(Count)));

template <class T>
struct Channels {
  using Element = T;
  static constexpr unsigned count = 1;
};

template <class T, unsigned Count>
struct Channels<Vector<T, Count>> {
  using Element = T;
  static constexpr unsigned count = Count;
};

template <class Color>
constexpr bool has_integers = __is_integral(typename Channels<Color>::Element);

template <class From, class Element = typename Channels<From>::Element>
Vector<Element, 4> padded(From from) {
  Vector<Element, 4> four = 0;
  if constexpr (Channels<From>::count == 1)
    four[0] = from;
  else
    for (unsigned channel = 0; channel < Channels<From>::count; ++channel)
      four[channel] = from[channel];
  return four;
}

// The GPU takes and gives four floats or four halves. For an image of integers, the floats' bits are those.

template <class Color>
auto texel_of(Color color) {
  if constexpr (has_integers<Color>)
    return __builtin_bit_cast(Vector<float, 4>, __builtin_convertvector(padded(color), Vector<int, 4>));
  else
    return padded(color);
}

template <class Color>
Color integers_of(Vector<float, 4> texel) {
  const auto four = __builtin_bit_cast(Vector<int, 4>, texel);
  Color color = typename Channels<Color>::Element(four[0]);
  if constexpr (Channels<Color>::count > 1)
    for (unsigned channel = 1; channel < Channels<Color>::count; ++channel)
      color[channel] = four[channel];
  return color;
}

using ImageDescriptor = const __attribute__((address_space(4))) unsigned*;

extern "C" {
__attribute__((sycl_device)) void __ockl_image_store_3D(ImageDescriptor, Vector<int, 4>, Vector<float, 4>);
__attribute__((sycl_device)) void __ockl_image_storeh_3D(ImageDescriptor, Vector<int, 4>,
                                                         Vector<_Float16, 4>);
}

} // namespace urhip_icpx

// oneAPI's declarations of these become declarations of ours. The handle of a bindless image is an integer.

template <class Image, class Position, class Color>
__attribute__((sycl_device)) void __spirv_ImageWrite(Image, Position, Color);

template <class Image, class Position, class Color>
__attribute__((sycl_device)) void urhip_image_write(Image image, Position position, Color color) {
  using namespace urhip_icpx;
  if constexpr (!__is_integral(Image))
    __spirv_ImageWrite(image, position, color);
  else if constexpr (Channels<Position>::count != 3)
    __spirv_ImageWrite(image, position, texel_of(color));
  else if constexpr (sizeof(texel_of(color)) == 8)
    __ockl_image_storeh_3D(ImageDescriptor(image), padded(position), texel_of(color));
  else
    __ockl_image_store_3D(ImageDescriptor(image), padded(position), texel_of(color));
}

template <class Image, class Position, class Color>
__attribute__((sycl_device)) void __spirv_ImageArrayWrite(Image, Position, int, Color);

template <class Image, class Position, class Color>
__attribute__((sycl_device)) void urhip_image_array_write(Image image, Position position, int layer,
                                                          Color color) {
  __spirv_ImageArrayWrite(image, position, layer, urhip_icpx::texel_of(color));
}

#define URHIP_READ(theirs, ours, parameters, ...)                                                            \
  template <class Color, class Image, class Position>                                                        \
  __attribute__((sycl_device)) Color theirs parameters;                                                      \
  template <class Color, class Image, class Position>                                                        \
  __attribute__((sycl_device)) Color ours parameters {                                                       \
    if constexpr (__is_integral(Image) && urhip_icpx::has_integers<Color>)                                   \
      return urhip_icpx::integers_of<Color>(                                                                 \
          theirs<urhip_icpx::Vector<float, 4>, Image, Position>(__VA_ARGS__));                               \
    else                                                                                                     \
      return theirs<Color, Image, Position>(__VA_ARGS__);                                                    \
  }
URHIP_READ(__spirv_ImageRead, urhip_image_read, (Image image, Position position), image, position)
URHIP_READ(__spirv_ImageFetch, urhip_image_fetch, (Image image, Position position), image, position)
URHIP_READ(__spirv_ImageArrayRead, urhip_image_array_read, (Image image, Position position, int layer), image,
           position, layer)
URHIP_READ(__spirv_ImageArrayFetch, urhip_image_array_fetch, (Image image, Position position, int layer),
           image, position, layer)
#undef URHIP_READ

#define __spirv_ImageWrite urhip_image_write
#define __spirv_ImageArrayWrite urhip_image_array_write
#define __spirv_ImageRead urhip_image_read
#define __spirv_ImageFetch urhip_image_fetch
#define __spirv_ImageArrayRead urhip_image_array_read
#define __spirv_ImageArrayFetch urhip_image_array_fetch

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
