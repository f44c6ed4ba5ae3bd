// Makes the spy a faulty HIP, when it is preloaded. FAULT says what goes wrong in the calls whose names start
// with FAULTY_CALLS.
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

typedef struct {
  uintptr_t words[22];
} Arguments;

static uintptr_t (*forward)(const Arguments*, void*);

static int is(const char* fault) {
  return strcmp(getenv("FAULT"), fault) == 0;
}

static uintptr_t hook(const char* name, const Arguments* given, void* real) {
  const char* start = getenv("FAULTY_CALLS");
  Arguments arguments = *given;
  if (strncmp(name, start, strlen(start)) != 0)
    return forward(given, real);
  if (is("do nothing"))
    return 0;
  if (is("crash")) {
    fprintf(stderr, "%s\n", getenv("LAST_WORDS"));
    abort();
  }
  while (is("hang"))
    pause();
  for (const clock_t end = clock() + CLOCKS_PER_SEC / 20; is("spin") && clock() < end;) {
  }
  // The second argument of a launch is the number of work-groups in x.
  if (is("lose a work-group") && (uint32_t)arguments.words[1] > 1)
    --arguments.words[1];
  return forward(&arguments, real);
}

__attribute__((constructor)) static void start(void) {
  void* spy = dlopen(getenv("SPY"), RTLD_NOW);
  *(void**)&forward = dlsym(spy, "spy_forward");
  *(void**)dlsym(spy, "spy_hook") = (void*)hook;
}
