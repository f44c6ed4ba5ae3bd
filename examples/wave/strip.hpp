// The simulation on a GPU.
#pragma once

#include "model.hpp"

#include <functional>
#include <memory>
#include <new>
#include <sycl/sycl.hpp>

namespace wave {

class Step; // The kernel's name.

using UsmArray = std::unique_ptr<float[], std::function<void(float*)>>;

inline UsmArray allocate(std::size_t count, const sycl::queue& queue, sycl::usm::alloc kind) {
  float* array = sycl::malloc<float>(count, queue, kind);
  if (!array)
    throw std::bad_alloc();
  return {array, [context = queue.get_context()](float* array) { sycl::free(array, context); }};
}

// Some rows of the field, or all of them, on an in-order queue.
// Rows -1 and `rows` are the halo: the neighbouring strips' edges, or zero at the border of the field.
class Strip {
public:
  static constexpr int tile_width = 32, tile_height = 4;

  Strip(const sycl::queue& queue, int first_row, int rows)
      : queue_(queue), rows_(rows), medium_(allocate(rows * width, queue, sycl::usm::alloc::device)),
        now_(calm_field()), before_(calm_field()) {
    const Field medium = make_medium();
    queue_.copy(&medium[first_row * width], medium_.get(), rows * width).wait();
  }

  ~Strip() { queue_.wait(); }

  // The device address of a row of the latest step.
  float* row(int y) const { return &now_[(y + 1) * width]; }

  void step() {
    queue_.submit([&](sycl::handler& handler) {
      sycl::local_accessor<float, 2> tile({tile_height + 2, tile_width + 2}, handler);
      const float *now = row(0), *medium = medium_.get(), push = source(step_);
      float* before = &before_[width];
      const sycl::nd_range<2> range(sycl::range<2>(rows_, width), {tile_height, tile_width});

      handler.parallel_for<Step>(range, [=](sycl::nd_item<2> item) {
        const int y = item.get_global_id(0), x = item.get_global_id(1), cell = y * width + x;
        const int v = item.get_local_id(0) + 1, u = item.get_local_id(1) + 1;

        // The work-group loads its tile into local memory, with a rim of one cell.
        tile[v][u] = now[cell];
        if (v == 1)
          tile[0][u] = now[cell - width];
        if (v == tile_height)
          tile[v + 1][u] = now[cell + width];
        if (u == 1)
          tile[v][0] = x > 0 ? now[cell - 1] : 0;
        if (u == tile_width)
          tile[v][u + 1] = x < width - 1 ? now[cell + 1] : 0;
        sycl::group_barrier(item.get_group());

        const float neighbours = tile[v][u - 1] + tile[v][u + 1] + tile[v - 1][u] + tile[v + 1][u];
        before[cell] =
            advance(tile[v][u], before[cell], neighbours, medium[cell], x == source_column ? push : 0);
      });
    });
    now_.swap(before_);
    ++step_;
  }

private:
  UsmArray calm_field() {
    const int cells = (rows_ + 2) * width;
    UsmArray field = allocate(cells, queue_, sycl::usm::alloc::device);
    queue_.fill(field.get(), 0.0f, cells);
    return field;
  }

  sycl::queue queue_;
  int rows_, step_ = 0;
  UsmArray medium_, now_, before_;
};

} // namespace wave
