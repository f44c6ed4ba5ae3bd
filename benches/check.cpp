// Usage: check [CASE SCALE]
// Runs one case, and prints its seconds, the bytes that it touches, and the bytes by which the process grew.
// SCALE multiplies the number of elements. Without arguments it lists the cases.
#include <sycl/sycl.hpp>

#include <chrono>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <map>
#include <vector>

namespace {

constexpr size_t ELEMENTS = 1 << 21, GROUP = 256, TILE = 16;
constexpr int ROUNDS = 4;

class Gpu {
public:
  sycl::queue queue{sycl::gpu_selector_v, sycl::property::queue::in_order{}};
  size_t bytes = 0;

  ~Gpu() {
    for (void* array : arrays)
      sycl::free(array, queue);
  }

  template <class T>
  T* array(size_t count, T value = 1) {
    T* data = sycl::malloc_device<T>(count, queue);
    queue.fill(data, value, count);
    arrays.push_back(data);
    bytes += count * sizeof(T);
    return data;
  }

private:
  std::vector<void*> arrays;
};

size_t side_of_square(size_t elements) {
  return size_t(std::sqrt(elements)) / TILE * TILE;
}

void triad(Gpu& gpu, size_t count) {
  double *a = gpu.array<double>(count), *b = gpu.array<double>(count), *c = gpu.array<double>(count);
  for (int round = 0; round < ROUNDS; ++round)
    gpu.queue.parallel_for(count, [=](sycl::id<1> i) { a[i] = b[i] + 0.4 * c[i]; });
}

void stencil(Gpu& gpu, size_t count) {
  size_t side = side_of_square(count), pitch = side + 2;
  double *from = gpu.array<double>(pitch * pitch), *to = gpu.array<double>(pitch * pitch);
  for (int round = 0; round < ROUNDS; ++round, std::swap(from, to))
    gpu.queue.parallel_for(sycl::nd_range<2>({side, side}, {TILE, TILE}), [=](sycl::nd_item<2> item) {
      size_t at = (item.get_global_id(0) + 1) * pitch + item.get_global_id(1) + 1;
      to[at] = 0.2 * (from[at] + from[at - 1] + from[at + 1] + from[at - pitch] + from[at + pitch]);
    });
}

void dot_product(Gpu& gpu, size_t count) {
  double *a = gpu.array<double>(count), *b = gpu.array<double>(count), *sum = gpu.array<double>(1);
  for (int round = 0; round < ROUNDS; ++round)
    gpu.queue.parallel_for(sycl::range(count), sycl::reduction(sum, sycl::plus<>()),
                           [=](sycl::id<1> i, auto& total) { total += a[i] * b[i]; });
}

void matrix_product(Gpu& gpu, size_t count) {
  size_t side = side_of_square(count / 16);
  float *a = gpu.array<float>(side * side), *b = gpu.array<float>(side * side),
        *c = gpu.array<float>(side * side);
  gpu.queue.submit([&](sycl::handler& group) {
    sycl::local_accessor<float, 2> left({TILE, TILE}, group), right({TILE, TILE}, group);
    group.parallel_for(sycl::nd_range<2>({side, side}, {TILE, TILE}), [=](sycl::nd_item<2> item) {
      size_t row = item.get_global_id(0), column = item.get_global_id(1), y = row % TILE, x = column % TILE;
      float sum = 0;
      for (size_t start = 0; start < side; start += TILE) {
        left[y][x] = a[row * side + start + x];
        right[y][x] = b[(start + y) * side + column];
        group_barrier(item.get_group());
        for (size_t k = 0; k < TILE; ++k)
          sum += left[y][k] * right[k][x];
        group_barrier(item.get_group());
      }
      c[row * side + column] = sum;
    });
  });
}

// No two lanes read near each other, which is the worst for the checks.
void random_gather(Gpu& gpu, size_t count) {
  float *from = gpu.array<float>(count), *to = gpu.array<float>(count);
  unsigned* indices = gpu.array<unsigned>(count);
  gpu.queue.parallel_for(count, [=](sycl::id<1> i) { indices[i] = i * 2654435761 % count; });
  for (int round = 0; round < ROUNDS; ++round)
    gpu.queue.parallel_for(count, [=](sycl::id<1> i) { to[i] = from[indices[i]]; });
}

void small_launches(Gpu& gpu, size_t count) {
  float* cells = gpu.array<float>(count / 4);
  for (size_t start = 0; start < count / 4; start += GROUP) {
    gpu.queue.parallel_for(GROUP, [=](sycl::id<1> i) { cells[start + i] += 1; });
    if (start % (100 * GROUP) == 0)
      gpu.queue.wait();
  }
}

long resident_bytes() {
  long size = 0, pages = 0;
  std::ifstream("/proc/self/statm") >> size >> pages;
  return pages * 4096;
}

} // namespace

int main(int count, char** arguments) {
  const std::map<std::string, void (*)(Gpu&, size_t)> cases{{"triad", triad},
                                                            {"stencil", stencil},
                                                            {"dot-product", dot_product},
                                                            {"matrix-product", matrix_product},
                                                            {"random-gather", random_gather},
                                                            {"small-launches", small_launches}};
  if (count != 3) {
    for (auto& [name, _] : cases)
      std::puts(name.c_str());
    return 0;
  }
  auto run = cases.at(arguments[1]);
  Gpu gpu;
  // HIP starts, and the kernels are loaded.
  run(gpu, 16 * GROUP);
  gpu.queue.wait();
  long before = resident_bytes();
  auto start = std::chrono::steady_clock::now();
  run(gpu, ELEMENTS * std::stoul(arguments[2]));
  gpu.queue.wait();
  std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
  std::printf("%f %zu %ld\n", took.count(), gpu.bytes, resident_bytes() - before);
}
