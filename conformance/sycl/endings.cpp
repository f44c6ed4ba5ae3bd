// Usage: endings return|exit-in-thread|fork
// Ends the process in one of the ways that leave SYCL objects to the static destructors.
#include <sycl/sycl.hpp>

#include <cstdio>
#include <string>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

static int value = 0;
static sycl::queue queue{sycl::gpu_selector_v};
static sycl::buffer<int> buffer{&value, 1};

// Frees its memory only after main has returned.
static struct Scratch {
  int* cells = sycl::malloc_device<int>(1024, queue);
  ~Scratch() { sycl::free(cells, queue); }
} scratch;

static sycl::event increment() {
  return queue.submit([](sycl::handler& group) {
    sycl::accessor cell{buffer, group};
    group.single_task([=] { cell[0] += 1; });
  });
}

int main(int count, char** arguments) {
  std::string ending = count > 1 ? arguments[1] : "";
  increment();
  if (sycl::host_accessor{buffer}[0] != 1)
    return 1;
  if (ending == "fork") {
    // The child has no GPU, and still runs every destructor.
    if (fork() == 0)
      std::exit(7);
    int status = 0;
    wait(&status);
    increment();
    if (!WIFEXITED(status) || WEXITSTATUS(status) != 7 || sycl::host_accessor{buffer}[0] != 2)
      return 1;
  }
  // This work may still be running at the end.
  queue.fill(scratch.cells, 1, 1024);
  increment();
  std::puts("ending");
  if (ending == "exit-in-thread")
    std::thread([] { std::exit(0); }).join();
}
