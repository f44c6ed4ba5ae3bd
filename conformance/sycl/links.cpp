// Every kind of command, at size zero too, as the only link between a held-back producer and its consumer.
#include "scenarios.hpp"

#include <sycl/ext/oneapi/experimental/async_alloc/async_alloc.hpp>

#include <functional>
#include <thread>

namespace extension = sycl::ext::oneapi::experimental;
using HostFlag = sycl::atomic_ref<int, sycl::memory_order::relaxed, sycl::memory_scope::system>;
using Link = std::function<void(sycl::handler&)>;

struct Cells {
  int open, value, seen, bystanders;
};

struct Chain {
  sycl::queue& queue;
  Cells* cells = sycl::malloc_host<Cells>(1, queue);
  int *from = sycl::malloc_device<int>(16, queue), *to = sycl::malloc_device<int>(16, queue);
  int* shared = sycl::malloc_shared<int>(16, queue);
  sycl::queue urgent{
      queue.get_context(),
      queue.get_device(),
      {sycl::property::queue::in_order{}, sycl::ext::oneapi::property::queue::priority_high{}}};

  ~Chain() {
    for (void* memory : std::initializer_list<void*>{cells, from, to, shared})
      sycl::free(memory, queue);
  }

  void produce(sycl::handler& group) {
    group.single_task([cells = cells] {
      while (!HostFlag(cells->open).load()) {
#ifdef __AMDGCN__
        __builtin_amdgcn_s_sleep(127);
#endif
      }
      cells->value = 8;
    });
  }

  void consume(sycl::handler& group) {
    group.single_task([cells = cells] { cells->seen = cells->value; });
  }

  void stand_by() {
    urgent.single_task([cells = cells] { ++cells->bystanders; }).wait();
  }

  // The producer is let go only after the GPU has run other kernels that were submitted after the consumer.
  // A link that `blocks` keeps the consumer from being submitted, so those kernels then run beside it.
  void check(const std::string& name, bool blocks, const std::function<sycl::event()>& submit) {
    *cells = {};
    auto open = [&] {
      for (int round = 0; round < 20; ++round)
        stand_by();
      HostFlag(cells->open).store(1);
    };
    std::thread opener = blocks ? std::thread(open) : std::thread();
    try {
      sycl::event consumed = submit();
      blocks ? opener.join() : open();
      consumed.wait_and_throw();
    } catch (const sycl::exception& error) {
      HostFlag(cells->open).store(1);
      if (opener.joinable())
        opener.join();
      throw std::runtime_error(name + ": " + error.what());
    }
    if (cells->seen != 8)
      throw std::runtime_error(name + " dropped its dependency");
  }

  std::vector<std::pair<std::string, Link>> links(size_t count) {
    size_t bytes = count * sizeof(int);
    return {
        {"copy", [=](sycl::handler& group) { group.memcpy(to, from, bytes); }},
        {"memset", [=](sycl::handler& group) { group.memset(to, 1, bytes); }},
        {"fill", [=](sycl::handler& group) { group.fill(to, 0x01020304, count); }},
        {"prefetch", [=](sycl::handler& group) { group.prefetch(shared, bytes); }},
        {"advice", [=](sycl::handler& group) { group.mem_advise(shared, bytes, 0); }},
        {"kernel",
         [=](sycl::handler& group) { group.parallel_for(count, [to = to](sycl::id<1> i) { to[i] = 1; }); }},
    };
  }

  void check_directly(sycl::queue& producer, const std::string& name, const Link& link) {
    check(name, name == "prefetch", [&] {
      sycl::event produced = producer.submit([&](sycl::handler& group) { produce(group); });
      sycl::event linked = queue.submit([&](sycl::handler& group) {
        group.depends_on(produced);
        link(group);
      });
      return queue.submit([&](sycl::handler& group) {
        group.depends_on(linked);
        consume(group);
      });
    });
  }
};

// A kernel's first use may load it, which waits for the GPU.
void warm_up(Chain& chain) {
  *chain.cells = {1, 0, 0, 0};
  chain.stand_by();
  chain.queue.submit([&](sycl::handler& group) { chain.produce(group); }).wait();
  chain.queue.submit([&](sycl::handler& group) { chain.consume(group); });
  for (auto& [name, link] : chain.links(16))
    chain.queue.submit(link).wait();
  chain.queue.wait();
}

void every_command_links_kernels_of_its_own_queue_and_of_another(sycl::queue& queue) {
  Chain chain{queue};
  warm_up(chain);
  sycl::queue other{queue.get_context(), queue.get_device()};
  for (sycl::queue* producer : {&queue, &other})
    for (size_t count : {16, 0}) {
      for (auto& [name, link] : chain.links(count))
        chain.check_directly(*producer, name, link);
      chain.check_directly(*producer, "2D copy", [&](sycl::handler& group) {
        group.ext_oneapi_memcpy2d(chain.to, 16, chain.from, 16, 16, count / 4);
      });
      chain.check_directly(*producer, "barrier", [](sycl::handler& group) { group.ext_oneapi_barrier(); });
      void* memory = nullptr;
      chain.check_directly(*producer, "allocation", [&](sycl::handler& group) {
        memory = extension::async_malloc(group, sycl::usm::alloc::device, count);
      });
      chain.check_directly(*producer, "free",
                           [&](sycl::handler& group) { extension::async_free(group, memory); });
    }
}

void every_command_links_kernels_in_a_graph(sycl::queue& queue) {
  using extension::property::node::depends_on;
  Chain chain{queue};
  warm_up(chain);
  for (size_t count : {16, 0})
    for (auto& [name, link] : chain.links(count)) {
      extension::command_graph graph{queue};
      auto produced = graph.add([&](sycl::handler& group) { chain.produce(group); });
      auto linked = graph.add(link, {depends_on(produced)});
      graph.add([&](sycl::handler& group) { chain.consume(group); }, {depends_on(linked)});
      auto executable = graph.finalize();
      chain.check(name, name == "prefetch", [&] { return queue.ext_oneapi_graph(executable); });
    }
}

int main(int, char** arguments) {
  return run_scenarios(arguments, {
                                      SCENARIO(every_command_links_kernels_of_its_own_queue_and_of_another),
                                      SCENARIO(every_command_links_kernels_in_a_graph),
                                  });
}
