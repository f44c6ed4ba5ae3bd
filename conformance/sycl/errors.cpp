// Launches one kernel, and gives the words of the exception if there is one. It is a library as well as a
// program, so that a test can fail HIP's calls in its process.
#include <sycl/sycl.hpp>

#include <iostream>
#include <string>

extern "C" const char* launch(bool from_bundle) {
  static std::string outcome;
  try {
    sycl::queue queue{sycl::gpu_selector_v};
    queue.submit([&](sycl::handler& handler) {
      if (from_bundle)
        handler.use_kernel_bundle(
            sycl::get_kernel_bundle<sycl::bundle_state::executable>(queue.get_context()));
      handler.single_task([] {});
    });
    queue.wait();
    outcome = "ran";
  } catch (const sycl::exception& error) {
    outcome = error.what();
  }
  return outcome.c_str();
}

int main(int count, char**) {
  std::cout << launch(count > 1) << '\n';
}
