// The double-slit simulation split over MPI ranks. Each has a GPU and a strip of rows, and swaps edge rows
// with its neighbours after every step. Rank 0 then runs the whole field on one GPU, and compares bit for
// bit.
#include "screen.hpp"
#include "strip.hpp"

#include <mpi.h>

using wave::width;

constexpr int steps = 180;

// The ranks on a host take its GPUs in turn.
std::size_t rank_on_this_host() {
  MPI_Comm host;
  int rank;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
  MPI_Comm_rank(host, &rank);
  MPI_Comm_free(&host);
  return rank;
}

// Halos go through pinned host memory, which any MPI can send.
void simulate_strip(sycl::queue& queue, int rank, int ranks, float* result) {
  const int rows = wave::height / ranks;
  const int above = rank > 0 ? rank - 1 : MPI_PROC_NULL, below = rank < ranks - 1 ? rank + 1 : MPI_PROC_NULL;
  const auto staging = wave::allocate(4 * width, queue, sycl::usm::alloc::host);
  float *top = &staging[0], *bottom = top + width, *from_above = bottom + width,
        *from_below = from_above + width;
  std::fill_n(from_above, 2 * width, 0.0f);
  const auto pass_row = [](const float* sent, int to, float* received, int from) {
    MPI_Sendrecv(sent, width, MPI_FLOAT, to, 0, received, width, MPI_FLOAT, from, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
  };

  wave::Strip strip(queue, rank * rows, rows);
  for (int step = 0; step < steps; ++step) {
    strip.step();
    queue.copy(strip.row(0), top, width);
    queue.copy(strip.row(rows - 1), bottom, width).wait_and_throw();
    pass_row(top, above, from_below, below);
    pass_row(bottom, below, from_above, above);
    queue.copy(from_above, strip.row(-1), width);
    queue.copy(from_below, strip.row(rows), width);
  }
  queue.copy(strip.row(0), result, rows * width).wait_and_throw();
}

wave::Field simulate_whole(sycl::queue& queue) {
  wave::Strip whole(queue, 0, wave::height);
  for (int step = 0; step < steps; ++step)
    whole.step();
  wave::Field result(width * wave::height);
  queue.copy(whole.row(0), result.data(), result.size()).wait_and_throw();
  return result;
}

bool run(int rank, int ranks) {
  if (wave::height % (ranks * wave::Strip::tile_height))
    throw std::invalid_argument("the field splits evenly only over 1, 2, 3, 4, 6 or 12 ranks");
  const auto gpus = sycl::device().get_platform().get_devices();
  const std::size_t gpu = rank_on_this_host() % gpus.size();
  sycl::queue queue(gpus[gpu], sycl::property::queue::in_order());
  std::printf("Rank %d of %d on device %zu: %s\n", rank, ranks, gpu,
              gpus[gpu].get_info<sycl::info::device::name>().c_str());
  std::fflush(stdout);

  wave::Field field(width * wave::height), mine(field.size() / ranks);
  simulate_strip(queue, rank, ranks, mine.data());
  MPI_Gather(mine.data(), mine.size(), MPI_FLOAT, field.data(), mine.size(), MPI_FLOAT, 0, MPI_COMM_WORLD);
  if (rank != 0)
    return true;

  wave::Screen().draw(field.data(), true);
  const int wrong = wave::count_differences(field.data(), simulate_whole(queue), 0) +
                    wave::count_differences(field.data(), wave::HostSimulation().run(steps), wave::tolerance);
  if (wrong)
    std::printf("FAIL: %d cells differ from the one-GPU result or the host's\n", wrong);
  else
    std::printf("PASS: %d ranks match the one-GPU result and the host's\n", ranks);
  return wrong == 0;
}

int main(int argc, char** argv) {
  int rank, ranks;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  bool passed = false;
  try {
    passed = run(rank, ranks);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "wave, rank %d: %s\n", rank, error.what());
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Finalize();
  return passed ? 0 : 1;
}
