// Steps of launches that repeat, each of which ends in a wait that the caller chooses.
#include <sycl/sycl.hpp>

// `wait` is native code's wait for the whole GPU, or null for SYCL's own. Gives the number of steps
// whose results it did not cover.
extern "C" int run_steps(void (*wait)(), int flushes) {
  constexpr int STEPS = 24, LAUNCHES = 50;
  sycl::queue queue{sycl::property::queue::in_order{}};
  int *sum = sycl::malloc_host<int>(1, queue), stale = 0;
  *sum = 0;
  for (int step = 1; step <= STEPS; ++step) {
    for (int launch = 0; launch < LAUNCHES; ++launch)
      queue.single_task([=] { *sum += 1; });
    if (flushes)
      queue.ext_oneapi_prod();
    wait ? wait() : queue.wait();
    stale += *static_cast<volatile int*>(sum) != step * LAUNCHES;
    queue.wait();
  }
  sycl::free(sum, queue);
  return stale;
}
