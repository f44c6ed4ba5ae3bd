// Lets icpx 2025.3, the newest verified to target AMD, build programs for the libsycl of 2026.
#pragma once

#ifdef __SYCL_DEVICE_ONLY__

// The 2026 headers ask for a work-item's place by new names, which this compiler's device library for AMD
// lacks.
#ifndef __SPIR__
#define FORWARD(Name)                                                                                        \
  SYCL_EXTERNAL size_t __spirv_##Name##_x(), __spirv_##Name##_y(), __spirv_##Name##_z();                     \
  SYCL_EXTERNAL size_t __spirv_BuiltIn##Name(int axis) {                                                     \
    return axis == 0 ? __spirv_##Name##_x() : axis == 1 ? __spirv_##Name##_y() : __spirv_##Name##_z();       \
  }
FORWARD(GlobalInvocationId)
FORWARD(GlobalSize)
FORWARD(GlobalOffset)
FORWARD(NumWorkgroups)
FORWARD(WorkgroupSize)
FORWARD(WorkgroupId)
FORWARD(LocalInvocationId)
#undef FORWARD
#endif

#else

#include <array>
#include <cstdint>
#include <cstring>
#include <sys/mman.h>

// An image's descriptor lost two words in 2026. The linker's --wrap has the compiler's start-up code call us.
// The descriptors are converted where they lie, since the adapter changes them there.
namespace older_compiler {

struct OldImage {
  std::array<void*, 4> head;
  std::array<void*, 2> manifest;
  std::array<void*, 6> tail;
};

struct NewImage {
  std::array<void*, 4> head;
  std::array<void*, 6> tail;
};

struct Images {
  std::uint16_t version, count;
  void* images;
  std::array<void*, 2> host_entries;
};

} // namespace older_compiler

extern "C" void __real___sycl_register_lib(older_compiler::Images*);

extern "C" [[gnu::visibility("hidden")]] void __wrap___sycl_register_lib(older_compiler::Images* list) {
  using namespace older_compiler;
  auto* const start = static_cast<char*>(list->images);
  const std::size_t into_page = reinterpret_cast<std::uintptr_t>(start) % 4096;
  mprotect(start - into_page, into_page + list->count * sizeof(OldImage), PROT_READ | PROT_WRITE);
  for (int index = 0; index < list->count; ++index) {
    OldImage old;
    std::memcpy(&old, start + index * sizeof old, sizeof old);
    NewImage image{old.head, old.tail};
    const std::uint16_t version = 3;
    std::memcpy(&image, &version, sizeof version);
    std::memcpy(start + index * sizeof image, &image, sizeof image);
  }
  __real___sycl_register_lib(list);
}

#endif
