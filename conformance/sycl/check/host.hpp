// The host's use of shared and host memory while commands are unfinished.
#pragma once
#include "planted.hpp"

#include <atomic>
#include <cstdio>
#include <unistd.h>

namespace host {

using planted::COUNT;

// So that the command has run by the time that the host looks.
inline void dawdle() {
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
}

inline int make_mistakes(sycl::queue& queue, bool correct) {
  int *shared = sycl::malloc_shared<int>(COUNT, queue), *pinned = sycl::malloc_host<int>(COUNT, queue),
      sum = 0;
  planted::Array device(queue);
  for (bool is_late : {false, true}) {
    auto produced = queue.parallel_for(COUNT, planted::Produce{shared});
    if (is_late)
      dawdle();
    if (correct)
      produced.wait();
    sum += shared[7]; // line: early read
    queue.wait();
  }

  auto copied = queue.copy(device.data, pinned, COUNT); // line: download
  // A new allocation must not end the watch on its neighbours.
  void* neighbour = sycl::malloc_host(1, queue);
  if (correct)
    copied.wait();
  sum += pinned[COUNT - 1]; // line: early read of a copy
  queue.wait();

  auto consumed = queue.parallel_for(COUNT, planted::Consume<struct Input>{device.data, shared});
  sum += shared[0];
  if (correct)
    consumed.wait();
  shared[3] = sum; // line: early write
  queue.wait();
  for (void* memory : {(void*)shared, (void*)pinned, neighbour})
    sycl::free(memory, queue);
  return sum;
}

// Returns whether all went well.
inline bool share_correctly(sycl::queue& queue) {
  constexpr size_t HALF = 4096;
  int *halves = sycl::malloc_host<int>(2 * HALF, queue), *flag = sycl::malloc_host<int>(1, queue);
  // The system reads and writes one half while a kernel has the other.
  queue.parallel_for(HALF, planted::Produce{halves + HALF});
  std::FILE* file = std::tmpfile();
  bool is_right = std::fwrite(halves, sizeof(int), HALF / 2, file) == HALF / 2 && !std::fflush(file) &&
                  pread(fileno(file), halves + HALF / 2, HALF, 0) == HALF && !std::fclose(file);
  queue.wait();

  // A kernel tells the host that its result is ready.
  *flag = 0;
  queue.single_task<struct Publish>([=] {
    halves[0] = 42;
    sycl::atomic_ref<int, sycl::memory_order::acq_rel, sycl::memory_scope::system>(*flag).store(1);
  });
  while (!__atomic_load_n(flag, __ATOMIC_ACQUIRE))
    std::this_thread::yield();
  is_right &= halves[0] == 42;
  queue.wait();
  sycl::free(halves, queue);
  sycl::free(flag, queue);
  return is_right;
}

} // namespace host
