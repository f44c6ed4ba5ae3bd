// Times the same kernels on the virtual GPU and on oneAPI's OpenCL CPU device, which compiles them
// to native code. Prints for each kernel: its name, the unit, the virtual GPU's time and the CPU's.
#include <sycl/sycl.hpp>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

struct Measurement {
  double milliseconds;
  double checksum;
};

// The best of several runs, after one that pays for compilation and page faults.
template <class Launch>
double best_milliseconds(Launch launch) {
  launch().wait();
  std::chrono::duration<double, std::milli> best = std::chrono::hours(1);
  for (int run = 0; run < 7; ++run) {
    const auto start = std::chrono::steady_clock::now();
    launch().wait();
    best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - start);
  }
  return best.count();
}

template <class T>
class Array {
public:
  Array(sycl::queue& queue, size_t size, T value)
      : queue_(queue), size_(size), data_(sycl::malloc_device<T>(size, queue)) {
    queue.fill(data_, value, size).wait();
  }
  Array(const Array&) = delete;
  ~Array() { sycl::free(data_, queue_); }

  T* data() const { return data_; }

  double sum() const {
    std::vector<T> host(size_);
    queue_.copy(data_, host.data(), size_).wait();
    double total = 0;
    for (const T value : host)
      total += value;
    return total;
  }

private:
  sycl::queue& queue_;
  size_t size_;
  T* data_;
};

// Bound by memory, at BabelStream's default size.
Measurement triad(sycl::queue& queue) {
  constexpr size_t size = 1 << 25;
  const Array<double> sums(queue, size, 0.0), addends(queue, size, 0.2), factors(queue, size, 0.1);
  const double time = best_milliseconds([&] {
    return queue.parallel_for(size, [a = sums.data(), b = addends.data(), c = factors.data()](sycl::id<1> i) {
      a[i] = b[i] + 0.4 * c[i];
    });
  });
  return {time, sums.sum()};
}

// Bound by arithmetic: four independent chains of multiply-adds.
Measurement multiply_add(sycl::queue& queue) {
  constexpr size_t size = 1 << 18;
  const Array<float> results(queue, size, 0.0f);
  const double time = best_milliseconds([&] {
    return queue.parallel_for(size, [out = results.data()](sycl::id<1> i) {
      const float factor = 0.5f + float(i % 1024) / 4096;
      float a = 1, b = 2, c = 3, d = 4;
      for (int step = 0; step < 1024; ++step) {
        a = sycl::fma(a, factor, 0.1f);
        b = sycl::fma(b, factor, 0.2f);
        c = sycl::fma(c, factor, 0.3f);
        d = sycl::fma(d, factor, 0.4f);
      }
      out[i] = a + b + c + d;
    });
  });
  return {time, results.sum()};
}

// Bound by arithmetic, with loads and a reciprocal square root: the pull of all bodies on each.
Measurement n_body(sycl::queue& queue) {
  constexpr int bodies = 8192;
  const Array<float> positions(queue, 3 * bodies, 0.0f), pulls(queue, bodies, 0.0f);
  queue.parallel_for(3 * bodies, [p = positions.data()](sycl::id<1> i) { p[i] = float(i * 37 % 1009); })
      .wait();
  const double time = best_milliseconds([&] {
    return queue.parallel_for(bodies, [p = positions.data(), out = pulls.data()](sycl::id<1> i) {
      const sycl::float3 own(p[3 * i], p[3 * i + 1], p[3 * i + 2]);
      sycl::float3 pull(0);
      for (int j = 0; j < bodies; ++j) {
        const sycl::float3 way = sycl::float3(p[3 * j], p[3 * j + 1], p[3 * j + 2]) - own;
        const float nearness = sycl::rsqrt(way.x() * way.x() + way.y() * way.y() + way.z() * way.z() + 1);
        pull += way * (nearness * nearness * nearness);
      }
      out[i] = sycl::length(pull);
    });
  });
  return {time, pulls.sum()};
}

// Local memory and barriers: a matrix product in tiles.
Measurement tiled_product(sycl::queue& queue) {
  constexpr size_t size = 512, tile = 16;
  const Array<float> left(queue, size * size, 0.5f), right(queue, size * size, 3.0f);
  const Array<float> product(queue, size * size, 0.0f);
  const auto command = [&](sycl::handler& handler) {
    sycl::local_accessor<float, 2> a_tile({tile, tile}, handler), b_tile({tile, tile}, handler);
    const auto kernel = [=, a = left.data(), b = right.data(), c = product.data()](sycl::nd_item<2> item) {
      const size_t row = item.get_global_id(0), column = item.get_global_id(1);
      const size_t y = item.get_local_id(0), x = item.get_local_id(1);
      float sum = 0;
      for (size_t start = 0; start < size; start += tile) {
        a_tile[y][x] = a[row * size + start + x];
        b_tile[y][x] = b[(start + y) * size + column];
        sycl::group_barrier(item.get_group());
        for (size_t k = 0; k < tile; ++k)
          sum += a_tile[y][k] * b_tile[k][x];
        sycl::group_barrier(item.get_group());
      }
      c[row * size + column] = sum;
    };
    handler.parallel_for(sycl::nd_range<2>({size, size}, {tile, tile}), kernel);
  };
  const double time = best_milliseconds([&] { return queue.submit(command); });
  return {time, product.sum()};
}

} // namespace

int main(int argc, char** argv) try {
  const std::string filter = argc > 1 ? argv[1] : "";
  sycl::queue gpu(sycl::gpu_selector_v), cpu(sycl::cpu_selector_v);
  const std::pair<std::string, Measurement (*)(sycl::queue&)> kernels[] = {
      {"triad", triad}, {"multiply-add", multiply_add}, {"n-body", n_body}, {"tiled-product", tiled_product}};
  for (const auto& [name, measure] : kernels) {
    if (("interpreter/" + name).find(filter) == std::string::npos)
      continue;
    const Measurement interpreted = measure(gpu), native = measure(cpu);
    if (std::abs(interpreted.checksum - native.checksum) > 1e-3 * std::abs(native.checksum))
      throw std::runtime_error(name + " gives different results on the two devices");
    std::printf("interpreter/%s\tms\t%.3f\t%.3f\n", name.c_str(), interpreted.milliseconds,
                native.milliseconds);
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
