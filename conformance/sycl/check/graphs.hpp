// Random commands on queues of both kinds, with each dependency stated in one of the ways that SYCL offers.
#pragma once
#include <sycl/sycl.hpp>

#include <bitset>
#include <random>
#include <vector>

class RandomGraph {
public:
  RandomGraph(std::vector<sycl::queue>& queues, std::mt19937& random) : queues(queues), random(random) {
    queues[0].memset(cells, 0, CELLS * sizeof(int)).wait();
  }

  ~RandomGraph() {
    sycl::free(cells, queues[0]);
    sycl::free(pinned, queues[0]);
  }

  // Returns whether two commands that conflict were left in no order. Taking an edge out need not do that,
  // since a queue or another path may order them all the same.
  bool run(bool take_an_edge_out) {
    int careless = take_an_edge_out ? 1 + pick(COMMANDS - 1) : -1;
    // A host task's wait comes at no fixed time, and may order commands that are submitted after it.
    bool with_host_tasks = !take_an_edge_out && pick(2);
    for (int index = 0; index < COMMANDS; ++index)
      add(index == careless, with_host_tasks);
    for (auto& queue : queues)
      queue.wait();
    for (size_t later = 0; later < commands.size(); ++later)
      for (size_t earlier = 0; earlier < later; ++earlier)
        if (conflict(commands[earlier], commands[later]) && !commands[later].follows[earlier])
          return true;
    return false;
  }

private:
  static constexpr int CELLS = 6, COMMANDS = 16, NONE = -1;
  using Set = std::bitset<COMMANDS>;

  struct Command {
    int to, from;
    // Itself, and all that SYCL promises to run before it.
    Set follows;
    sycl::event event;
  };

  int pick(int count) { return random() % count; }

  static bool conflict(const Command& a, const Command& b) {
    return (a.to != NONE && (a.to == b.to || a.to == b.from)) || (b.to != NONE && b.to == a.from);
  }

  void add(bool is_careless, bool with_host_tasks) {
    int place = pick(queues.size()), kind = pick(5), to = pick(CELLS),
        from = (to + 1 + pick(CELLS - 1)) % CELLS;
    sycl::queue& queue = queues[place];
    Command command{kind == 0 ? NONE : to, kind == 1 ? NONE : from};

    // The conflicts that no other conflict implies.
    std::vector<sycl::event> events;
    Set needed, implied;
    for (int earlier = commands.size(); earlier-- > 0;) {
      if (!conflict(commands[earlier], command) || implied[earlier])
        continue;
      implied |= commands[earlier].follows;
      if (std::exchange(is_careless, false))
        continue;
      events.push_back(commands[earlier].event);
      needed |= commands[earlier].follows;
    }
    switch (events.empty() ? NONE : pick(8)) {
    case 0:
      sycl::event::wait(std::exchange(events, {}));
      seen_by_host |= needed;
      break;
    case 1:
    case 2:
      // No graph has both. libsycl 2025.3 may submit a barrier from its only thread for host tasks,
      // and then deadlocks if the barrier's list leads to a host task that has yet to run.
      if (with_host_tasks) {
        events = {queues[0].submit([&](sycl::handler& group) {
          group.depends_on(events);
          group.host_task([] {});
        })};
      } else {
        queue.ext_oneapi_submit_barrier(std::exchange(events, {}));
        behind_barrier[place] |= needed;
      }
    }
    command.follows = (needed | seen_by_host | behind_barrier[place]).set(commands.size());
    if (queue.is_in_order())
      behind_barrier[place] = command.follows;

    int *target = cells + to, *source = cells + from;
    if (kind == 0)
      command.event = queue.copy(source, pinned + commands.size(), 1, events);
    else if (kind == 1)
      command.event = queue.fill(target, 1, 1, events);
    else if (kind == 2)
      command.event = queue.copy(source, target, 1, events);
    else
      command.event = queue.single_task(events, [=] { *target = *source + 1; });
    commands.push_back(command);
  }

  std::vector<sycl::queue>& queues;
  std::mt19937& random;
  int* cells = sycl::malloc_device<int>(CELLS, queues[0]);
  int* pinned = sycl::malloc_host<int>(COMMANDS, queues[0]);
  std::vector<Command> commands;
  Set seen_by_host;
  // For each queue, what its next command follows without saying so.
  std::vector<Set> behind_barrier = std::vector<Set>(queues.size());
};
