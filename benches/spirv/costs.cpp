// One wave of 64 work-items does one operation. Usage: costs OPERATION host|device
#include <sycl/sycl.hpp>

template <class T>
using Atomic = sycl::atomic_ref<T, sycl::memory_order::relaxed, sycl::memory_scope::device,
                                sycl::access::address_space::global_space>;

struct Cells {
  float x[64], y[64];
  int counts[64];
};

int main(int, char** arguments) {
  const std::string wanted = arguments[1], memory = arguments[2];
  sycl::queue queue{sycl::gpu_selector_v, sycl::property::queue::in_order{}};
  Cells first{};
  std::fill_n(first.y, 64, 3.0f);
  Cells* cells =
      sycl::malloc<Cells>(1, queue, memory == "host" ? sycl::usm::alloc::host : sycl::usm::alloc::device);
  queue.copy(&first, cells, 1);
  const auto run = [&](const char* name, auto operation) {
    if (name == wanted)
      queue.parallel_for(sycl::nd_range<1>(64, 64),
                         [=](sycl::nd_item<1> item) { operation(int(item.get_local_id(0))); });
  };
  run("quotient", [=](int own) { cells->x[own] /= cells->y[own]; });
  run("root", [=](int own) { cells->x[own] = sycl::sqrt(cells->y[own]); });
  run("own-max", [=](int own) { Atomic<int>(cells->counts[own]).fetch_max(own + 1); });
  run("shared-max", [=](int own) { Atomic<int>(cells->counts[0]).fetch_max(own + 1); });
  run("own-sum", [=](int own) { Atomic<float>(cells->x[own]) += cells->y[own]; });
  run("shared-sum", [=](int own) { Atomic<float>(cells->x[0]) += cells->y[own]; });
  queue.wait();
  sycl::free(cells, queue);
}
