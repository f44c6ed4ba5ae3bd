// The double-slit experiment: a plane wave meets a wall with two gaps, and interferes behind it.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <vector>

namespace wave {

constexpr int width = 96, height = 48;
constexpr int source_column = 8, wall_column = 20;
constexpr float wall = -1;         // In place of a cell's damping.
constexpr float tolerance = 1e-3f; // A GPU rounds otherwise than the host. The waves are about 1 high.

using Field = std::vector<float>; // Row by row.

// How much each cell damps the wave: nothing in the open, and more towards the edges, which so do not echo.
inline Field make_medium() {
  constexpr int shore = 7;
  Field medium(width * height);
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      const int off_axis = std::abs(2 * y + 1 - height) / 2;
      const bool in_slit = off_axis >= 6 && off_axis < 9;
      const int to_side = x > wall_column ? std::min(y, height - 1 - y) : shore;
      const int ashore = std::max(0, shore - std::min({x, width - 1 - x, to_side}));
      medium[y * width + x] = x == wall_column && !in_slit ? wall : 0.008f * ashore * ashore;
    }
  }
  return medium;
}

// The push that the source column gets at a step.
inline float source(int step) {
  return 0.3f * std::sin(0.5f * step);
}

// One cell's next height, from its last two and the sum of its four neighbours'.
inline float advance(float now, float before, float neighbours, float damping, float push) {
  constexpr float speed_squared = 0.4f; // Stable below 0.5.
  const float moved = 2 * now - (1 - damping) * before + speed_squared * (neighbours - 4 * now) + push;
  return damping == wall ? 0 : moved / (1 + damping);
}

// The same simulation in plain C++, to check the GPU against.
class HostSimulation {
public:
  const Field& run(int steps) {
    for (const int end = step_ + steps; step_ < end; ++step_) {
      for (int y = 0; y < height; ++y) {
        for (int x = 0; x < width; ++x) {
          const int cell = y * width + x;
          const float neighbours = at(x - 1, y) + at(x + 1, y) + at(x, y - 1) + at(x, y + 1);
          const float push = x == source_column ? source(step_) : 0;
          before_[cell] = advance(now_[cell], before_[cell], neighbours, medium_[cell], push);
        }
      }
      now_.swap(before_);
    }
    return now_;
  }

private:
  float at(int x, int y) const {
    return x < 0 || x >= width || y < 0 || y >= height ? 0 : now_[y * width + x];
  }

  int step_ = 0;
  Field medium_ = make_medium(), now_ = Field(width * height), before_ = now_;
};

// Counts the cells that differ by more than the limit, or are not numbers.
inline int count_differences(const float* found, const Field& expected, float limit) {
  int count = 0;
  for (const float value : expected) {
    const float difference = std::abs(*found++ - value);
    count += std::isnan(difference) || difference > limit;
  }
  return count;
}

} // namespace wave
