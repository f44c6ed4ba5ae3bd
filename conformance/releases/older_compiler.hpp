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

// An image's descriptor lost two words in 2026. The linker's --wrap has the compiler's start-up code call us.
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

static Images converted; // A binary of one source file registers once.

} // namespace older_compiler

extern "C" void __real___sycl_register_lib(older_compiler::Images*);
extern "C" void __real___sycl_unregister_lib(older_compiler::Images*);

extern "C" [[gnu::visibility("hidden")]] void __wrap___sycl_register_lib(older_compiler::Images* old) {
  using namespace older_compiler;
  const auto* from = static_cast<const OldImage*>(old->images);
  auto* to = new NewImage[old->count];
  for (int image = 0; image < old->count; ++image) {
    to[image] = {from[image].head, from[image].tail};
    const std::uint16_t version = 3;
    std::memcpy(&to[image], &version, sizeof version);
  }
  converted = {old->version, old->count, to, old->host_entries};
  __real___sycl_register_lib(&converted);
}

extern "C" [[gnu::visibility("hidden")]] void __wrap___sycl_unregister_lib(older_compiler::Images*) {
  __real___sycl_unregister_lib(&older_compiler::converted);
}

#endif
