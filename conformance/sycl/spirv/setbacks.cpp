// Launches a kernel for the first time during a shortage, and again after it. The argument names what is
// short.
#include <sycl/sycl.hpp>

#include <iostream>
#include <string>
#include <vector>

#include <sys/resource.h>
#include <sys/socket.h>

// It would lose its value if libsycl dropped its programs.
sycl::ext::oneapi::experimental::device_global<int, decltype(sycl::ext::oneapi::experimental::properties{
                                                        sycl::ext::oneapi::experimental::device_image_scope})>
    base;

class Reverse;

void reverse(sycl::queue& queue, int* cells) try {
  queue
      .submit([&](sycl::handler& group) {
        sycl::local_accessor<int> shared{4, group};
        const short step = 5;
        group.parallel_for<Reverse>(sycl::nd_range<1>{4, 4}, [=](sycl::nd_item<1> item) {
          const size_t id = item.get_local_id(0);
          shared[id] = base + step + id;
          sycl::group_barrier(item.get_group());
          cells[id] = shared[3 - id];
        });
      })
      .wait();
} catch (const sycl::exception& error) {
  std::cout << "failed: " << error.what() << '\n';
}

int main(int, char** arguments) {
  sycl::queue queue{sycl::gpu_selector_v};
  int* cells = sycl::malloc_host<int>(4, queue);
  queue.single_task([] { base = 40; }).wait();

  if (arguments[1] == std::string("descriptors")) {
    // This ends the compiler that was kept from the first kernel. Another needs new descriptors.
    for (int descriptor = 3; descriptor < 256; ++descriptor)
      shutdown(descriptor, SHUT_RDWR);
    rlimit normal;
    getrlimit(RLIMIT_NOFILE, &normal);
    const rlimit low{3, normal.rlim_max};
    setrlimit(RLIMIT_NOFILE, &low);
    reverse(queue, cells);
    setrlimit(RLIMIT_NOFILE, &normal);
  } else {
    std::vector<void*> blocks;
    for (size_t size = size_t{1} << 26; size >= 4096; size /= 2)
      while (void* block = sycl::malloc_device(size, queue))
        blocks.push_back(block);
    reverse(queue, cells);
    for (void* block : blocks)
      sycl::free(block, queue);
  }
  reverse(queue, cells);
  std::cout << "then " << cells[0] << ' ' << cells[1] << ' ' << cells[2] << ' ' << cells[3] << '\n';
}
