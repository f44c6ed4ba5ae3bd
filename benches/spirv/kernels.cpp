// Runs the kernel that the argument names, once, and prints a sum of its results.
// "none" runs no kernel, and "launches" prints the nanoseconds that the launch of an empty one takes.
#include <sycl/sycl.hpp>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <numeric>
#include <string>

constexpr size_t SIDE = 128, SIZE = SIDE * SIDE, TILE = 16, BODIES = 512;

void triad(sycl::queue& queue, const float* a, const float* b, float* out) {
  queue.parallel_for<class Triad>(SIZE, [=](sycl::id<1> i) { out[i] = a[i] + 0.4f * b[i]; });
}

void dot(sycl::queue& queue, const float* a, const float* b, float* out) {
  queue.parallel_for<class Dot>(
      sycl::nd_range<1>(SIZE, 256), sycl::reduction(out, sycl::plus<>()),
      [=](sycl::nd_item<1> item, auto& sum) { sum += a[item.get_global_id(0)] * b[item.get_global_id(0)]; });
}

void product(sycl::queue& queue, const float* a, const float* b, float* out) {
  queue.submit([&](sycl::handler& group) {
    sycl::local_accessor<float, 2> left({TILE, TILE}, group), right({TILE, TILE}, group);
    group.parallel_for<class Product>(
        sycl::nd_range<2>({SIDE, SIDE}, {TILE, TILE}), [=](sycl::nd_item<2> item) {
          const size_t row = item.get_global_id(0), column = item.get_global_id(1);
          const size_t y = item.get_local_id(0), x = item.get_local_id(1);
          float sum = 0;
          for (size_t start = 0; start < SIDE; start += TILE) {
            left[y][x] = a[row * SIDE + start + x];
            right[y][x] = b[(start + y) * SIDE + column];
            sycl::group_barrier(item.get_group());
            for (size_t step = 0; step < TILE; ++step)
              sum += left[y][step] * right[step][x];
            sycl::group_barrier(item.get_group());
          }
          out[row * SIDE + column] = sum;
        });
  });
}

void n_body(sycl::queue& queue, const float* a, const float*, float* out) {
  const auto* bodies = reinterpret_cast<const sycl::float4*>(a);
  queue.parallel_for<class NBody>(BODIES, [=](sycl::id<1> i) {
    sycl::float4 pull{0};
    for (size_t other = 0; other < BODIES; ++other) {
      const sycl::float4 way = bodies[other] - bodies[i];
      const float near = sycl::rsqrt(way.x() * way.x() + way.y() * way.y() + way.z() * way.z() + 0.01f);
      pull += way * (bodies[other].w() * near * near * near);
    }
    out[i] = sycl::sqrt(pull.x() * pull.x() + pull.y() * pull.y() + pull.z() * pull.z()) / bodies[i].w();
  });
}

void stencil(sycl::queue& queue, const float* a, const float*, float* out) {
  queue.parallel_for<class Stencil>(sycl::range<2>(SIDE, SIDE), [=](sycl::id<2> at) {
    const size_t i = at[0] * SIDE + at[1];
    if (at[0] > 0 && at[0] < SIDE - 1 && at[1] > 0 && at[1] < SIDE - 1)
      out[i] = 0.6f * a[i] + 0.1f * (a[i - 1] + a[i + 1] + a[i - SIDE] + a[i + SIDE]);
  });
}

// The quickest of many short runs, in which no queue fills up.
double launch_nanoseconds(sycl::queue& queue) {
  constexpr int LAUNCHES = 100;
  double best = 1e30;
  for (int run = 0; run < 100; ++run) {
    const auto start = std::chrono::steady_clock::now();
    for (int launch = 0; launch < LAUNCHES; ++launch)
      queue.parallel_for<class Empty>(sycl::nd_range<1>(64, 64), [](sycl::nd_item<1>) {});
    const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
    best = std::min(best, time.count() / LAUNCHES);
    queue.wait();
  }
  return best;
}

int main(int, char** arguments) {
  const std::string name = arguments[1];
  sycl::queue queue{sycl::gpu_selector_v, sycl::property::queue::in_order()};
  if (name == "launches")
    return std::printf("%f\n", launch_nanoseconds(queue)) < 0;
  float* a = sycl::malloc_shared<float>(3 * SIZE, queue);
  float *b = a + SIZE, *out = b + SIZE;
  for (size_t index = 0; index < 3 * SIZE; ++index)
    a[index] = index < 2 * SIZE ? 1 + index * 7 % 101 / 64.0f : 0;
  using Kernel = std::pair<std::string, decltype(&triad)>;
  for (auto [own, run] :
       {Kernel{"triad", triad}, {"dot", dot}, {"product", product}, {"n-body", n_body}, {"stencil", stencil}})
    if (own == name)
      run(queue, a, b, out);
  queue.wait();
  std::printf("%f\n", std::accumulate(out, out + SIZE, 0.0));
  sycl::free(a, queue);
}
