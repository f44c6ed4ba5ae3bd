// Usage: programs wrong | correct | overrun | all-but-overrun | shared-atomic | graphs SEED COUNT |
//                 host-wrong | host-correct | slow | spin | leak-and-exit | debugged
#include "graphs.hpp"
#include "host.hpp"
#include "planted.hpp"
#include "slow.hpp"

#include <cstdio>
#include <filesystem>

// The checks' log grows with each mistake that they find, even one that they have printed before.
std::uintmax_t log_size() {
  return std::filesystem::file_size(std::string(std::getenv("URHIP_VIRTUAL_SESSION")) + "/log.jsonl");
}

// Prints a line for each graph.
void run_graphs(sycl::queue& queue, int seed, int count) {
  std::mt19937 random(seed);
  sycl::device gpu = queue.get_device();
  sycl::property::queue::in_order in_order;
  std::vector<sycl::queue> queues{queue, sycl::queue(gpu), sycl::queue(gpu, in_order),
                                  sycl::queue(gpu, in_order)};
  for (int index = 0; index < count; ++index) {
    RandomGraph graph(queues, random);
    auto before = log_size();
    bool is_cut = index % 4 != 0, is_wrong = graph.run(is_cut);
    std::printf("%s %s\n",
                is_wrong ? "wrong"
                : is_cut ? "cut"
                         : "whole",
                log_size() > before ? "reported" : "clean");
  }
}

// For a debugger to read.
int* volatile device_cell;

int main(int, char** arguments) {
  sycl::queue queue{sycl::gpu_selector_v};
  std::string what = arguments[1];
  if (what == "graphs")
    run_graphs(queue, std::stoi(arguments[2]), std::stoi(arguments[3]));
  if (what == "wrong" || what == "correct" || what == "all-but-overrun")
    planted::run_all(queue, what == "correct");
  if (what == "wrong" || what == "correct" || what == "overrun")
    planted::overrun(queue, what == "correct");
  if (what == "shared-atomic")
    planted::count_in_shared_memory(queue);
  if (what == "host-wrong" || what == "host-correct")
    std::printf("%d\n", host::make_mistakes(queue, what == "host-correct"));
  if (what == "host-correct" && !host::share_correctly(queue))
    return 1;
  if (what == "slow")
    slow::run_all(queue);
  if (what == "spin")
    planted::spin(queue);
  if (what == "leak-and-exit") {
    planted::leak(queue, false);
    std::exit(5);
  }
  if (what == "debugged") {
    device_cell = sycl::malloc_device<int>(1, queue);
    queue.fill(device_cell, 271828, 1).wait();
    planted::overrun(queue, false);
  }
  std::puts("ended");
  return 3;
}
