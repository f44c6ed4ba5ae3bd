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
#include <dlfcn.h>

// An image's descriptor lost two words in 2026. The compiler's start-up code calls us in libsycl's place.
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

inline void call_libsycl(const char* function, Images* images) {
  reinterpret_cast<void (*)(Images*)>(dlsym(RTLD_NEXT, function))(images);
}

inline Images converted; // A program of one source file registers once.

} // namespace older_compiler

extern "C" void __sycl_register_lib(older_compiler::Images* old) {
  using namespace older_compiler;
  const auto* from = static_cast<const OldImage*>(old->images);
  auto* to = new NewImage[old->count];
  for (int image = 0; image < old->count; ++image) {
    to[image] = {from[image].head, from[image].tail};
    const std::uint16_t version = 3;
    std::memcpy(&to[image], &version, sizeof version);
  }
  converted = {old->version, old->count, to, old->host_entries};
  call_libsycl("__sycl_register_lib", &converted);
}

extern "C" void __sycl_unregister_lib(older_compiler::Images*) {
  older_compiler::call_libsycl("__sycl_unregister_lib", &older_compiler::converted);
}

#endif
