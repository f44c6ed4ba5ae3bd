// Transposes a matrix in three ways, of which two would be slow on a card. `urhip run --virtual --profile`
// shows why.
#include <sycl/sycl.hpp>

#include <cstdio>

constexpr int SIDE = 512, TILE = 32;
const sycl::nd_range<2> TILES({SIDE, SIDE}, {TILE, TILE});

struct Direct {
  const float* from;
  float* to;

  void operator()(sycl::nd_item<2> item) const {
    int row = item.get_global_id(0), column = item.get_global_id(1);
    to[column * SIDE + row] = from[row * SIDE + column];
  }
};

// A row of the tile takes PITCH elements of local memory.
template <int PITCH>
struct Tiled {
  const float* from;
  float* to;
  sycl::local_accessor<float> tile;

  void operator()(sycl::nd_item<2> item) const {
    int y = item.get_local_id(0), x = item.get_local_id(1);
    int top = item.get_group(0) * TILE, left = item.get_group(1) * TILE;
    tile[y * PITCH + x] = from[(top + y) * SIDE + left + x];
    sycl::group_barrier(item.get_group());
    float value = tile[x * PITCH + y];
    to[(left + y) * SIDE + top + x] = value;
  }
};

template <int PITCH>
void transpose_in_tiles(sycl::queue& queue, const float* from, float* to) {
  queue.submit([&](sycl::handler& group) {
    group.parallel_for(TILES, Tiled<PITCH>{from, to, sycl::local_accessor<float>(TILE * PITCH, group)});
  });
}

int main() {
  sycl::queue queue{sycl::gpu_selector_v, sycl::property::queue::in_order{}};
  float *a = sycl::malloc_shared<float>(SIDE * SIDE, queue),
        *b = sycl::malloc_shared<float>(SIDE * SIDE, queue);
  for (int i = 0; i < SIDE * SIDE; ++i)
    a[i] = i;

  queue.parallel_for(TILES, Direct{a, b});
  transpose_in_tiles<TILE>(queue, b, a);
  transpose_in_tiles<TILE + 1>(queue, a, b);
  queue.wait();

  bool is_right = true;
  for (int i = 0; i < SIDE * SIDE; ++i)
    is_right &= b[i] == i % SIDE * SIDE + i / SIDE;
  std::puts(is_right ? "PASS" : "FAIL");
  sycl::free(a, queue);
  sycl::free(b, queue);
  return !is_right;
}
