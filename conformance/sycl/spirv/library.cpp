// A library whose kernel tells which of its images ran. NUMBER tells two builds of it apart. Builds that are
// loaded together need a KERNEL each. With SCOPED, the number passes through a global of device_image_scope.
// With IMPORTER, it is doubled by a function of the library that is built with EXPORTER.
#include <sycl/sycl.hpp>

#include <cstdio>
#include <string>

#if __LIBSYCL_MAJOR_VERSION >= 9
#include "../../releases/older_compiler.hpp"
#endif

namespace extension = sycl::ext::oneapi::experimental;

SYCL_EXTERNAL int twice(int number);

#ifdef EXPORTER

int twice(int number) {
  return 2 * number;
}

#else

class KERNEL;

#ifdef SCOPED
extension::device_global<int, decltype(extension::properties{extension::device_image_scope})> scoped;
#endif

// What one library leaves for the next, so that the next has no need to make a queue or to allocate.
struct Kept {
  sycl::queue queue;
  int* seen = sycl::malloc_shared<int>(2, queue);
};

// Prints "spirv" or "amd" and the number. With "bundle" or "link" it launches from a kernel bundle, and adds
// how many of its images have the kernel.
extern "C" void tell(const char* how, Kept** kept) try {
  const auto says = [=](const char* word) { return std::string(how).find(word) != std::string::npos; };
  if (!says("old queue"))
    *kept = new Kept{says("cpu") ? sycl::queue(sycl::cpu_selector_v) : sycl::queue(sycl::gpu_selector_v)};
  sycl::queue& queue = (*kept)->queue;
  int* seen = (*kept)->seen;
#ifdef SCOPED
  const int number = NUMBER;
  queue.copy(&number, scoped).wait();
#endif
  std::string images;
  queue
      .submit([&](sycl::handler& group) {
        if (says("bundle") || says("link")) {
          using State = sycl::bundle_state;
          const sycl::kernel_id id = sycl::get_kernel_id<KERNEL>();
          const auto bundle = says("link") ? sycl::link(sycl::compile(sycl::get_kernel_bundle<State::input>(
                                                 queue.get_context(), {queue.get_device()}, {id})))
                                           : sycl::get_kernel_bundle<State::executable>(
                                                 queue.get_context(), {queue.get_device()}, {id});
          const auto has_kernel = [&](const auto& image) { return image.has_kernel(id); };
          images = " of " + std::to_string(std::count_if(bundle.begin(), bundle.end(), has_kernel));
          group.use_kernel_bundle(bundle);
        }
        group.single_task<KERNEL>([=] {
#ifdef __SPIR__
          seen[0] = 1;
#else
          seen[0] = 0;
#endif
#if defined(SCOPED)
          seen[1] = scoped.get();
#elif defined(IMPORTER)
          seen[1] = twice(NUMBER);
#else
          seen[1] = NUMBER;
#endif
        });
      })
      .wait();
  std::printf("%s %d%s\n", seen[0] ? "spirv" : "amd", seen[1], images.c_str());
} catch (const sycl::exception& error) {
  std::printf("refused: %s\n", error.what());
}

#endif
