// oneAPI's extensions to SYCL, as stock libsycl sends them to the adapter.
#include "scenarios.hpp"

#include <sycl/ext/oneapi/experimental/async_alloc/async_alloc.hpp>
#include <sycl/ext/oneapi/experimental/async_alloc/memory_pool.hpp>
#include <sycl/ext/oneapi/work_group_scratch_memory.hpp>

#include <cassert>
#include <numeric>

namespace extension = sycl::ext::oneapi::experimental;

extension::device_global<int[4]> allocated_global;
extension::device_global<int, decltype(extension::properties{extension::device_image_scope})> image_global;

void device_globals_are_written_and_read(sycl::queue& queue) {
  int values[4] = {1, 2, 3, 4}, factor = 10;
  queue.copy(values, allocated_global);
  queue.copy(&factor, image_global);
  queue.wait();
  queue.single_task([] { allocated_global[2] *= image_global.get()++; }).wait();
  queue.copy(allocated_global, values);
  queue.copy(image_global, &factor);
  queue.wait();
  CHECK(values[1] == 2 && values[2] == 30 && factor == 11);
}

using Scoped = extension::device_global<int, decltype(extension::properties{extension::device_image_scope})>;
Scoped beside_integers, beside_doubles;

// icpx gives a kernel with doubles an image of its own. Both images list both globals, and libsycl copies
// through the first. The assertion gives one image variables that the other lacks.
void globals_of_image_scope_are_reached_in_split_images(sycl::queue& queue) {
  auto* value = sycl::malloc_host<double>(1, queue);
  for (int round = 1; round <= 2; ++round) {
    int first = 10 * round, second = 100 * round;
    *value = 2.5;
    queue.copy(&first, beside_integers).wait();
    queue.copy(&second, beside_doubles).wait();
    queue.single_task([] { ++beside_integers.get(); }).wait();
    queue
        .single_task([=] {
          assert(*value > 0);
          *value *= beside_doubles.get()++;
        })
        .wait();
    queue.copy(beside_integers, &first).wait();
    queue.copy(beside_doubles, &second).wait();
    CHECK(first == 10 * round + 1 && second == 100 * round + 1 && *value == 250 * round);
  }
  sycl::free(value, queue);
}

void scratch_memory_lies_apart_from_local_accessors(sycl::queue& queue) {
  auto* out = sycl::malloc_device<int>(64, queue);
  queue
      .submit([&](sycl::handler& group) {
        sycl::local_accessor<int> local{64, group};
        extension::launch_config launch{
            sycl::nd_range<1>{64, 64},
            extension::properties{extension::work_group_scratch_size{64 * sizeof(int)}}};
        extension::nd_launch(group, launch, [=](sycl::nd_item<1> item) {
          auto* scratch = static_cast<int*>(extension::get_work_group_scratch_memory());
          int own = item.get_local_id(0);
          scratch[own] = own;
          local[own] = 1000 * own;
          sycl::group_barrier(item.get_group());
          out[own] = scratch[63 - own] + local[63 - own];
        });
      })
      .wait();
  auto values = download(queue, out, 64);
  for (int i = 0; i < 64; ++i)
    CHECK(values[i] == 1001 * (63 - i));
  sycl::free(out, queue);
}

void a_recorded_graph_replays(sycl::queue& unordered) {
  CHECK(unordered.get_device().has(sycl::aspect::ext_oneapi_graph));
  sycl::queue queue{unordered.get_device(), sycl::property::queue::in_order{}};
  auto* cells = sycl::malloc_device<float>(2, queue);
  queue.fill(cells, 0.0f, 2).wait();
  extension::command_graph graph{queue};
  graph.begin_recording(queue);
  queue.fill(cells, 1.5f, 1);
  queue.single_task([=] { cells[0] += 2 * cells[1]; });
  queue.copy(cells, cells + 1, 1);
  graph.end_recording();
  auto executable = graph.finalize();
  for (int round = 0; round < 4; ++round)
    queue.ext_oneapi_graph(executable);
  CHECK(download(queue, cells, 2)[1] == 22.5f);
  sycl::free(cells, queue);
}

void a_graph_takes_new_arguments_from_another(sycl::queue& queue) {
  auto* cells = sycl::malloc_host<int>(2, queue);
  cells[0] = cells[1] = 0;
  auto adding = [&](int* cell, int term) {
    extension::command_graph graph{queue};
    graph.add([=](sycl::handler& group) { group.single_task([=] { *cell += term; }); });
    return graph;
  };
  auto executable = adding(cells, 1).finalize(extension::property::graph::updatable{});
  queue.ext_oneapi_graph(executable);
  executable.update(adding(cells + 1, 5));
  queue.ext_oneapi_graph(executable);
  queue.wait();
  CHECK(cells[0] == 1 && cells[1] == 5);
  sycl::free(cells, queue);
}

void memory_is_allocated_and_freed_in_queue_order(sycl::queue& unordered) {
  sycl::queue queue{unordered.get_device(), sycl::property::queue::in_order{}};
  extension::memory_pool pool{queue, sycl::usm::alloc::device};
  int results[8];
  for (int round = 0; round < 8; ++round) {
    void* block = round % 2 ? extension::async_malloc(queue, sycl::usm::alloc::device, 4096)
                            : extension::async_malloc_from_pool(queue, 4096, pool);
    auto* cells = static_cast<int*>(block);
    queue.fill(cells, round, 1024);
    queue.single_task([=] { cells[0] += 10 * cells[1023]; });
    queue.copy(cells, results + round, 1);
    extension::async_free(queue, block);
  }
  queue.wait();
  for (int round = 0; round < 8; ++round)
    CHECK(results[round] == 11 * round);
}

// Whether the call throws.
template <typename Make>
bool is_refused(Make make) try {
  make();
  return false;
} catch (const sycl::exception&) {
  return true;
}

void a_pool_has_the_limits_that_it_was_given(sycl::queue& queue) {
  const extension::properties limits{extension::initial_threshold{1 << 20}, extension::maximum_size{4 << 20}};
  extension::memory_pool pool{queue, sycl::usm::alloc::device, limits};
  CHECK(pool.get_threshold() == 1 << 20);
  sycl::queue ordered{queue.get_device(), sycl::property::queue::in_order{}};
  extension::async_free(ordered, extension::async_malloc_from_pool(ordered, 2 << 20, pool));
  CHECK(is_refused([&] { extension::async_malloc_from_pool(ordered, 8 << 20, pool); }));
  ordered.wait();
}

void a_buffer_of_no_elements_reaches_a_kernel(sycl::queue& queue) {
  sycl::buffer<int> empty{0}, size{1};
  queue.submit([&](sycl::handler& group) {
    sycl::accessor in{empty, group}, out{size, group};
    group.single_task([=] { out[0] = in.size() ? in[0] : 7; });
  });
  CHECK(sycl::host_accessor{size}[0] == 7);
}

// A prime, so that no work-group size makes the grid shorter. Whether it fits depends on the GPU and on HIP.
void a_range_that_is_too_large_is_refused_without_a_work_group_size(sycl::queue& queue) {
  const sycl::range<3> range{65537, 1, 1};
  const bool fits = queue.get_device().get_info<extension::info::device::max_work_groups<3>>()[0] >= range[0];
  CHECK(is_refused([&] { queue.parallel_for(range, [](sycl::item<3>) {}).wait(); }) != fits);
}

// A GPU without images, such as the MI300, must refuse to make one.
bool refuses_images(sycl::queue& queue) {
  if (queue.get_device().has(sycl::aspect::ext_oneapi_bindless_images))
    return false;
  try {
    extension::image_mem{extension::image_descriptor{{4, 4}, 1, sycl::image_channel_type::fp32}, queue};
  } catch (const sycl::exception&) {
    return true;
  }
  throw std::runtime_error("an image was made on a device that has none");
}

void bindless_images_are_copied_whole_and_in_part(sycl::queue& queue) {
  if (refuses_images(queue))
    return;
  std::vector<float> pixels(16 * 8), result(16 * 8);
  std::iota(pixels.begin(), pixels.end(), 0);
  extension::image_descriptor shape{{16, 8}, 1, sycl::image_channel_type::fp32};
  extension::image_mem first{shape, queue}, second{shape, queue};
  queue.ext_oneapi_copy(pixels.data(), first.get_handle(), shape).wait();
  // The 4 x 2 pixels at (1, 1) go to (10, 5).
  queue
      .ext_oneapi_copy(pixels.data(), {1, 1, 0}, {16, 8, 0}, first.get_handle(), {10, 5, 0}, shape, {4, 2, 1})
      .wait();
  queue.ext_oneapi_copy(first.get_handle(), shape, second.get_handle(), shape).wait();
  queue.ext_oneapi_copy(second.get_handle(), result.data(), shape).wait();
  for (int y = 0; y < 8; ++y) {
    for (int x = 0; x < 16; ++x) {
      bool replaced = x >= 10 && x < 14 && y >= 5 && y < 7;
      CHECK(result[y * 16 + x] == (replaced ? (y - 4) * 16 + x - 9 : y * 16 + x));
    }
  }
}

void a_kernel_reads_a_bindless_image_with_and_without_a_sampler(sycl::queue& queue) {
  if (refuses_images(queue))
    return;
  std::vector<float> pixels(4 * 4);
  std::iota(pixels.begin(), pixels.end(), 0);
  extension::image_descriptor shape{{4, 4}, 1, sycl::image_channel_type::fp32};
  extension::image_mem memory{shape, queue};
  queue.ext_oneapi_copy(pixels.data(), memory.get_handle(), shape).wait();
  extension::bindless_image_sampler sampler{sycl::addressing_mode::clamp_to_edge,
                                            sycl::coordinate_normalization_mode::unnormalized,
                                            sycl::filtering_mode::linear};
  auto plain = extension::create_image(memory, shape, queue);
  auto sampled = extension::create_image(memory, sampler, shape, queue);
  auto* out = sycl::malloc_host<float>(2, queue);
  queue
      .single_task([=] {
        out[0] = extension::fetch_image<float>(plain, sycl::int2{1, 2});
        out[1] = extension::sample_image<float>(sampled, sycl::float2{2.0f, 1.5f});
      })
      .wait();
  CHECK(out[0] == 9 && out[1] == 5.5f);
  extension::destroy_image_handle(plain, queue);
  extension::destroy_image_handle(sampled, queue);
  sycl::free(out, queue);
}

// A kernel reads `stored` as `fraction`, and writes `fraction` as `stored`.
template <typename Channel>
void check_normalised(sycl::queue& queue, sycl::image_channel_type type, Channel stored, float fraction) {
  Channel pixels[4] = {0, stored, 0, 0};
  extension::image_descriptor shape{sycl::range<1>{4}, 1, type};
  extension::image_mem memory{shape, queue};
  queue.ext_oneapi_copy(pixels, memory.get_handle(), shape).wait();
  if (queue.get_backend() == sycl::backend::ext_oneapi_cuda) {
    CHECK(is_refused([&] { extension::create_image(memory, shape, queue); }));
    return;
  }
  auto image = extension::create_image(memory, shape, queue);
  auto* read = sycl::malloc_host<float>(1, queue);
  queue
      .single_task([=] {
        *read = extension::fetch_image<float>(image, 1);
        extension::write_image(image, 2, fraction);
      })
      .wait();
  queue.ext_oneapi_copy(memory.get_handle(), pixels, shape).wait();
  CHECK(std::abs(*read - fraction) < 1e-6f && pixels[2] == stored && pixels[3] == 0);
  extension::destroy_image_handle(image, queue);
  sycl::free(read, queue);
}

void normalised_images_are_read_and_written_as_floats(sycl::queue& queue) {
  if (refuses_images(queue))
    return;
  using Type = sycl::image_channel_type;
  check_normalised<std::uint8_t>(queue, Type::unorm_int8, 255, 1);
  check_normalised<std::uint16_t>(queue, Type::unorm_int16, 13107, 0.2f);
  check_normalised<std::int8_t>(queue, Type::snorm_int8, -127, -1);
  check_normalised<std::int16_t>(queue, Type::snorm_int16, -4681, -1 / 7.0f);
}

void addressing_that_differs_by_axis_is_honoured_or_refused(sycl::queue& queue) {
  if (refuses_images(queue))
    return;
  std::vector<float> pixels(4 * 4);
  std::iota(pixels.begin(), pixels.end(), 0);
  extension::image_descriptor shape{{4, 4}, 1, sycl::image_channel_type::fp32};
  extension::image_mem memory{shape, queue};
  queue.ext_oneapi_copy(pixels.data(), memory.get_handle(), shape).wait();
  using Mode = sycl::addressing_mode;
  auto* out = sycl::malloc_host<float>(1, queue);
  const auto sample = [&](Mode x, Mode y, sycl::float2 place) {
    Mode modes[3] = {x, y, Mode::mirrored_repeat};
    extension::bindless_image_sampler sampler{modes, sycl::coordinate_normalization_mode::normalized,
                                              sycl::filtering_mode::nearest};
    auto image = extension::create_image(memory, sampler, shape, queue);
    queue.single_task([=] { *out = extension::sample_image<float>(image, place); }).wait();
    extension::destroy_image_handle(image, queue);
    return *out;
  };
  const auto mixed = [&] { return sample(Mode::repeat, Mode::clamp_to_edge, {1.375f, 1.375f}); };
  const bool has_each = queue.get_device().has(sycl::aspect::ext_oneapi_unique_addressing_per_dim);
  CHECK(has_each ? mixed() == 13 : is_refused(mixed));
  // Neither an axis with no mode nor one that the image lacks makes a difference.
  CHECK(sample(Mode::none, Mode::repeat, {0.375f, 1.375f}) == 5);
  sycl::free(out, queue);
}

int main(int, char** arguments) {
  return run_scenarios(arguments,
                       {
                           SCENARIO(device_globals_are_written_and_read),
                           SCENARIO(scratch_memory_lies_apart_from_local_accessors),
                           SCENARIO(globals_of_image_scope_are_reached_in_split_images),
                           SCENARIO(a_recorded_graph_replays),
                           SCENARIO(a_graph_takes_new_arguments_from_another),
                           SCENARIO(memory_is_allocated_and_freed_in_queue_order),
                           SCENARIO(a_pool_has_the_limits_that_it_was_given),
                           SCENARIO(a_buffer_of_no_elements_reaches_a_kernel),
                           SCENARIO(a_range_that_is_too_large_is_refused_without_a_work_group_size),
                           SCENARIO(bindless_images_are_copied_whole_and_in_part),
                           SCENARIO(a_kernel_reads_a_bindless_image_with_and_without_a_sampler),
                           SCENARIO(normalised_images_are_read_and_written_as_floats),
                           SCENARIO(addressing_that_differs_by_axis_is_honoured_or_refused),
                       });
}
