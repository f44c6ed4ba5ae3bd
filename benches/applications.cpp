// Usage: applications [--small] [PART OF A CASE'S NAME]
// Times the submission patterns of real applications through stock libsycl. The output has the form
// of adapter/bench.rs's. The cases named `step-` have their twins in adapter/by_hand.rs.
#include <sycl/sycl.hpp>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <random>
#include <string>
#include <vector>

struct Options {
  int runs = 21;
  std::string only;
};

// Runs `work`, which takes `steps` steps, and prints the median time of a step. Gives the runs made.
template <typename Work>
int report(const Options& options, const std::string& name, int steps, Work work) {
  constexpr int WARM_UP = 2;
  if (name.find(options.only) == std::string::npos)
    return 0;
  std::vector<double> times;
  for (int run = 0; run < WARM_UP + options.runs; ++run) {
    auto start = std::chrono::steady_clock::now();
    work();
    std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
    if (run >= WARM_UP)
      times.push_back(time.count() / steps);
  }
  std::sort(times.begin(), times.end());
  std::printf("%s\tus\t%.4f\t\n", name.c_str(), times[times.size() / 2]);
  return WARM_UP + options.runs;
}

// The kernel of every case. It has no atomics, so a lost ordering loses counts.
sycl::event follow(sycl::queue& queue, int* cell, const int* left, const int* right,
                   const std::vector<sycl::event>& after = {}) {
  return queue.single_task(after, [=] { *cell = sycl::min(*left, *right) + 1; });
}

int read(sycl::queue& queue, const int* cell) {
  int value;
  queue.copy(cell, &value, 1).wait();
  return value;
}

// A step as GROMACS submits it: local and non-local work on two in-order queues, marked with empty
// barriers, joined with one-event barriers, and awaited by polling.
bool molecular_dynamics(const Options& options, const sycl::device& gpu) {
  constexpr int STEPS = 50;
  sycl::queue local{gpu, sycl::property::queue::in_order{}};
  sycl::queue remote{
      gpu, {sycl::property::queue::in_order{}, sycl::ext::oneapi::property::queue::priority_high{}}};
  int* positions = sycl::malloc_device<int>(3, local);
  int *near_forces = positions + 1, *far_forces = positions + 2;
  local.fill(positions, 0, 3).wait();
  int runs = report(options, "step-two-queues", STEPS, [&] {
    for (int step = 0; step < STEPS; ++step) {
      remote.ext_oneapi_submit_barrier({local.ext_oneapi_submit_barrier()});
      for (auto [queue, forces] : {std::pair{&remote, far_forces}, {&local, near_forces}}) {
        follow(*queue, forces, positions, positions);
        follow(*queue, forces, forces, forces);
        follow(*queue, forces, forces, forces);
      }
      local.ext_oneapi_submit_barrier({remote.ext_oneapi_submit_barrier()});
      follow(local, positions, near_forces, far_forces);
      auto done = local.ext_oneapi_submit_barrier();
      while (done.get_info<sycl::info::event::command_execution_status>() !=
             sycl::info::event_command_status::complete) {
      }
    }
  });
  bool right = read(local, positions) == runs * STEPS * 4;
  sycl::free(positions, local);
  return right;
}

// Layers of tasks on an out-of-order queue, each of which needs two of the layer before.
bool task_graph(const Options& options, const sycl::device& gpu) {
  constexpr int WIDTH = 8, LAYERS = 40;
  sycl::queue queue{gpu};
  int* cells = sycl::malloc_device<int>(WIDTH * (LAYERS + 1), queue);
  auto step = [&] {
    std::vector<sycl::event> earlier(WIDTH, queue.fill(cells, 0, WIDTH * (LAYERS + 1))), later(WIDTH);
    for (int* layer = cells; layer < cells + WIDTH * LAYERS; layer += WIDTH) {
      for (int i = 0; i < WIDTH; ++i) {
        int next = (i + 1) % WIDTH;
        later[i] = follow(queue, layer + WIDTH + i, layer + i, layer + next, {earlier[i], earlier[next]});
      }
      earlier.swap(later);
    }
    queue.wait();
  };
  const int rounds = options.runs / 2;
  int runs = report(options, "step-task-graph", rounds * WIDTH * LAYERS, [&] {
    for (int round = 0; round < rounds; ++round)
      step();
  });
  bool right = runs == 0 || read(queue, cells + WIDTH * LAYERS) == LAYERS;
  sycl::free(cells, queue);
  return right;
}

// One of several kernels that differ, each of which adds one to the cell.
template <int KERNEL>
void add_one(sycl::queue& queue, int* cell, int argument) {
  queue.single_task([=] { *cell += argument + KERNEL >= 0; });
}

// Short kernels between waits, as a solver submits them. These are the cases that batching is for.
bool solver(const Options& options, const sycl::device& gpu) {
  constexpr std::array KERNELS{add_one<0>, add_one<1>, add_one<2>, add_one<3>, add_one<4>,  add_one<5>,
                               add_one<6>, add_one<7>, add_one<8>, add_one<9>, add_one<10>, add_one<11>};
  sycl::queue queue{gpu, sycl::property::queue::in_order{}};
  int *cell = sycl::malloc_device<int>(1, queue), *copy = sycl::malloc_host<int>(1, queue);
  int launched = 0, round = 0;
  queue.fill(cell, 0, 1).wait();
  auto launch = [&](unsigned kernel, int argument) {
    KERNELS[kernel % KERNELS.size()](queue, cell, argument);
    ++launched;
  };
  auto repeat = [&](const std::string& name, int count, auto step, bool copies = false) {
    const int rounds = options.runs * 100 / count + 1;
    report(options, name, rounds * count, [&] {
      for (int last = round + rounds; round < last; ++round) {
        for (int i = 0; i < count; ++i)
          step(i);
        if (copies)
          queue.copy(cell, copy, 1);
        queue.wait();
      }
    });
  };
  std::minstd_rand random;
  repeat("sycl-repeat-200", 200, [&](int i) { launch(i, i); });
  repeat("sycl-repeat-300-tenth-new", 300, [&](int i) { launch(i, i % 10 ? i : round); });
  repeat("sycl-repeat-12-all-new", 12, [&](int i) { launch(i, round); }, true);
  repeat("sycl-random-order", 200, [&](int i) { launch(random(), i); });
  repeat("sycl-launch-and-wait", 1, [&](int i) { launch(i, i); });
  bool right = read(queue, cell) == launched;
  sycl::free(cell, queue);
  sycl::free(copy, queue);
  return right;
}

// Short steps that repeat, each of which ends with a few bytes on the host.
bool short_steps(const Options& options, const sycl::device& gpu) {
  constexpr int STEPS = 200, ITEMS = 1024;
  sycl::queue queue{gpu, sycl::property::queue::in_order{}};
  long *cell = sycl::malloc_device<long>(1, queue), *items = sycl::malloc_device<long>(ITEMS, queue);
  queue.fill(cell, 0L, 1);
  queue.fill(items, 0L, ITEMS).wait();
  bool right = true;
  long counted = 0;
  auto add = [&] { queue.single_task([=] { *cell += 1; }); };
  auto expect = [&](long expected) {
    long value = -1;
    queue.copy(cell, &value, 1).wait();
    right &= value == expected;
  };
  auto repeat = [&](const std::string& name, auto step) {
    counted = 0;
    report(options, name, STEPS, [&] {
      for (int i = 0; i < STEPS; ++i)
        step();
    });
  };
  repeat("step-read-back", [&] { add(), expect(++counted); });
  repeat("step-fill-three", [&] { queue.memset(cell, 0, sizeof *cell), add(), add(), add(), expect(3); });
  repeat("step-reduction", [&] {
    auto sum = sycl::reduction(cell, sycl::plus<long>(), sycl::property::reduction::initialize_to_identity{});
    queue.parallel_for(ITEMS, [=](sycl::id<1> i) { items[i] += 1; });
    queue.parallel_for(sycl::range<1>(ITEMS), sum, [=](sycl::id<1> i, auto& total) { total += items[i]; });
    expect(++counted * ITEMS);
  });
  const int spins = options.runs * options.runs * 20;
  repeat("sycl-long-kernels", [&] {
    queue.memset(cell, 0, sizeof *cell);
    for (int kernel = 0; kernel < 3; ++kernel)
      queue.single_task([=] {
        unsigned long noise = *cell;
        for (int spin = 0; spin < spins; ++spin)
          noise = noise * noise + 3;
        *items = noise, *cell += 1;
      });
    expect(3);
  });
  sycl::buffer<long> buffer{1};
  sycl::host_accessor{buffer}[0] = 0;
  repeat("step-host-accessor", [&] {
    for (int kernel = 0; kernel < 4; ++kernel)
      queue.submit([&](sycl::handler& handler) {
        sycl::accessor total{buffer, handler};
        handler.single_task([=] { total[0] += 1; });
      });
    right &= sycl::host_accessor{buffer, sycl::read_only}[0] == 4 * ++counted;
  });
  sycl::free(cell, queue);
  sycl::free(items, queue);
  return right;
}

// Two in-order queues, each of which waits for the other's last kernel.
bool handing_over(const Options& options, const sycl::device& gpu) {
  constexpr int KERNELS = 400;
  const int rounds = options.runs / 2;
  sycl::queue queues[] = {sycl::queue{gpu, sycl::property::queue::in_order{}},
                          sycl::queue{gpu, sycl::property::queue::in_order{}}};
  int* cell = sycl::malloc_device<int>(1, queues[0]);
  sycl::event last = queues[0].fill(cell, 0, 1);
  int runs = report(options, "step-hand-over", rounds * KERNELS, [&] {
    for (int round = 0; round < rounds; ++round, last.wait())
      for (int kernel = 0; kernel < KERNELS; ++kernel)
        last = follow(queues[kernel % 2], cell, cell, cell, {last});
  });
  last.wait();
  bool right = read(queues[0], cell) == runs * rounds * KERNELS;
  sycl::free(cell, queues[0]);
  return right;
}

int main(int count, char** arguments) {
  Options options;
  for (std::string argument : std::vector(arguments + 1, arguments + count)) {
    if (argument == "--small") {
      options.runs = 3;
    } else {
      options.only = argument;
    }
  }
  sycl::device gpu{sycl::gpu_selector_v};
  for (auto cases : {short_steps, molecular_dynamics, handing_over, task_graph, solver}) {
    if (!cases(options, gpu)) {
      std::fputs("an ordering was lost\n", stderr);
      return 1;
    }
  }
}
