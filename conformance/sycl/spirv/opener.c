// Takes pairs of a library and a word for its function `tell`. Opens each, calls it, and closes it, as Python
// would not have libsycl in its own scope. Prints "stays" if a library is still loaded after that.
#include <dlfcn.h>
#include <stdio.h>

int main(int count, char** arguments) {
  for (int next = 1; next + 1 < count; next += 2) {
    void* library = dlopen(arguments[next], RTLD_NOW | RTLD_LOCAL);
    if (!library)
      return puts(dlerror()), 1;
    // libsycl does not survive being unloaded.
    dlopen("libsycl.so.8", RTLD_NOW | RTLD_NOLOAD | RTLD_NODELETE);
    ((void (*)(const char*))dlsym(library, "tell"))(arguments[next + 1]);
    dlclose(library);
    if (dlopen(arguments[next], RTLD_NOW | RTLD_NOLOAD))
      puts("stays");
  }
}
