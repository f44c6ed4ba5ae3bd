// Barriers with wait lists, on which libsycl alone deadlocks or gives an event that is complete too early.
// Each case gives 7 if all is in order.
#pragma once

#include <atomic>
#include <cstdio>
#include <sycl/sycl.hpp>
#include <thread>

namespace barriers {

using Events = std::vector<sycl::event>;
using Barrier = sycl::event (*)(sycl::queue&, const Events&);

inline sycl::event of_queue(sycl::queue& queue, const Events& list) {
  return queue.ext_oneapi_submit_barrier(list);
}

inline sycl::event of_handler(sycl::queue& queue, const Events& list) {
  return queue.submit([&](sycl::handler& handler) { handler.ext_oneapi_barrier(list); });
}

struct Cases {
  sycl::queue &first, &second;
  Barrier barrier;
  // Zeroed host memory.
  int* cells;

  // With `lists_a_host_task`, libsycl submits the barrier from its only thread for host tasks.
  int after_host_tasks(bool lists_a_host_task) {
    std::atomic<bool> is_open{false};
    const auto host_task = [&](auto work) {
      return first.submit([&](sycl::handler& handler) { handler.host_task(work); });
    };
    const sycl::event gate = host_task([&] {
      while (!is_open)
        std::this_thread::yield();
    });
    const sycl::event copied = first.copy(cells, cells + 1, 1, host_task([this] { cells[0] = 7; }));
    barrier(second, {lists_a_host_task ? gate : sycl::event{}, copied});
    sycl::event last = second.copy(cells + 1, cells + 2, 1);
    is_open = true;
    last.wait();
    return cells[2];
  }

  int after_a_host_accessor() {
    sycl::buffer<int> buffer{1};
    sycl::event reached;
    {
      sycl::host_accessor value{buffer};
      const sycl::event copied = first.submit([&](sycl::handler& handler) {
        handler.copy(buffer.get_access<sycl::access_mode::read>(handler), cells);
      });
      reached = barrier(second, {copied});
      value[0] = 7;
    }
    reached.wait();
    return cells[0];
  }

  int after_its_own_queues_kernel() {
    // The atomics of 2025.2's headers do not link with this compiler's library for AMD.
    volatile int* flag = cells;
    const sycl::event held = second.single_task([flag, cells = cells] {
      while (*flag == 0) {
      }
      cells[1] = 7;
    });
    sycl::event reached = barrier(second, {held});
    const auto status = reached.get_info<sycl::info::event::command_execution_status>();
    *flag = 1;
    reached.wait();
    return status == sycl::info::event_command_status::complete ? 0 : cells[1];
  }

  int in_a_graph() {
    sycl::ext::oneapi::experimental::command_graph graph{second.get_context(), second.get_device()};
    graph.begin_recording(second);
    barrier(second, {second.copy(cells, cells + 1, 1)});
    second.copy(cells + 1, cells + 2, 1);
    graph.end_recording();
    cells[0] = 7;
    second.ext_oneapi_graph(graph.finalize()).wait();
    return cells[2];
  }
};

inline void print_all(const sycl::device& device) {
  sycl::queue first{device}, in_order{device, sycl::property::queue::in_order{}}, unordered{device};
  int* cells = sycl::malloc_host<int>(3, first);
  for (sycl::queue* second : {&in_order, &unordered})
    for (Barrier barrier : {of_queue, of_handler}) {
      Cases cases{first, *second, barrier, cells};
      const auto print = [&](int result) {
        std::printf("%d", result);
        std::fflush(stdout);
        first.wait();
        second->wait();
        std::fill_n(cells, 3, 0);
      };
      std::printf("barriers ");
      std::fill_n(cells, 3, 0);
      print(cases.after_its_own_queues_kernel());
      print(cases.in_a_graph());
      if (second->is_in_order()) {
        print(cases.after_host_tasks(false));
        print(cases.after_host_tasks(true));
        print(cases.after_a_host_accessor());
      }
      std::printf("\n");
    }
  sycl::free(cells, first);
}

} // namespace barriers
