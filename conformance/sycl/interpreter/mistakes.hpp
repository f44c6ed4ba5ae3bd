// Kernels that the virtual GPU must stop.
#pragma once

#include "report.hpp"

#include <cassert>

namespace mistakes {

template <class T>
struct Increment {
  T* cells;

  void operator()(sycl::nd_item<1> item) const { ++cells[item.get_global_id(0)]; }
};

struct Require {
  size_t forbidden;

  void operator()(sycl::nd_item<1> item) const { assert(item.get_global_id(0) != forbidden); }
};

} // namespace mistakes

inline void make_mistake(const std::string& name) {
  const sycl::nd_range<1> range(200, 100);
  if (name == "overrun") {
    queue().parallel_for(range, mistakes::Increment<int>{sycl::malloc_device<int>(199, queue())});
  } else if (name == "freed") {
    int* cells = sycl::malloc_device<int>(200, queue());
    sycl::free(cells, queue());
    // A cache would hand out the same address again.
    sycl::malloc_device<int>(200, queue());
    queue().parallel_for(range, mistakes::Increment<int>{cells});
  } else if (name == "assert") {
    queue().parallel_for(range, mistakes::Require{123});
  }
  queue().wait();
}
