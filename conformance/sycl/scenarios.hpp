// Runs the named checks of one program, and prints a line for each.
#pragma once
#include <sycl/sycl.hpp>

#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>

#define CHECK(condition)                                                                                     \
  if (!(condition))                                                                                          \
  throw std::runtime_error("line " + std::to_string(__LINE__) + ": " #condition)

struct Scenario {
  std::string name;
  void (*run)(sycl::queue&);
};
#define SCENARIO(function)                                                                                   \
  Scenario {                                                                                                 \
    #function, function                                                                                      \
  }

template <typename T>
std::vector<T> download(sycl::queue& queue, const T* from, size_t count) {
  std::vector<T> values(count);
  queue.copy(from, values.data(), count).wait();
  return values;
}

// Runs every scenario, or only the one that the first argument names.
inline int run_scenarios(char** arguments, std::initializer_list<Scenario> scenarios) {
  int failures = 0;
  for (const Scenario& scenario : scenarios) {
    if (arguments[1] && scenario.name != arguments[1])
      continue;
    try {
      sycl::queue queue{sycl::gpu_selector_v};
      scenario.run(queue);
      queue.wait_and_throw();
      std::cout << "passed " << scenario.name << std::endl;
    } catch (const std::exception& error) {
      std::cout << "FAILED " << scenario.name << ": " << error.what() << std::endl;
      ++failures;
    }
  }
  return failures != 0;
}
