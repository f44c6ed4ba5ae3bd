// Kernels that the tests and the benchmark launch through Unified Runtime directly. Only the
// device image is used: each function `name` is the kernel `__sycl_kernel_name` in it.
#include <sycl/sycl.hpp>

#include <cstdint>

namespace extension = sycl::ext::oneapi::experimental;
using sycl::ext::oneapi::this_work_item::get_nd_item;
using HostFlag = sycl::atomic_ref<uint32_t, sycl::memory_order::relaxed, sycl::memory_scope::system,
                                  sycl::access::address_space::global_space>;

#define KERNEL(dimensions)                                                                                   \
  extern "C" SYCL_EXT_ONEAPI_FUNCTION_PROPERTY((extension::nd_range_kernel<dimensions>)) void

KERNEL(1) idle() {}

// Announces itself in flags[1], waits until the host sets flags[0], and only then writes.
KERNEL(1) hold(uint32_t* flags, uint32_t* target, uint32_t value) {
  HostFlag(flags[1]).store(1);
  while (HostFlag(flags[0]).load() == 0) {
#ifdef __AMDGCN__
    __builtin_amdgcn_s_sleep(127);
#endif
  }
  *target = value;
}

// No atomics, and steps do not commute: a lost or swapped step changes the result.
KERNEL(1) multiply_add(uint32_t* cell, uint32_t factor, uint32_t term) {
  *cell = *cell * factor + term;
}

KERNEL(1) sum(uint32_t* result, const uint32_t* left, const uint32_t* right) {
  *result = *left + *right;
}

KERNEL(1) daxpy(double* y, const double* x, double a) {
  size_t i = get_nd_item<1>().get_global_id(0);
  y[i] += a * x[i];
}

struct Words {
  uint32_t at[16];
};

KERNEL(1) sum_words(uint32_t* result, Words words) {
  uint32_t total = 0;
  for (uint32_t word : words.at)
    total += word;
  *result = total;
}

// Writes each work-item's global id, a byte a dimension, at its position in the range.
KERNEL(3) global_ids(uint32_t* ids) {
  auto item = get_nd_item<3>();
  ids[item.get_global_linear_id()] =
      item.get_global_id(0) << 16 | item.get_global_id(1) << 8 | item.get_global_id(2);
}

// Reverses each work-group's elements on their way through two local arrays.
KERNEL(1)
reverse_groups(uint32_t* data, extension::work_group_memory<uint8_t[]> low,
               extension::work_group_memory<uint64_t[]> high) {
  auto item = get_nd_item<1>();
  size_t i = item.get_global_id(0), own = item.get_local_id(0);
  size_t opposite = item.get_local_range(0) - 1 - own;
  low[own] = data[i];
  high[own] = data[i] >> 8;
  sycl::group_barrier(item.get_group());
  data[i] = high[opposite] << 8 | low[opposite];
}
