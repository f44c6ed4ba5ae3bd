// Runs kernels and prints their results, for comparison with another device's.
//
// A line holds, between tabs: the case's name, the type ("int", "f16", "f32" or "f64"), how many units in
// the last place a float may differ by, and each value's bits in hexadecimal.
#pragma once

#include <sycl/sycl.hpp>

#include <cstdint>
#include <cstdio>
#include <cstring>
#include <string>
#include <type_traits>
#include <vector>

inline sycl::queue& queue() {
  static sycl::queue queue{sycl::property::queue::in_order()};
  return queue;
}

// Well-mixed bits that every device computes alike.
inline uint64_t noise(uint64_t seed) {
  seed = (seed + 1) * 0x9e3779b97f4a7c15;
  seed = (seed ^ seed >> 30) * 0xbf58476d1ce4e5b9;
  return seed ^ seed >> 27;
}

template <class T>
std::string type_name() {
  const char* kind = !std::is_integral_v<T> ? "f" : std::is_signed_v<T> ? "i" : "u";
  return kind + std::to_string(8 * sizeof(T));
}

// Zeroed memory that the host and the device share.
template <class T>
class Shared {
public:
  explicit Shared(size_t size) : size_(size), data_(sycl::malloc_shared<T>(size, queue())) {
    std::fill_n(data_, size, T{});
  }
  Shared(const Shared&) = delete;
  ~Shared() { sycl::free(data_, queue()); }

  T* data() const { return data_; }

  void report(const std::string& name, unsigned ulps = 0) const { report(name, ulps, 0, size_); }

  void report(const std::string& name, unsigned ulps, size_t first, size_t count) const {
    queue().wait_and_throw();
    const std::string type = type_name<T>();
    std::printf("%s %s\t%s\t%u\t", name.c_str(), type.c_str(), std::is_integral_v<T> ? "int" : type.c_str(),
                ulps);
    for (size_t index = first; index < first + count; ++index) {
      unsigned long bits = 0;
      std::memcpy(&bits, data_ + index, sizeof(T));
      std::printf("%lx ", bits);
    }
    std::printf("\n");
  }

private:
  size_t size_;
  T* data_;
};

// Reports what `function` gives for each of `count` work-items.
template <class Function>
void each_item(const std::string& name, size_t count, Function function) {
  const Shared<decltype(function(size_t{}))> results(count);
  queue().parallel_for(sycl::nd_range<1>(count, 100), [=, out = results.data()](sycl::nd_item<1> item) {
    out[item.get_global_id(0)] = function(item.get_global_id(0));
  });
  results.report(name);
}

// One kernel that computes many cases. On the device it stores each case's value; on the host, where the
// same code runs once beforehand, it collects their names and bounds.
template <class T>
struct Recorder {
  T* next;
  size_t stride;

  void operator()(const char*, unsigned, T value) {
    *next = value;
    next += stride;
  }
};

template <class T, class Cases>
void each_case(size_t count, Cases cases) {
  std::vector<std::pair<std::string, unsigned>> names;
  auto collect = [&](const char* name, unsigned ulps, T) { names.emplace_back(name, ulps); };
  cases(size_t{0}, collect);
  const Shared<T> results(names.size() * count);
  queue().parallel_for(sycl::nd_range<1>(count, 100), [=, out = results.data()](sycl::nd_item<1> item) {
    Recorder<T> record{out + item.get_global_id(0), count};
    cases(item.get_global_id(0), record);
  });
  for (size_t index = 0; index < names.size(); ++index)
    results.report(names[index].first, names[index].second, index * count, count);
}

#define CASE(ulps, ...) record(#__VA_ARGS__, ulps, __VA_ARGS__)
