// What a work-item of a generated kernel sees. On a device it is SYCL's. On the host, which gives the
// expected results, it is written out here, and each work-item is a coroutine.
#pragma once
#include "values.hpp"

#include <ucontext.h>

namespace generated {

constexpr unsigned groups = 2, max_group_size = 128, max_steps = 12, max_value_bytes = 128;

constexpr auto global_space = sycl::access::address_space::global_space,
               local_space = sycl::access::address_space::local_space,
               generic_space = sycl::access::address_space::generic_space;

// For each type, a cell for each kind of update. So the order of the updates does not matter.
struct Counters {
  static constexpr unsigned updates = 7;
  int32_t i32[updates];
  uint32_t u32[updates];
  int64_t i64[updates];
  uint64_t u64[updates];
  float f32[updates];
  double f64[updates];

  template <class T>
  T* of() {
    if constexpr (std::is_same_v<T, int32_t>)
      return i32;
    else if constexpr (std::is_same_v<T, uint32_t>)
      return u32;
    else if constexpr (std::is_same_v<T, int64_t>)
      return i64;
    else if constexpr (std::is_same_v<T, uint64_t>)
      return u64;
    else if constexpr (std::is_same_v<T, float>)
      return f32;
    else
      return f64;
  }

  void reset(unsigned update) {
    i32[update] = i64[update] = -0x5555;
    u32[update] = u64[update] = 0x5555555555555555;
    f32[update] = f64[update] = 3;
  }

  uint64_t cell(unsigned number) const {
    const unsigned update = number % updates;
    return i32[update] ^ uint64_t(u32[update]) << 32 ^ i64[update] * uint64_t(3) ^ u64[update] * 5 ^
           bits(f32[update]) << 7 ^ bits(f64[update]);
  }
};

struct alignas(max_value_bytes) Value {
  unsigned char bytes[max_value_bytes];
};

// The global memory of a launch.
struct Memory {
  struct PerItem {
    Value value;
    uint64_t input, notes[max_steps];
    Counters own;
  } items[groups * max_group_size];
  Counters counters;
  unsigned sub_group_size;
};

#ifdef __SYCL_DEVICE_ONLY__

template <class T, sycl::access::address_space Space>
using Atomic = sycl::atomic_ref<T, sycl::memory_order::relaxed, sycl::memory_scope::device, Space>;

template <class Group>
struct Peers {
  Group group;

  unsigned id() const { return group.get_local_linear_id(); }
  unsigned size() const { return group.get_local_linear_range(); }
  bool any(bool value) const { return sycl::any_of_group(group, value); }
  bool all(bool value) const { return sycl::all_of_group(group, value); }
  bool none(bool value) const { return sycl::none_of_group(group, value); }

  template <class T>
  T broadcast(T value, unsigned from) const {
    return sycl::group_broadcast(group, value, from % size());
  }
  template <class T>
  T select(T value, unsigned from) const {
    return sycl::select_from_group(group, value, from % size());
  }
  template <class T>
  T shift_left(T value, unsigned by) const {
    return within(id() + by % 8, sycl::shift_group_left(group, value, by % 8), value);
  }
  template <class T>
  T shift_right(T value, unsigned by) const {
    return within(id() - by % 8, sycl::shift_group_right(group, value, by % 8), value);
  }
  template <class T>
  T permute(T value, unsigned mask) const {
    return within(id() ^ mask % 8, sycl::permute_group_by_xor(group, value, mask % 8), value);
  }
  template <class T, class Operation>
  T reduce(T value, Operation operation) const {
    return sycl::reduce_over_group(group, value, operation);
  }
  template <class T, class Operation>
  T inclusive_scan(T value, Operation operation) const {
    return sycl::inclusive_scan_over_group(group, value, operation);
  }
  template <class T, class Operation>
  T exclusive_scan(T value, Operation operation) const {
    return sycl::exclusive_scan_over_group(group, value, operation);
  }

private:
  // What comes from outside the group is unspecified.
  template <class T>
  T within(unsigned from, T moved, T own) const {
    return from < size() ? moved : own;
  }
};

template <int Dimensions>
struct Position {
  sycl::nd_item<Dimensions> item;

  void barrier() const { sycl::group_barrier(item.get_group()); }
  Peers<sycl::group<Dimensions>> group() const { return {item.get_group()}; }
  Peers<sycl::sub_group> sub_group() const { return {item.get_sub_group()}; }

  template <class T, unsigned Length>
  T* static_array() const {
    return *sycl::ext::oneapi::group_local_memory_for_overwrite<T[Length]>(item.get_group());
  }
};

#else

template <class T, sycl::access::address_space>
struct Atomic {
  explicit Atomic(T& cell) : cell(cell) {}

  T load() const { return cell; }
  T exchange(T value, ...) const { return std::exchange(cell, value); }
  T fetch_add(T value, ...) const { return exchange(Wrapping(cell) + Wrapping(value)); }
  T fetch_sub(T value, ...) const { return exchange(Wrapping(cell) - Wrapping(value)); }
  T fetch_min(T value, ...) const { return exchange(std::min(cell, value)); }
  T fetch_max(T value, ...) const { return exchange(std::max(cell, value)); }
  T fetch_and(T value, ...) const { return exchange(cell & value); }
  T fetch_or(T value, ...) const { return exchange(cell | value); }
  T fetch_xor(T value, ...) const { return exchange(cell ^ value); }

  bool compare_exchange_strong(T& expected, T value) const {
    const bool is_equal = cell == expected;
    expected = exchange(is_equal ? value : cell);
    return is_equal;
  }

private:
  using Wrapping = std::conditional_t<is_float<T>, T, uint64_t>;
  T& cell;
};

// Lets the other work-items of the work-group run up to their next barrier.
inline ucontext_t scheduler, *running;
inline void yield() {
  swapcontext(running, &scheduler);
}

// The work-items from `first` on. The whole work-group reaches each of these operations together.
struct Peers {
  unsigned first, id, size;

  bool any(bool value) const { return reduce(value, std::logical_or<bool>()); }
  bool all(bool value) const { return reduce(value, std::logical_and<bool>()); }
  bool none(bool value) const { return !any(value); }

  template <class T>
  T broadcast(T value, unsigned from) const {
    return take(value, from % size);
  }
  template <class T>
  T select(T value, unsigned from) const {
    return take(value, from % size);
  }
  template <class T>
  T shift_left(T value, unsigned by) const {
    return take(value, id + by % 8);
  }
  template <class T>
  T shift_right(T value, unsigned by) const {
    return take(value, id - by % 8);
  }
  template <class T>
  T permute(T value, unsigned mask) const {
    return take(value, id ^ mask % 8);
  }
  template <class T, class Operation>
  T reduce(T value, Operation operation) const {
    return fold(value, 0, size, operation);
  }
  template <class T, class Operation>
  T inclusive_scan(T value, Operation operation) const {
    return fold(value, 0, id + 1, operation);
  }
  template <class T, class Operation>
  T exclusive_scan(T value, Operation operation) const {
    const T before = fold(value, 0, id, operation);
    return id == 0 ? sycl::known_identity_v<Operation, T> : before;
  }

private:
  template <class T>
  T take(T value, unsigned from) const {
    from = from < size ? from : id;
    return fold(value, from, from + 1, [](T only, T) { return only; });
  }

  template <class T, class Operation>
  T fold(T value, unsigned start, unsigned end, Operation operation) const {
    static T values[max_group_size];
    values[first + id] = value;
    yield();
    T result = values[first + start];
    for (unsigned index = start + 1; index < end; ++index)
      result = operation(result, values[first + index]);
    yield();
    return result;
  }
};

template <int Dimensions>
struct Position {
  Peers work_group, own_sub_group;

  void barrier() const { yield(); }
  Peers group() const { return work_group; }
  Peers sub_group() const { return own_sub_group; }

  template <class T, unsigned Length>
  T* static_array() const {
    static T array[Length];
    return array;
  }
};

#endif

// A compare-and-swap that succeeds or fails as told. Gives both of its results.
template <class Reference, class T>
Array<T, 2> swap_if(Reference cell, T value, bool succeeds) {
  T expected = succeeds ? cell.load() : T(cell.load() == T(0));
  const bool has_swapped = cell.compare_exchange_strong(expected, value);
  return {{expected, T(has_swapped)}};
}

template <int Dimensions>
struct Item : Position<Dimensions> {
  // In the work-group, counted along all dimensions.
  const unsigned id, size, group_id;
  Memory::PerItem& memory;
  Counters *own, *in_device_memory, *in_shared_memory;
  Value* accessor;

  Item(Position<Dimensions> position, unsigned id, unsigned size, unsigned group_id, Memory* memory,
       Counters* shared, Value* accessor)
      : Position<Dimensions>(position), id(id), size(size), group_id(group_id),
        memory(memory->items[group_id * size + id]), own(&this->memory.own),
        in_device_memory(&memory->counters), in_shared_memory(shared), accessor(accessor) {}

  uint64_t input() const { return memory.input; }
  void note(unsigned step, uint64_t hash) const { memory.notes[step] = hash; }

  template <class T>
  T& global() const {
    return *new (&memory.value) T;
  }
  template <class T>
  T* accessor_local() const {
    return reinterpret_cast<T*>(accessor);
  }
  template <class T>
  T* static_local() const {
    return this->template static_array<T, max_group_size>();
  }

  Counters* local_counters() const {
    Counters* counters = this->template static_array<Counters, 1>();
    if (id < Counters::updates)
      counters->reset(id);
    this->barrier();
    return counters;
  }
};

} // namespace generated
