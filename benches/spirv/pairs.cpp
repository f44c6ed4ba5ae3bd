// Runs one kernel once, and prints a weighted sum of its results. Each has a twin of its name in pairs.hip.
//
//   pairs NAME          the SYCL kernel
//   pairs NAME FILE     its twin, from a code object
//   pairs list          the names
//
// Any other name runs no kernel.
#include <sycl/sycl.hpp>

#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <string>

namespace matrix = sycl::ext::oneapi::experimental::matrix;
using sycl::ext::oneapi::group_local_memory_for_overwrite;
using Line = sycl::nd_item<1>;
using Plane = sycl::nd_item<2>;

constexpr int SIDE = 128, SIZE = SIDE * SIDE, GROUP = 256, TILE = 16;

// Every kernel takes these. `n` is SIDE, but no compiler knows that.
struct Arguments {
  const float* a;
  const float* b;
  float* out;
  int n;
};

struct Triad : Arguments {
  void operator()(Line item) const {
    const size_t i = item.get_global_id(0);
    out[i] = a[i] + 0.4f * b[i];
  }
};

struct Reduce : Arguments {
  void operator()(Line item) const {
    const float sum = sycl::reduce_over_group(item.get_group(), a[item.get_global_id(0)], sycl::plus<>());
    if (item.get_local_id(0) == 0)
      out[item.get_group(0)] = sum;
  }
};

// A sub-group for each row of 1,024.
struct RowSums : Arguments {
  void operator()(Line item) const {
    const auto group = item.get_sub_group();
    const unsigned width = group.get_max_local_range()[0], i = item.get_global_id(0), row = i / width % 16;
    float sum = 0;
    for (unsigned column = i % width; column < 8 * n; column += width)
      sum += a[row * 8 * n + column] * b[column];
    sum = sycl::reduce_over_group(group, sum, sycl::plus<>());
    if (group.leader())
      out[i / width] = sum;
  }
};

struct Softmax : Arguments {
  void operator()(Line item) const {
    const size_t i = item.get_global_id(0);
    const float x = a[i], largest = sycl::reduce_over_group(item.get_group(), x, sycl::maximum<>());
    const float power = sycl::exp(x - largest);
    out[i] = power / sycl::reduce_over_group(item.get_group(), power, sycl::plus<>());
  }
};

struct Scan : Arguments {
  void operator()(Line item) const {
    const size_t i = item.get_global_id(0);
    out[i] = sycl::inclusive_scan_over_group(item.get_group(), a[i], sycl::plus<>());
  }
};

// Each work-group packs its large values together.
struct Compact : Arguments {
  void operator()(Line item) const {
    const float x = a[item.get_global_id(0)];
    const unsigned place =
        sycl::exclusive_scan_over_group(item.get_group(), unsigned(x > 1.5f), sycl::plus<>());
    if (x > 1.5f)
      out[unsigned(item.get_group(0)) * GROUP + place] = x;
  }
};

struct Histogram : Arguments {
  void operator()(Line item) const {
    using sycl::memory_order, sycl::memory_scope, sycl::access::address_space;
    auto& bins = *group_local_memory_for_overwrite<unsigned[GROUP]>(item.get_group());
    const unsigned own = item.get_local_id(0), step = item.get_global_range(0);
    bins[own] = 0;
    sycl::group_barrier(item.get_group());
    for (unsigned i = item.get_global_id(0); i < n * n; i += step)
      sycl::atomic_ref<unsigned, memory_order::relaxed, memory_scope::work_group, address_space::local_space>(
          bins[unsigned(a[i] * 64)])++;
    sycl::group_barrier(item.get_group());
    sycl::atomic_ref<unsigned, memory_order::relaxed, memory_scope::device, address_space::global_space>(
        reinterpret_cast<unsigned*>(out)[own]) += bins[own];
  }
};

struct Transpose : Arguments {
  void operator()(Plane item) const {
    auto& tile = *group_local_memory_for_overwrite<float[TILE][TILE + 1]>(item.get_group());
    const unsigned x = item.get_local_id(1), y = item.get_local_id(0);
    const unsigned left = item.get_group(1) * TILE, top = item.get_group(0) * TILE;
    tile[y][x] = a[(top + y) * n + left + x];
    sycl::group_barrier(item.get_group());
    out[(left + y) * n + top + x] = tile[x][y];
  }
};

// A bitonic sort of 512 values in each work-group.
struct Sort : Arguments {
  void operator()(Line item) const {
    auto& keys = *group_local_memory_for_overwrite<float[2 * GROUP]>(item.get_group());
    const unsigned own = item.get_local_id(0), first = unsigned(item.get_group(0)) * 2 * GROUP + own;
    keys[own] = a[first];
    keys[own + GROUP] = a[first + GROUP];
    for (unsigned run = 2; run <= 4 * n; run *= 2)
      for (unsigned gap = run / 2; gap > 0; gap /= 2) {
        sycl::group_barrier(item.get_group());
        const unsigned low = 2 * own - (own & (gap - 1));
        const float x = keys[low], y = keys[low + gap];
        if ((x > y) == ((low & run) == 0))
          keys[low] = y, keys[low + gap] = x;
      }
    sycl::group_barrier(item.get_group());
    out[first] = keys[own];
    out[first + GROUP] = keys[own + GROUP];
  }
};

struct Stencil : Arguments {
  void operator()(Plane item) const {
    const int x = item.get_global_id(1), y = item.get_global_id(0), i = y * n + x;
    if (x > 0 && x < n - 1 && y > 0 && y < n - 1)
      out[i] = 0.6f * a[i] + 0.1f * (a[i - 1] + a[i + 1] + a[i - n] + a[i + n]);
  }
};

struct NBody : Arguments {
  void operator()(Line item) const {
    const auto* bodies = reinterpret_cast<const sycl::float4*>(a);
    const sycl::float4 own = bodies[item.get_global_id(0)];
    float x = 0, y = 0, z = 0;
    for (int other = 0; other < 4 * n; ++other) {
      const sycl::float4 body = bodies[other];
      const float dx = body.x() - own.x(), dy = body.y() - own.y(), dz = body.z() - own.z();
      const float near = sycl::rsqrt(dx * dx + dy * dy + dz * dz + 0.01f),
                  pull = body.w() * near * near * near;
      x += dx * pull, y += dy * pull, z += dz * pull;
    }
    out[item.get_global_id(0)] = x * x + y * y + z * z;
  }
};

template <typename Tile>
void multiply_in_tiles(Plane item, const Arguments& given, Tile& left, Tile& right) {
  const auto [a, b, out, n] = given;
  const int x = item.get_local_id(1), y = item.get_local_id(0);
  const int column = item.get_global_id(1), row = item.get_global_id(0);
  float sum = 0;
  for (int start = 0; start < n; start += TILE) {
    left[y][x] = a[row * n + start + x];
    right[y][x] = b[(start + y) * n + column];
    sycl::group_barrier(item.get_group());
    for (int step = 0; step < TILE; ++step)
      sum += left[y][step] * right[step][x];
    sycl::group_barrier(item.get_group());
  }
  out[row * n + column] = sum;
}

struct Product : Arguments {
  void operator()(Plane item) const {
    auto& left = *group_local_memory_for_overwrite<float[TILE][TILE]>(item.get_group());
    auto& right = *group_local_memory_for_overwrite<float[TILE][TILE]>(item.get_group());
    multiply_in_tiles(item, *this, left, right);
  }
};

// The tiles' shape is known only as it runs, in the twin too.
struct ProductWithAccessors : Arguments {
  sycl::local_accessor<float, 2> left, right;
  void operator()(Plane item) const { multiply_in_tiles(item, *this, left, right); }
};

// A sub-group makes 32 by 32 results. B lies by columns.
struct HalfProduct : Arguments {
  void operator()(Line item) const {
    using namespace matrix;
    using sycl::access::address_space, sycl::access::decorated;
    const auto global = [](auto* pointer) {
      return sycl::address_space_cast<address_space::global_space, decorated::no>(pointer);
    };
    const auto group = item.get_sub_group();
    const unsigned block = unsigned(item.get_global_id(0)) / group.get_max_local_range()[0] % 16;
    const unsigned top = block / 4 * 32, left = block % 4 * 32, stride = n;
    const auto *rows = reinterpret_cast<const sycl::half*>(out + SIZE), *columns = rows + SIZE;
    joint_matrix<sycl::sub_group, float, use::accumulator, 16, 16> sums[2][2];
    for (int i = 0; i < 2; ++i)
      for (int j = 0; j < 2; ++j)
        joint_matrix_fill(group, sums[i][j], 0);
    for (unsigned k = 0; k < stride; k += 16) {
      joint_matrix<sycl::sub_group, sycl::half, use::a, 16, 16, layout::row_major> as[2];
      joint_matrix<sycl::sub_group, sycl::half, use::b, 16, 16, layout::col_major> bs[2];
      for (int i = 0; i < 2; ++i) {
        joint_matrix_load(group, as[i], global(rows + (top + 16 * i) * stride + k), stride);
        joint_matrix_load(group, bs[i], global(columns + (left + 16 * i) * stride + k), stride);
      }
      for (int i = 0; i < 2; ++i)
        for (int j = 0; j < 2; ++j)
          joint_matrix_mad(group, sums[i][j], as[i], bs[j], sums[i][j]);
    }
    for (int i = 0; i < 2; ++i)
      for (int j = 0; j < 2; ++j)
        joint_matrix_store(group, sums[i][j], global(out + (top + 16 * i) * stride + left + 16 * j), stride,
                           layout::row_major);
  }
};

// The work-groups along x and y. With one row they are lines of GROUP work-items, and else squares of TILE by
// TILE.
struct Grid {
  unsigned x, y = 1;
};

template <typename Kernel>
void launch(sycl::queue& queue, Grid grid, Arguments arguments) {
  queue.submit([&](sycl::handler& handler) {
    const sycl::nd_range<2> plane({grid.y * TILE, grid.x * TILE}, {TILE, TILE});
    if constexpr (std::is_same_v<Kernel, ProductWithAccessors>)
      handler.parallel_for(plane, Kernel{arguments, {{TILE, TILE}, handler}, {{TILE, TILE}, handler}});
    else if constexpr (std::is_invocable_v<Kernel, Plane>)
      handler.parallel_for(plane, Kernel{arguments});
    else
      handler.parallel_for(sycl::nd_range<1>(grid.x * GROUP, GROUP), Kernel{arguments});
  });
}

template <typename... Parameters>
void call_hip(const char* name, Parameters... arguments) {
  static void* const hip =
      dlopen((std::getenv("ROCM_PATH") + std::string("/lib/libamdhip64.so")).c_str(), RTLD_LAZY);
  void* const function = hip ? dlsym(hip, name) : nullptr;
  if (!function || reinterpret_cast<int (*)(Parameters...)>(function)(arguments...) != 0)
    throw std::runtime_error(std::string(name) + " failed");
}

void launch_twin(const char* name, const char* file, Grid grid, Arguments given) {
  void *module, *function, *arguments[] = {&given.a, &given.b, &given.out, &given.n};
  const unsigned width = grid.y == 1 ? GROUP : TILE;
  const unsigned local_bytes = name == std::string("product_with_accessors") ? 2 * GROUP * sizeof(float) : 0;
  call_hip("hipModuleLoad", &module, file);
  call_hip("hipModuleGetFunction", &function, module, name);
  call_hip("hipModuleLaunchKernel", function, grid.x, grid.y, 1u, width, GROUP / width, 1u, local_bytes,
           nullptr, arguments, nullptr);
  call_hip("hipDeviceSynchronize");
}

int main(int, char** words) {
  const std::string name = words[1];
  sycl::queue queue{sycl::gpu_selector_v};
  const unsigned wave = queue.get_device().get_info<sycl::info::device::sub_group_sizes>().back();
  const Grid line{SIZE / GROUP}, plane{SIDE / TILE, SIDE / TILE}, sixteen_waves{16 * wave / GROUP};
  const std::tuple<const char*, decltype(&launch<Triad>), Grid> kernels[] = {
      {"triad", launch<Triad>, line},
      {"reduce", launch<Reduce>, line},
      {"row_sums", launch<RowSums>, sixteen_waves},
      {"softmax", launch<Softmax>, line},
      {"scan", launch<Scan>, line},
      {"compact", launch<Compact>, line},
      {"histogram", launch<Histogram>, {8}},
      {"transpose", launch<Transpose>, plane},
      {"sort", launch<Sort>, {8}},
      {"stencil", launch<Stencil>, plane},
      {"n_body", launch<NBody>, {2}},
      {"product", launch<Product>, plane},
      {"product_with_accessors", launch<ProductWithAccessors>, plane},
      {"half_product", launch<HalfProduct>, sixteen_waves},
  };

  // A, B, the results, and then A and B in half precision.
  float *a = sycl::malloc_shared<float>(4 * SIZE, queue), *out = a + 2 * SIZE;
  for (int index = 0; index < 2 * SIZE; ++index)
    reinterpret_cast<sycl::half*>(out + SIZE)[index] = a[index] = 1 + index * 7 % 101 / 64.0f;
  std::fill_n(out, SIZE, 0);
  for (const auto& [own, launch, grid] : kernels) {
    if (name == "list")
      std::puts(own);
    else if (name == own && words[2])
      launch_twin(own, words[2], grid, {a, a + SIZE, out, SIDE});
    else if (name == own)
      launch(queue, grid, {a, a + SIZE, out, SIDE});
  }
  queue.wait();
  double sum = 0;
  for (int index = 0; index < SIZE; ++index)
    sum += (name == "histogram" ? sycl::bit_cast<unsigned>(out[index]) : out[index]) * (1 + index % 13);
  if (name != "list")
    std::printf("%f\n", sum);
  sycl::free(a, queue);
}
