// Runs each generated kernel on the device and on the host, and prints a line that says whether they agree.
// Usage: PROGRAM FIRST_SEED END_SEED
#pragma once
#include "item.hpp"

#include <cstdio>
#include <functional>
#include <map>
#include <random>

namespace generated {

struct Launch {
  Memory* memory;
  Counters* shared;
};

// One work-item's part in a launch on the host.
struct HostItem {
  Launch launch;
  unsigned id, size, group_id;
  Value* accessor;
};

struct AnyCase {
  unsigned group_size;

  virtual void submit(sycl::handler& handler, Launch launch, sycl::local_accessor<Value> local) const = 0;
  virtual void run_on_host(const HostItem& item) const = 0;
};

// By seed.
inline std::map<long, const AnyCase*> cases;

template <class Kernel>
struct Body {
  Launch launch;
  sycl::local_accessor<Value> local;
  typename Kernel::Argument argument;

  void run([[maybe_unused]] sycl::nd_item<Kernel::dimensions> position) const {
#ifdef __SYCL_DEVICE_ONLY__
    Item<Kernel::dimensions> item({position}, position.get_local_linear_id(),
                                  position.get_local_range().size(), position.get_group_linear_id(),
                                  launch.memory, launch.shared, &local[0]);
    if (position.get_global_linear_id() == 0)
      launch.memory->sub_group_size = position.get_sub_group().get_max_local_range()[0];
    Kernel::run(item, argument);
#endif
  }
};

template <class Kernel, int SubGroupSize = Kernel::sub_group_size>
struct Entry {
  Body<Kernel> body;
  [[sycl::reqd_sub_group_size(SubGroupSize)]] void operator()(sycl::nd_item<Kernel::dimensions> item) const {
    body.run(item);
  }
};

template <class Kernel>
struct Entry<Kernel, 0> {
  Body<Kernel> body;
  void operator()(sycl::nd_item<Kernel::dimensions> item) const { body.run(item); }
};

template <class Kernel>
struct Case : AnyCase {
  static constexpr int dimensions = Kernel::dimensions;
  sycl::range<dimensions> shape;
  typename Kernel::Argument argument;

  Case(long seed, sycl::range<dimensions> shape, const typename Kernel::Argument& argument)
      : shape(shape), argument(argument) {
    group_size = shape.size();
    cases[seed] = this;
  }

  void submit(sycl::handler& handler, Launch launch, sycl::local_accessor<Value> local) const override {
    sycl::range<dimensions> whole = shape;
    whole[0] *= groups;
    handler.parallel_for(sycl::nd_range(whole, shape), Entry<Kernel>{{launch, local, argument}});
  }

  void run_on_host([[maybe_unused]] const HostItem& host) const override {
#ifndef __SYCL_DEVICE_ONLY__
    const unsigned width =
        Kernel::sub_group_size ? Kernel::sub_group_size : host.launch.memory->sub_group_size;
    const unsigned first = host.id / width * width;
    const Position<dimensions> position{{0, host.id, host.size},
                                        {first, host.id - first, std::min(width, host.size - first)}};
    Item<dimensions> item(position, host.id, host.size, host.group_id, host.launch.memory, host.launch.shared,
                          host.accessor);
    Kernel::run(item, argument);
#endif
  }
};

#ifndef __SYCL_DEVICE_ONLY__

inline void run_group_on_host(const AnyCase& kernel, Launch launch, unsigned group_id) {
  static char stacks[max_group_size][1 << 18];
  static ucontext_t contexts[max_group_size];
  static Value accessor[max_group_size];
  static std::function<void(unsigned)> run_item;
  unsigned unfinished = kernel.group_size;
  run_item = [&](unsigned id) {
    kernel.run_on_host({launch, id, kernel.group_size, group_id, accessor});
    --unfinished;
  };
  for (unsigned id = 0; id < kernel.group_size; ++id) {
    getcontext(&contexts[id]);
    contexts[id].uc_stack = {stacks[id], 0, sizeof stacks[id]};
    contexts[id].uc_link = &scheduler;
    makecontext(&contexts[id], reinterpret_cast<void (*)()>(+[](unsigned id) { run_item(id); }), 1, id);
  }
  // All pass the same barriers, so all end in the same round.
  while (unfinished > 0)
    for (running = contexts; running < contexts + kernel.group_size; ++running)
      swapcontext(&scheduler, running);
}

// The first difference, or nothing.
inline std::string difference(const Memory& found, const Memory& expected, const Counters& found_shared,
                              const Counters& expected_shared) {
  for (unsigned step = 0; step < max_steps; ++step)
    for (unsigned item = 0; item < std::size(found.items); ++item)
      if (found.items[item].notes[step] != expected.items[item].notes[step])
        return "at note " + std::to_string(step) + " of work-item " + std::to_string(item);
  for (unsigned update = 0; update < Counters::updates; ++update) {
    bool agree = found.counters.cell(update) == expected.counters.cell(update) &&
                 found_shared.cell(update) == expected_shared.cell(update);
    for (unsigned item = 0; item < std::size(found.items); ++item)
      agree &= found.items[item].own.cell(update) == expected.items[item].own.cell(update);
    if (!agree)
      return "in the atomics' cells number " + std::to_string(update);
  }
  return "";
}

inline std::string compare(sycl::queue& queue, Launch on_device, long seed, const AnyCase& kernel) {
  static Memory expected, found;
  std::mt19937_64 random(seed);
  for (Memory::PerItem& item : expected.items)
    item = {{}, random()};
  for (unsigned update = 0; update < Counters::updates; ++update) {
    expected.counters.reset(update);
    for (Memory::PerItem& item : expected.items)
      item.own.reset(update);
  }
  Counters expected_shared = *on_device.shared = expected.counters;

  queue.memcpy(on_device.memory, &expected, sizeof expected);
  queue.submit([&](sycl::handler& handler) { kernel.submit(handler, on_device, {max_group_size, handler}); });
  queue.memcpy(&found, on_device.memory, sizeof found);
  queue.wait_and_throw();

  expected.sub_group_size = found.sub_group_size;
  if (found.sub_group_size == 0)
    return "since the kernel did not run";
  for (unsigned group = 0; group < groups; ++group)
    run_group_on_host(kernel, {&expected, &expected_shared}, group);
  return difference(found, expected, *on_device.shared, expected_shared);
}

#endif

} // namespace generated

#ifndef __SYCL_DEVICE_ONLY__
int main(int, char** arguments) {
  using namespace generated;
  sycl::queue queue{sycl::property::queue::in_order{}};
  const Launch launch{sycl::aligned_alloc_device<Memory>(alignof(Memory), 1, queue),
                      sycl::malloc_shared<Counters>(1, queue)};
  for (long seed = std::stol(arguments[1]); seed < std::stol(arguments[2]); ++seed) {
    std::string verdict;
    try {
      const std::string where = compare(queue, launch, seed, *cases.at(seed));
      verdict = where.empty() ? "agrees" : "differs " + where;
    } catch (const sycl::exception& error) {
      verdict = std::string("throws ") + error.what();
    }
    std::printf("seed %ld %s\n", seed, verdict.c_str());
    std::fflush(stdout);
  }
  sycl::free(launch.memory, queue);
  sycl::free(launch.shared, queue);
}
#endif
