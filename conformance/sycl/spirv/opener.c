// Takes pairs of a library and words for its function `tell`. Opens each, calls it, and closes it. Like
// Python, it has no libsycl in its own scope. Prints "stays" if a library is still loaded after that.
//
// Some words are for this program: "deep" opens with RTLD_DEEPBIND, "keep" leaves the library open, and
// "plugin" opens it by one and the same path, that of PLUGIN.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef PROFILED
// As in a program that is built with -pg, which would leave a file behind.
void __gmon_start__(void) {}
#endif

int main(int count, char** arguments) {
  void* kept = NULL;
  for (int next = 1; next + 1 < count; next += 2) {
    const char *path = arguments[next], *how = arguments[next + 1];
    if (strstr(how, "plugin")) {
      unlink(getenv("PLUGIN"));
      if (symlink(path, getenv("PLUGIN")))
        return perror("symlink"), 1;
      path = getenv("PLUGIN");
    }
    void* library = dlopen(path, RTLD_NOW | (strstr(how, "deep") ? RTLD_DEEPBIND : 0));
    if (!library)
      return puts(dlerror()), 1;
    // libsycl does not survive being unloaded.
    dlopen("libsycl.so.8", RTLD_NOW | RTLD_NOLOAD | RTLD_NODELETE);
    dlopen("libsycl.so.9", RTLD_NOW | RTLD_NOLOAD | RTLD_NODELETE);
    ((void (*)(const char*, void**))dlsym(library, "tell"))(how, &kept);
    if (strstr(how, "keep"))
      continue;
    dlclose(library);
    if (dlopen(path, RTLD_NOW | RTLD_NOLOAD))
      puts("stays");
  }
}
