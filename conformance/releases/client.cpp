// Queues, copies, a fill, barriers and kernels with each kind of argument, on the first HIP device.
// Then device globals, a kernel bundle and barriers, where the adapter relies on how libsycl works inside.
// It is built against each release's own headers. With --list it lists the devices and libraries, and stops.
#include <cstdio>
#include <link.h>
#include <numeric>
#include <sycl/sycl.hpp>

#if __LIBSYCL_MAJOR_VERSION >= 9
#include "older_compiler.hpp"
#endif

void list() {
  for (const sycl::device& device : sycl::device::get_devices()) {
    const bool hip = device.get_backend() == sycl::backend::ext_oneapi_hip;
    std::printf("device %s %s\n", hip ? "hip" : "other",
                device.get_info<sycl::info::device::version>().c_str());
  }
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t, void*) { return std::printf("library %s\n", library->dlpi_name), 0; },
      nullptr);
}

#ifndef NO_KERNELS
#include "barriers.hpp"

namespace experimental = sycl::ext::oneapi::experimental;

constexpr int count = 256, group = 64;

std::vector<int> compute(const sycl::device& device) {
  sycl::queue first(device, sycl::property::queue::in_order()), second(device);
  int* input = sycl::malloc_device<int>(count, first);
  int* extra = sycl::malloc_device<int>(count, first);
  std::vector<int> numbers(count), result(count);
  std::iota(numbers.begin(), numbers.end(), 0);

  first.copy(numbers.data(), input, count);
  first.fill(extra, 1000, count);
  const int factor = 3;
  const sycl::event scaled =
      first.parallel_for(sycl::range(count), [=](sycl::id<1> i) { input[i] *= factor; });
  second.ext_oneapi_submit_barrier({scaled});
  {
    sycl::buffer<int> output(result);
    second.submit([&](sycl::handler& handler) {
      sycl::accessor out(output, handler, sycl::write_only);
      sycl::local_accessor<int> mirror(group, handler);
      handler.parallel_for(sycl::nd_range<1>(count, group), [=](sycl::nd_item<1> item) {
        const size_t global = item.get_global_id(0), local = item.get_local_id(0);
        mirror[group - 1 - local] = input[global];
        sycl::group_barrier(item.get_group());
        out[global] = mirror[local] + extra[global];
      });
    });
    const experimental::properties low_power{
        experimental::event_mode{experimental::event_mode_enum::low_power}};
    experimental::submit_with_event(second, low_power, [](sycl::handler& h) {
      experimental::barrier(h);
    }).wait();
  }
  sycl::free(input, first);
  sycl::free(extra, first);
  return result;
}

experimental::device_global<int> counter;
experimental::device_global<int, decltype(experimental::properties{experimental::device_image_scope})> step;
class Count;

// Each context sets the counter up anew, while launches go on. That is when libsycl may release the wrong
// event.
int count_wrong_sums(const sycl::device& device) {
  int wrong = 0;
  for (int round = 1; round <= 10; ++round) {
    sycl::queue queue(sycl::context(device), device, sycl::property::queue::in_order());
    int* sum = sycl::malloc_host<int>(1, queue);
    queue.copy(&round, step).wait();
    for (int launch = 0; launch < 200; ++launch)
      queue.single_task<Count>([=] { *sum = counter.get() += step.get(); });
    queue.wait();
    wrong += *sum != 200 * round;
    sycl::free(sum, queue);
  }
  return wrong;
}

long count_images(const sycl::device& device) {
  const auto bundle = sycl::get_kernel_bundle<sycl::bundle_state::executable>(sycl::context(device),
                                                                              {sycl::get_kernel_id<Count>()});
  return std::distance(bundle.begin(), bundle.end());
}
#endif

int main(int argc, char** argv) {
  list();
  if (argc > 1 && argv[1] == std::string("--list"))
    return 0;
#ifndef NO_KERNELS
  const sycl::device device(
      [](const sycl::device& d) { return d.get_backend() == sycl::backend::ext_oneapi_hip ? 1 : -1; });
  std::printf("result");
  for (const int value : compute(device))
    std::printf(" %d", value);
  std::printf("\nglobals %d wrong\n", count_wrong_sums(device));
  std::printf("bundle of %ld\n", count_images(device));
  barriers::print_all(device);
#endif
}
