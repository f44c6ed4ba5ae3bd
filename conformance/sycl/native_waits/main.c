// Usage: main WAIT [flush]
// Ends each of steps.cpp's steps with a call of HIP that waits for the whole GPU. It links HIP if it is
// built with LINKS, opens it at the first wait with OPENS, and with neither leaves the waits to SYCL.
#include <stddef.h>
#include <string.h>

int run_steps(void (*wait)(void), int flushes);

#if defined(LINKS)
int hipDeviceSynchronize(), hipMalloc(), hipFree(), hipHostMalloc(), hipHostFree();
#define HIP(name) name
#elif defined(OPENS)
#include <dlfcn.h>
#define HIP(name) ((int (*)())dlsym(dlopen(OPENS, RTLD_NOW), #name))
#endif

static const char* kind;

#ifdef HIP
static void wait(void) {
  void* memory = NULL;
  if (!strcmp(kind, "free")) {
    HIP(hipMalloc)(&memory, (size_t)64);
    HIP(hipFree)(memory);
  } else if (!strcmp(kind, "host-free")) {
    HIP(hipHostMalloc)(&memory, (size_t)64, 0);
    HIP(hipHostFree)(memory);
  } else {
    HIP(hipDeviceSynchronize)();
  }
}
#else
#define wait NULL
#endif

int main(int count, char** arguments) {
  kind = arguments[1];
  return run_steps(wait, count > 2);
}
