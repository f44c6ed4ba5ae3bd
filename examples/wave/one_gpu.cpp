// The double-slit simulation on two queues. One computes while the other brings the last frame to the host,
// which sleeps until it arrives, draws it, and checks it against its own simulation.
#include "screen.hpp"
#include "strip.hpp"

namespace experimental = sycl::ext::oneapi::experimental;

constexpr int frames = 60, steps_per_frame = 3;
constexpr int cells = wave::width * wave::height;

// A barrier whose event lets a waiting thread sleep instead of spin.
sycl::event low_power_barrier(sycl::queue& queue) {
  const experimental::properties low_power{
      experimental::event_mode{experimental::event_mode_enum::low_power}};
  return experimental::submit_with_event(queue, low_power,
                                         [](sycl::handler& h) { experimental::barrier(h); });
}

int main() try {
  const sycl::device device;
  sycl::queue compute(device, sycl::property::queue::in_order()),
      transfer(device, sycl::property::queue::in_order());
  std::printf("Device: %s\n", device.get_info<sycl::info::device::name>().c_str());

  wave::Strip field(compute, 0, wave::height);
  const auto snapshot = wave::allocate(cells, compute, sycl::usm::alloc::device);
  const auto pictures = wave::allocate(2 * cells, transfer, sycl::usm::alloc::host);
  const auto picture = [&](int frame) { return &pictures[frame % 2 * cells]; };

  // Queues a frame's work, and returns the event of its arrival on the host.
  std::vector<sycl::event> snapshot_read;
  const auto submit = [&](int frame) {
    for (int step = 0; step < steps_per_frame; ++step)
      field.step();
    compute.ext_oneapi_submit_barrier(snapshot_read);
    const sycl::event snapshot_written = compute.copy(field.row(0), snapshot.get(), cells);
    transfer.ext_oneapi_submit_barrier({snapshot_written});
    snapshot_read = {transfer.copy(snapshot.get(), picture(frame), cells)};
    return low_power_barrier(transfer);
  };

  wave::Screen screen;
  wave::HostSimulation host;
  int wrong = 0;
  sycl::event next = submit(0);
  for (int frame = 0; frame < frames; ++frame) {
    const bool last = frame == frames - 1;
    sycl::event arrived = next;
    if (!last)
      next = submit(frame + 1);
    arrived.wait_and_throw();
    screen.draw(picture(frame), last);
    wrong += wave::count_differences(picture(frame), host.run(steps_per_frame), wave::tolerance);
  }

  if (wrong) {
    std::printf("FAIL: %d cells differ from the host's result\n", wrong);
    return 1;
  }
  std::printf("PASS: all %d frames match the host's result\n", frames);
} catch (const std::exception& error) {
  std::fprintf(stderr, "wave: %s\n", error.what());
  return 1;
}
