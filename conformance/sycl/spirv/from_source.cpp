// SYCL source that libsycl compiles at run time, into an object file that still needs linking. Prints 4.
#include <sycl/sycl.hpp>

namespace extension = sycl::ext::oneapi::experimental;

constexpr const char* SOURCE = R"(#include <sycl/sycl.hpp>
extern "C" SYCL_EXTERNAL SYCL_EXT_ONEAPI_FUNCTION_PROPERTY((sycl::ext::oneapi::experimental::single_task_kernel))
void square(int* cell) { *cell *= *cell; })";

int main() {
  sycl::queue queue{sycl::gpu_selector_v};
  int* cell = sycl::malloc_shared<int>(1, queue);
  *cell = 2;
  auto source = extension::create_kernel_bundle_from_source(queue.get_context(),
                                                            extension::source_language::sycl, SOURCE);
  const sycl::kernel square = extension::build(source).ext_oneapi_get_kernel("square");
  queue
      .submit([&](sycl::handler& group) {
        group.set_arg(0, cell);
        group.single_task(square);
      })
      .wait();
  std::printf("%d\n", *cell);
}
