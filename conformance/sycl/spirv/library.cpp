// A library whose kernel tells which of its images ran. NUMBER tells two builds of it apart.
#include <sycl/sycl.hpp>

#include <cstdio>
#include <string>

class Tell;

// Prints "spirv" or "amd" and the number. "bundle" launches from a kernel bundle, and adds how many images
// that has.
extern "C" void tell(const char* how) try {
  const bool on_cpu = std::string(how).rfind("cpu", 0) == 0,
             bundled = std::string(how).find("bundle") != std::string::npos;
  sycl::queue queue = on_cpu ? sycl::queue(sycl::cpu_selector_v) : sycl::queue(sycl::gpu_selector_v);
  int* seen = sycl::malloc_shared<int>(2, queue);
  std::string images;
  queue
      .submit([&](sycl::handler& group) {
        if (bundled) {
          const auto bundle = sycl::get_kernel_bundle<sycl::bundle_state::executable>(
              queue.get_context(), {queue.get_device()}, {sycl::get_kernel_id<Tell>()});
          images = " of " + std::to_string(std::distance(bundle.begin(), bundle.end()));
          group.use_kernel_bundle(bundle);
        }
        group.single_task<Tell>([=] {
#ifdef __SPIR__
          seen[0] = 1;
#else
          seen[0] = 0;
#endif
          seen[1] = NUMBER;
        });
      })
      .wait();
  std::printf("%s %d%s\n", seen[0] ? "spirv" : "amd", seen[1], images.c_str());
  sycl::free(seen, queue);
} catch (const sycl::exception& error) {
  std::printf("refused: %s\n", error.what());
}
