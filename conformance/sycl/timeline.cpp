// Usage: timeline once|transfers|repeats|fault|abort|hang|forever
// Work whose timeline is known, and the ways in which a program can end without coming to its exit.
#include <sycl/sycl.hpp>

#include <cstdio>
#include <string>
#include <vector>

namespace solver {
class Add;
class Scale;
class Stray;
class Tile;
} // namespace solver

static void step(sycl::queue& queue, int* cells) {
  queue.single_task<solver::Add>([=] { cells[0] += 1; });
  queue.single_task<solver::Scale>([=] { cells[0] *= 3; });
}

static void transfers(sycl::queue& queue, int* cells) {
  std::vector<int> pageable(1000);
  int* shared = sycl::malloc_shared<int>(1000, queue);
  sycl::queue other{sycl::device::get_devices(sycl::info::device_type::gpu).at(1)};
  int* remote = sycl::malloc_device<int>(1000, other);
  queue.copy(pageable.data(), cells, 1000);
  queue.copy(pageable.data(), cells, 500);
  queue.copy(cells, cells + 500, 100);
  queue.copy(cells, remote, 50);
  queue.copy(cells, shared, 20);
  queue.fill(cells, 7, 300);
  queue.parallel_for<solver::Tile>(sycl::nd_range<2>({6, 32}, {2, 16}), [=](sycl::nd_item<2>) {});
  queue.parallel_for(64, [=](sycl::id<1> index) { cells[index] = 1; });
  queue.copy(cells, pageable.data(), 10).wait();
}

static void say_ready() {
  std::puts("ready");
  std::fflush(stdout);
}

int main(int count, char** arguments) {
  std::string scenario = count > 1 ? arguments[1] : "";
  sycl::queue queue{sycl::gpu_selector_v, sycl::property::queue::in_order{}};
  int* cells = sycl::malloc_device<int>(1000, queue);
  if (scenario == "transfers") {
    transfers(queue, cells);
    return 0;
  }
  for (int round = 0; round < (scenario == "repeats" ? 200 : 1); ++round) {
    for (int index = 0; index < 5; ++index)
      step(queue, cells);
    // These two end with no wait, so only the trace's own thread can learn what has finished.
    if (scenario != "fault" && scenario != "hang")
      queue.wait();
  }
  if (scenario == "abort")
    std::abort();
  if (scenario == "fault") {
    queue.single_task<solver::Stray>([=] { cells[1L << 40] = 1; });
    queue.wait();
  }
  if (scenario == "hang") {
    say_ready();
    std::getchar();
  }
  for (int round = 0; scenario == "forever"; ++round) {
    step(queue, cells);
    queue.wait();
    if (round == 100)
      say_ready();
  }
}
