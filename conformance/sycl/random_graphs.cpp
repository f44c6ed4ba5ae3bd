// Usage: random_graphs SEED COUNT [lose-a-dependency]
// Submits random task graphs to queues of both kinds, with each dependency stated in one of the
// ways that SYCL offers, and compares the outcome with running the tasks one after another.
#include <sycl/sycl.hpp>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstring>
#include <random>
#include <vector>

constexpr int CELLS = 6, TASKS = 48;

// What each kernel read is kept, so that a later overwrite cannot hide a lost ordering.
struct State {
  uint32_t cells[CELLS];
  uint32_t seen[TASKS];
};

void mix(State& state, int task, int to, int from) {
  state.seen[task] = state.cells[from] + 7 * state.cells[to];
  state.cells[to] = 3 * state.seen[task] + task + 1;
}

class Graph {
public:
  Graph(std::vector<sycl::queue>& queues, std::mt19937& random) : queues(queues), random(random) {
    queues[0].memset(device, 0, sizeof(State)).wait();
  }

  ~Graph() {
    sycl::free(device, queues[0]);
    sycl::free(pinned, queues[0]);
  }

  bool gives_the_sequential_answer(bool lose_a_dependency) {
    // The second task needs the first, and nothing else orders them.
    add_kernel(queues[0], 0, 0, 1);
    if (lose_a_dependency)
      writer[0].clear();
    add_kernel(queues[1], 1, 2, 0);
    for (int task = 2; task < TASKS; ++task)
      add_any(task);
    for (auto& queue : queues)
      queue.wait();
    State actual;
    queues[0].copy(device, &actual, 1).wait();
    return std::memcmp(&actual, &expected, sizeof(State)) == 0;
  }

private:
  using Events = std::vector<sycl::event>;

  int pick(int count) { return random() % count; }

  void add_any(int task) {
    auto& queue = queues[pick(queues.size())];
    int to = pick(CELLS), from = (to + 1 + pick(CELLS - 1)) % CELLS;
    uint32_t* cells = device->cells;
    switch (pick(6)) {
    case 0:
      expected.cells[to] = expected.cells[from];
      return note(queue.copy(cells + from, cells + to, 1, order(queue, to, from)), to, from);
    case 1:
      expected.cells[to] = random();
      return note(queue.fill(cells + to, expected.cells[to], 1, order(queue, to, to)), to, to);
    case 2: {
      // By way of the host, which takes the copy engines.
      expected.cells[to] = expected.cells[from];
      auto down = queue.copy(cells + from, pinned + task, 1, order(queue, to, from));
      return note(queues[pick(queues.size())].copy(pinned + task, cells + to, 1, down), to, from);
    }
    default:
      return add_kernel(queue, task, to, from);
    }
  }

  void add_kernel(sycl::queue& queue, int task, int to, int from) {
    mix(expected, task, to, from);
    State* state = device;
    note(queue.single_task(order(queue, to, from), [=] { mix(*state, task, to, from); }), to, from);
  }

  // Orders the queue's next command after its hazards, and gives those that it must still list.
  Events order(sycl::queue& queue, int to, int from) {
    Events hazards = readers[to];
    for (int cell : {to, from})
      hazards.insert(hazards.end(), writer[cell].begin(), writer[cell].end());
    if (hazards.empty())
      return {};
    switch (pick(8)) {
    case 0:
    case 1:
      queue.ext_oneapi_submit_barrier(hazards);
      return {};
    case 2:
      queue.submit([&](sycl::handler& group) {
        group.depends_on(hazards);
        group.ext_oneapi_barrier();
      });
      return {};
    case 3: {
      auto& relay = queues[pick(queues.size())];
      return {relay.ext_oneapi_submit_barrier(hazards)};
    }
    case 4:
      hazards.erase(std::remove_if(hazards.begin(), hazards.end(), is_complete), hazards.end());
      return hazards;
    default:
      return hazards;
    }
  }

  static bool is_complete(const sycl::event& event) {
    return event.get_info<sycl::info::event::command_execution_status>() ==
           sycl::info::event_command_status::complete;
  }

  void note(sycl::event done, int to, int from) {
    readers[from].push_back(done);
    readers[to].clear();
    writer[to] = {done};
  }

  std::vector<sycl::queue>& queues;
  std::mt19937& random;
  State* device = sycl::malloc_device<State>(1, queues[0]);
  uint32_t* pinned = sycl::malloc_host<uint32_t>(TASKS, queues[0]);
  State expected{};
  std::array<Events, CELLS> writer, readers;
};

int main(int count, char** arguments) {
  if (count < 3)
    return 2;
  std::mt19937 random(std::stoul(arguments[1]));
  sycl::device gpu{sycl::gpu_selector_v};
  std::vector<sycl::queue> queues;
  // With few queues records are put off, and with many their streams share hardware queues.
  for (int i = 0, wanted = 2 + random() % 3; i < wanted; ++i) {
    queues.push_back(random() % 2 ? sycl::queue{gpu} : sycl::queue{gpu, sycl::property::queue::in_order{}});
  }
  int graphs = std::stoi(arguments[2]), wrong = 0;
  for (int i = 0; i < graphs; ++i)
    wrong += !Graph(queues, random).gives_the_sequential_answer(count > 3);
  std::printf("%d of %d graphs wrong\n", wrong, graphs);
  return wrong != 0;
}
