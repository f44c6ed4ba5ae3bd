// Kernels whose counts can be worked out by hand. Each slow one has one problem, on the line that a comment
// marks.
#pragma once
#include "planted.hpp"

namespace slow {

constexpr int COUNT = 4096, GROUP = 256;
const sycl::nd_range<1> GROUPS(COUNT, GROUP);

inline int load(const int* from, int index) {
  return from[index]; // line: load
}

// Neighbouring work-items read elements that are STRIDE apart.
template <int STRIDE>
struct Gather {
  int *to, *from;
  void operator()(sycl::nd_item<1> item) const {
    int i = item.get_global_id(0);
    to[i] = load(from, i * STRIDE); // line: gather
  }
};

// The same in local memory, of which each work-group takes KIB kilobytes.
template <int STRIDE, int KIB>
struct Banks {
  int* to;
  planted::Local local;
  void operator()(sycl::nd_item<1> item) const {
    int own = item.get_local_id(0);
    local[own] = own;
    group_barrier(item.get_group());
    int value = local[own * STRIDE % GROUP]; // line: banks
    to[item.get_global_id(0)] = value;
  }
};

template <int STRIDE, int KIB>
void run_banks(sycl::queue& queue, int* to) {
  queue.submit([&](sycl::handler& group) {
    group.parallel_for(GROUPS, Banks<STRIDE, KIB>{to, planted::Local(KIB * 256, group)});
  });
}

// One work-item in eight works.
struct Branch {
  int *to, rounds;
  void operator()(sycl::nd_item<1> item) const {
    unsigned value = item.get_global_id(0);
    if (value % 8 == 0)
      for (int round = 0; round < rounds; ++round)
        value = value * value ^ value >> 3; // line: branch
    to[item.get_global_id(0)] = value;
  }
};

// The array is too long for registers. Each work-item writes it all, and reads one element.
struct PrivateArray {
  int *to, step;
  void operator()(sycl::nd_item<1> item) const {
    int i = item.get_global_id(0), cells[1000];
    for (int index = 0; index < 1000; ++index)
      cells[index] = index * step + i; // line: private
    to[i] = cells[i % 1000];
  }
};

inline void run_all(sycl::queue& queue) {
  planted::Array to(queue, COUNT), from(queue, 32 * COUNT);
  for (int round = 0; round < 3; ++round)
    queue.parallel_for(GROUPS, Gather<1>{to.data, from.data}).wait();
  queue.parallel_for(GROUPS, Gather<32>{to.data, from.data}).wait();
  for (auto run : {run_banks<1, 1>, run_banks<8, 1>, run_banks<1, 48>}) {
    run(queue, to.data);
    queue.wait();
  }
  queue.parallel_for(GROUPS, Branch{to.data, 100}).wait();
  queue.parallel_for(GROUPS, PrivateArray{to.data, 3}).wait();
}

} // namespace slow
