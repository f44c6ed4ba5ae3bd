// A library that stands where HIP is expected, and passes each call to a hook on its way to the
// real one. The build supplies REAL_HIP, and functions.inc with a FUNCTION(name) for each export.
#include <cstdint>
#include <dlfcn.h>

// On x86-64 each integer or pointer argument takes one word, six in registers and the rest on the
// stack, where structs passed by value lie too. No HIP function needs more words than these.
struct Stack {
  uintptr_t words[16];
};
struct Arguments {
  uintptr_t registers[6];
  Stack stack;
};
using Function = uintptr_t (*)(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, Stack);
using Hook = uintptr_t (*)(const char* name, const Arguments* arguments, Function real);

extern "C" {
Hook spy_hook = nullptr;

uintptr_t spy_forward(const Arguments* arguments, Function real) {
  auto [a, b, c, d, e, f] = arguments->registers;
  return real(a, b, c, d, e, f, arguments->stack);
}
}

// The real HIP gets a scope of its own, so that its calls to itself do not come back here.
static Function find_real(const char* name) {
  static void* const library = dlopen(REAL_HIP, RTLD_NOW | RTLD_LOCAL);
  return reinterpret_cast<Function>(dlsym(library, name));
}

[[gnu::noinline]] static uintptr_t pass_on(const char* name, const Arguments& arguments, Function real) {
  return spy_hook ? spy_hook(name, &arguments, real) : spy_forward(&arguments, real);
}

#define FUNCTION(name)                                                                                       \
  extern "C" uintptr_t name(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, uintptr_t f,    \
                            Stack stack) {                                                                   \
    static const Function real = find_real(#name);                                                           \
    return pass_on(#name, {{a, b, c, d, e, f}, stack}, real);                                                \
  }
#include "functions.inc"
