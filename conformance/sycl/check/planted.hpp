// Programs with one mistake each, unless they are told to be correct. A comment marks each line that a report
// must name.
#pragma once
#include <sycl/sycl.hpp>

#include <thread>
#include <vector>

namespace planted {

constexpr size_t GROUP = 256, COUNT = 2 * GROUP;
const sycl::nd_range<1> GROUPS(COUNT, GROUP);

template <class T>
using Atomic = sycl::atomic_ref<T, sycl::memory_order::relaxed, sycl::memory_scope::device>;
using Local = sycl::local_accessor<int>;

// Device memory that is freed once its queue is idle.
template <class T = int>
struct Array {
  Array(sycl::queue& queue, size_t count = COUNT, bool is_zeroed = true)
      : queue(queue), data(sycl::malloc_device<T>(count, queue)) { // line: allocation
    if (is_zeroed)
      queue.memset(data, 0, count * sizeof(T)).wait();
  }
  ~Array() {
    queue.wait();
    sycl::free(data, queue);
  }
  sycl::queue& queue;
  T* data;
};

// Runs a kernel that takes local memory of `size` integers.
template <class Name, class Body>
void with_local(sycl::queue& queue, size_t size, Body body) {
  Array out(queue);
  queue.submit([&, out = out.data](sycl::handler& group) {
    Local local(size, group);
    group.parallel_for<Name>(GROUPS, [=](sycl::nd_item<1> item) {
      out[item.get_global_id(0)] = body(item, int(item.get_local_id(0)), local);
    });
  });
}

struct Produce {
  int* to;
  void operator()(sycl::id<1> i) const { to[i] = i; } // line: produce
};

template <class Name>
struct Consume {
  int *to, *from;
  void operator()(sycl::id<1> i) const { to[i] = from[i]; } // line: consume
};

inline void missing_event(sycl::queue& queue, bool correct) {
  Array a(queue), b(queue);
  for (int round = 0; round < 3; ++round) {
    auto produced = queue.parallel_for(COUNT, Produce{a.data});
    queue.parallel_for(COUNT, correct ? produced : sycl::event{}, Consume<struct SameQueue>{b.data, a.data});
    queue.wait();
  }
}

inline void missing_wait_between_queues(sycl::queue& queue, bool correct) {
  Array a(queue), b(queue);
  sycl::queue other(queue.get_device(), sycl::property::queue::in_order{});
  other.parallel_for(COUNT, Consume<struct OtherQueue>{b.data, a.data});
  if (correct)
    other.wait();
  queue.fill(a.data + 7, 1, 1); // line: fill
  other.wait();
}

// Before the fill, libsycl asks whether its dependency has ended. Only the program's own query orders the
// last kernel.
inline void ended_but_never_seen(sycl::queue& queue, bool correct) {
  Array a(queue), b(queue), c(queue);
  sycl::queue other(queue.get_device(), sycl::property::queue::in_order{});
  auto produced = other.parallel_for(COUNT, Produce{a.data});
  other.memset(b.data, 0, sizeof(int));
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  while (correct && produced.get_info<sycl::info::event::command_execution_status>() !=
                        sycl::info::event_command_status::complete)
    ;
  queue.fill(b.data + 1, 1, 1, produced);
  queue.parallel_for(COUNT, Consume<struct NeverSeen>{c.data, a.data});
  other.wait();
}

inline void download_too_early(sycl::queue& queue, bool correct) {
  Array a(queue), b(queue);
  std::vector<int> host(COUNT);
  queue.parallel_for(COUNT, Consume<struct Downloaded>{b.data, a.data});
  if (correct)
    queue.ext_oneapi_submit_barrier();
  queue.copy(b.data, host.data(), COUNT).wait(); // line: download
}

inline void missing_edge_in_graph(sycl::queue& queue, bool correct) {
  Array a(queue), b(queue);
  sycl::ext::oneapi::experimental::command_graph graph(queue);
  auto first = graph.add([&](sycl::handler& group) { group.parallel_for(COUNT, Produce{a.data}); });
  auto second = graph.add(
      [&](sycl::handler& group) { group.parallel_for(COUNT, Consume<struct InGraph>{b.data, a.data}); });
  if (correct)
    graph.make_edge(first, second);
  auto executable = graph.finalize();
  for (int round = 0; round < 2; ++round)
    queue.ext_oneapi_graph(executable);
  queue.wait();
}

inline void counter_reset_too_late(sycl::queue& queue, bool correct) {
  Array counter(queue, 1);
  auto reset = queue.memset(counter.data, 0, sizeof(int)); // line: reset
  // The two kernels may run side by side.
  for (int round = 0; round < 2; ++round)
    queue.parallel_for<struct Count>(COUNT, correct ? reset : sycl::event{},
                                     [counter = counter.data](sycl::id<1>) { Atomic<int>(*counter) += 1; });
}

inline void missing_barrier(sycl::queue& queue, bool correct) {
  with_local<struct Reverse>(queue, GROUP, [=](sycl::nd_item<1> item, int own, const Local& local) {
    local[own] = 0;
    group_barrier(item.get_group());
    local[own] = own; // line: local write
    if (correct)
      group_barrier(item.get_group());
    return local[GROUP - 1 - own]; // line: local read
  });
}

inline void histogram_read_too_early(sycl::queue& queue, bool correct) {
  with_local<struct Histogram>(queue, GROUP, [=](sycl::nd_item<1> item, int own, const Local& local) {
    Atomic<int>(local[own]).store(0);
    group_barrier(item.get_group());
    Atomic<int>(local[own % 8]) += 1; // line: histogram update
    if (correct)
      group_barrier(item.get_group());
    return local[own]; // line: histogram read
  });
}

inline void work_groups_share_a_sum(sycl::queue& queue, bool correct) {
  Array<float> sum(queue, 1);
  queue.parallel_for<struct Sum>(GROUPS, [=, sum = sum.data](sycl::nd_item<1> item) {
    float part = reduce_over_group(item.get_group(), 1.0f, sycl::plus<>());
    if (item.get_local_id(0) == 0 && correct)
      Atomic<float>(*sum).fetch_add(part);
    else if (item.get_local_id(0) == 0)
      *sum += part; // line: sum
  });
}

inline void bytes_overlap(sycl::queue& queue, bool correct) {
  Array<char> bytes(queue);
  queue.parallel_for<struct Bytes>(GROUPS, [=, bytes = bytes.data](sycl::nd_item<1> item) {
    size_t wave = item.get_global_id(0) / 64;
    if (item.get_global_id(0) % 64 == 0)
      bytes[correct ? wave : wave / 2] = wave + 1; // line: bytes
    // All may store the same value.
    bytes[100] = 1;
  });
}

inline void message_without_a_flag(sycl::queue& queue, bool correct) {
  Array cells(queue);
  queue.parallel_for<struct Message>(GROUPS, [=, cells = cells.data](sycl::nd_item<1> item) {
    sycl::atomic_ref<int, sycl::memory_order::acq_rel, sycl::memory_scope::device> flag(cells[0]);
    if (item.get_global_id(0) == 0) {
      cells[1] = 42; // line: message write
      flag.store(1);
    } else if (item.get_global_id(0) == GROUP) {
      while (correct && !flag.load()) {
      }
      cells[2] = cells[1]; // line: message read
    }
  });
}

inline void one_of_many_readers(sycl::queue& queue, bool correct) {
  Array value(queue, 1), copies(queue);
  std::vector<sycl::event> readers;
  for (int reader = 0; reader < 40; ++reader)
    readers.push_back(queue.parallel_for(1, Consume<struct Reader>{copies.data + reader, value.data}));
  if (!correct)
    readers.pop_back();
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  queue.parallel_for(1, readers, Produce{value.data});
}

// Every wave has its first turn, and reads, before the first wave comes to write.
inline void write_after_long_work(sycl::queue& queue, bool correct) {
  Array value(queue, 1), out(queue);
  sycl::nd_range<1> one_group(GROUP, GROUP);
  queue.parallel_for<struct LongWork>(
      one_group, [=, value = value.data, out = out.data](sycl::nd_item<1> item) {
        unsigned own = item.get_local_id(0), sum = *value + own; // line: first read
        for (int round = 0; round < 10000 + correct; ++round)
          sum = (sum * 1664525 + round) ^ (sum >> 7);
        out[own] = sum;
        if (correct)
          group_barrier(item.get_group());
        if (own == 0)
          *value = sum; // line: last write
      });
}

inline void add_upper_half(volatile int* cells, int own, int half) {
  if (own < half)
    cells[own] = cells[own] + cells[own + half]; // line: volatile add
}

inline void volatile_in_place_of_a_barrier(sycl::queue& queue, bool correct) {
  with_local<struct TreeSum>(queue, GROUP, [=](sycl::nd_item<1> item, int own, const Local& local) {
    local[own] = own;
    group_barrier(item.get_group());
    for (int half = item.get_local_range(0) / 2; half > 0; half /= 2) {
      add_upper_half(&local[0], own, half); // line: volatile call
      if (correct)
        group_barrier(item.get_group());
    }
    return own == 0 ? local[0] : 0;
  });
}

// A work-group of 32 is one wave on every GPU.
inline void lanes_share_a_cell(sycl::queue& queue, bool correct) {
  Array cells(queue);
  sycl::nd_range<1> one_wave(32, 32);
  queue.parallel_for<struct LastWins>(one_wave, [=, cells = cells.data](sycl::nd_item<1> item) {
    int own = item.get_local_id(0);
    cells[correct ? own : own / 2] = own; // line: last wins
  });
  queue.parallel_for<struct LostUpdate>(one_wave, [=, cells = cells.data](sycl::nd_item<1>) {
    if (correct)
      Atomic<int>(cells[100]) += 1;
    else
      cells[100] += 1; // line: lost update
  });
}

// Each is ordered without a work-group barrier, and so never reported.
inline void lock_and_sub_group_exchange(sycl::queue& queue, bool) {
  Array cells(queue);
  queue.parallel_for<struct Locked>(GROUPS, [=, cells = cells.data](sycl::nd_item<1> item) {
    sycl::atomic_ref<int, sycl::memory_order::acq_rel, sycl::memory_scope::device> lock(cells[0]);
    if (item.get_local_id(0) % 64 == 0) {
      while (lock.exchange(1)) {
      }
      cells[1] += 1;
      lock.store(0);
    }
  });
  with_local<struct Exchange>(queue, GROUP, [=](sycl::nd_item<1> item, int own, const Local& local) {
    local[own] = own;
    group_barrier(item.get_sub_group());
    int neighbours = local[own ^ 1];
    group_barrier(item.get_sub_group());
    local[own ^ 2] = neighbours;
    group_barrier(item.get_sub_group());
    return local[own];
  });
}

inline void last_element_never_copied(sycl::queue& queue, bool correct) {
  Array a(queue, COUNT, false), b(queue, COUNT, false), c(queue, COUNT, false);
  std::vector<int> host(COUNT);
  queue.copy(host.data(), a.data, COUNT - !correct).wait();
  // The copies read what nothing wrote, and are no mistake.
  queue.copy(c.data, host.data(), COUNT).wait();
  queue.copy(a.data, b.data, COUNT).wait();
  queue.parallel_for(COUNT, Consume<struct Unwritten>{c.data, b.data});
}

inline void buffer_never_written(sycl::queue& queue, bool correct) {
  sycl::buffer<int> buffer(COUNT);
  if (correct)
    queue.submit([&](sycl::handler& group) { group.fill(sycl::accessor(buffer, group), 0); });
  queue.submit([&](sycl::handler& group) {
    sycl::accessor cells(buffer, group);
    group.parallel_for<struct Accumulate>(COUNT, [=](sycl::id<1> i) { cells[i] += 1; }); // line: accumulate
  });
  queue.wait();
}

inline void local_memory_half_written(sycl::queue& queue, bool correct) {
  with_local<struct Half>(queue, GROUP, [=](sycl::nd_item<1> item, int own, const Local& local) {
    if (correct || own < 200)
      local[own] = own;
    group_barrier(item.get_group());
    return local[own]; // line: unwritten
  });
}

template <class Name>
void barrier_for_some(sycl::queue& queue, int count) {
  with_local<Name>(queue, GROUP, [=](sycl::nd_item<1> item, int own, const Local& local) {
    local[own] = own;
    if (own < count)
      group_barrier(item.get_group()); // line: barrier
    return local[own];
  });
}

inline void read_past_local_memory(sycl::queue& queue, bool correct) {
  with_local<struct Neighbour>(queue, GROUP, [=](sycl::nd_item<1> item, int own, const Local& local) {
    local[own] = own;
    group_barrier(item.get_group());
    return local[correct ? (own + 1) % GROUP : own + 1]; // line: past local
  });
}

// Once by itself, and once in a graph.
inline void overrun_into_the_next_accessor(sycl::queue& queue, bool correct) {
  Array out(queue);
  auto launch = [&, out = out.data](sycl::handler& group) {
    Local first(GROUP, group), second(GROUP, group), third(GROUP, group);
    group.parallel_for<struct NextAccessor>(GROUPS, [=](sycl::nd_item<1> item) {
      int own = item.get_local_id(0);
      first[own] = second[own] = third[own] = own;
      group_barrier(item.get_group());
      second[own + !correct] = 0; // line: next accessor
      group_barrier(item.get_group());
      out[item.get_global_id(0)] = first[own] + second[own] + third[own];
    });
  };
  queue.submit(launch).wait();
  sycl::ext::oneapi::experimental::command_graph graph(queue);
  graph.add(launch);
  queue.ext_oneapi_graph(graph.finalize()).wait();
}

// It never ends.
inline void spin(sycl::queue& queue) {
  Array flag(queue, 1);
  queue.single_task<struct Spin>([flag = flag.data] {
    while (!Atomic<int>(*flag).load()) { // line: spin
    }
  });
}

inline void overrun(sycl::queue& queue, bool correct) {
  Array a(queue), b(queue, COUNT - !correct);
  queue.parallel_for(COUNT, Consume<struct Overrun>{b.data, a.data});
}

inline void leak(sycl::queue& queue, bool correct) {
  for (int round = 0; round < 2; ++round) {
    void* memory = sycl::malloc_shared(1234, queue); // line: leak
    if (correct)
      sycl::free(memory, queue);
  }
}

// This is a mistake only on a machine without PCIe atomics.
inline void count_in_shared_memory(sycl::queue& queue) {
  int* count = sycl::malloc_shared<int>(1, queue);
  *count = 0;
  queue.parallel_for<struct CountShared>(GROUP, [=](sycl::id<1>) {
    ++Atomic<int>(*count); // line: shared count
  });
  queue.wait();
  sycl::free(count, queue);
}

// All but the overrun, which stops the program unless bounds are checked.
inline void run_all(sycl::queue& queue, bool correct) {
  for (auto program : {missing_event,
                       missing_wait_between_queues,
                       ended_but_never_seen,
                       download_too_early,
                       missing_edge_in_graph,
                       counter_reset_too_late,
                       missing_barrier,
                       histogram_read_too_early,
                       work_groups_share_a_sum,
                       bytes_overlap,
                       message_without_a_flag,
                       last_element_never_copied,
                       buffer_never_written,
                       local_memory_half_written,
                       read_past_local_memory,
                       leak,
                       one_of_many_readers,
                       write_after_long_work,
                       volatile_in_place_of_a_barrier,
                       lanes_share_a_cell,
                       lock_and_sub_group_exchange,
                       overrun_into_the_next_accessor})
    program(queue, correct);
  barrier_for_some<struct SomeWaves>(queue, correct ? GROUP : 128);
  barrier_for_some<struct SomeLanes>(queue, correct ? GROUP : GROUP - 1);
}

} // namespace planted
