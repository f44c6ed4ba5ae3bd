// Usage: slot_caller LOADER FUNCTION...
// Calls each function of the loader, which passes the call straight to its only adapter, and prints the
// result.
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char** argv) {
  void* loader = dlopen(argv[1], RTLD_NOW);
  if (!loader)
    return fprintf(stderr, "%s\n", dlerror()), 1;
  int (*start)(unsigned, void*) = dlsym(loader, "urLoaderInit");
  if (start(0, NULL))
    return fprintf(stderr, "urLoaderInit failed\n"), 1;
  for (int index = 2; index < argc; ++index) {
    // The loader clears some outputs itself, so every argument points to memory.
    void *output, *any = &output;
    int (*function)(void*, ...) = dlsym(loader, argv[index]);
    printf("call %s %d\n", argv[index], function(any, any, any, any, any, any, any, any, any, any));
  }
}
