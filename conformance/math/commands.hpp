// A call of oneMKL is a command like any other, and throws what the interface specifies.
#pragma once

#include <malloc.h>

#include <future>
#include <oneapi/mkl/rng.hpp>
#include <thread>

#include "blas.hpp"
#include "lapack.hpp"

namespace blas = mkl::blas::column_major;
namespace graphs = sycl::ext::oneapi::experimental;

// *c = 2 * *a * *a + *c
inline sycl::event add_square(sycl::queue& on, const float* a, float* c,
                              const std::vector<sycl::event>& after = {}) {
  return blas::gemm(on, transpose::N, transpose::N, 1, 1, 1, 2.0f, a, 1, a, 1, 1.0f, c, 1, after);
}

inline void test_order() {
  describe("dependencies");
  sycl::queue unordered{sycl::property::queue::enable_profiling{}};
  List<float> values{0, 1, 1};
  float *a = values.data, *b = a + 1, *c = a + 2;
  std::promise<void> returned;
  sycl::event task = unordered.submit(
      [&](sycl::handler& handler) { handler.host_task([&] { returned.get_future().wait(), *a = 3; }); });
  sycl::event first = add_square(unordered, a, b, {task}), second = add_square(unordered, b, c, {first});
  returned.set_value();
  second.wait();
  require(*b == 19 && *c == 723, "the calls did not wait for the host task and for each other");
  using namespace sycl::info::event_profiling;
  require(first.get_profiling_info<command_start>() < first.get_profiling_info<command_end>(),
          "took no time");
  require(first.get_profiling_info<command_end>() <= second.get_profiling_info<command_end>(),
          "ended out of order");
}

inline void test_graph() {
  describe("graphs");
  List<float> values{1, 0, 0};
  sycl::queue recorder, joiner;
  graphs::command_graph graph{recorder.get_context(), recorder.get_device()};
  graph.begin_recording({recorder, joiner});
  sycl::event first = add_square(recorder, values.data, values.data + 1);
  add_square(joiner, values.data + 1, values.data + 2, {first});
  graph.end_recording();
  require(values.data[1] == 0, "a recorded call ran");
  for (int round = 0; round < 2; round++) {
    auto executable = graph.finalize();
    recorder.ext_oneapi_graph(executable).wait();
    recorder.ext_oneapi_graph(executable).wait();
  }
  require(values.data[1] == 8 && values.data[2] == 2 * (4 + 16 + 36 + 64), "the replays are wrong");
}

inline void test_threads_and_gpus() {
  auto gpus = queue().get_device().get_platform().get_devices();
  sycl::queue common;
  std::vector<std::jthread> threads;
  for (size_t index = 0; index < 4; index++) {
    threads.emplace_back([&, index] {
      describe("threads", index);
      sycl::queue own = index < 2 ? sycl::queue(gpus[index % gpus.size()]) : common;
      float given[] = {static_cast<float>(index + 1), 0}, *values = sycl::malloc_device<float>(2, own);
      sycl::event last = own.memcpy(values, given, sizeof given);
      for (int round = 0; round < 20; round++) {
        last = add_square(own, values, values + 1, {last});
      }
      own.memcpy(given, values, sizeof given, last).wait();
      require(given[1] == 40 * given[0] * given[0], "the sum is wrong");
      sycl::free(values, own);
    });
  }
}

// A step that repeats, with a product among small pageable copies and oneMKL's own kernels, all of which may
// be left pending. The product is on the same queue, and then on another.
inline void test_batching() {
  sycl::queue another{sycl::property::queue::in_order{}};
  float *x = sycl::malloc_device<float>(3, queue()), *y = x + 1, *z = x + 2;
  auto add_eight_times = [&](float* from, float* to, sycl::event last) {
    for (int round = 0; round < 8; round++) {
      last =
          blas::omatadd(queue(), transpose::N, transpose::N, 1, 1, 1.0f, to, 1, 1.0f, from, 1, to, 1, {last});
    }
    return last;
  };
  add_square(queue(), x, y);
  for (sycl::queue* on : {&queue(), &another}) {
    for (int step = 1; step <= 30; step++) {
      describe("batching", on == &another, step);
      float given[] = {static_cast<float>(step), 0, 0}, got = 0, square = 0;
      sycl::event sum = add_eight_times(x, y, queue().memcpy(x, given, sizeof given));
      add_eight_times(z, y, add_square(*on, y, z, {sum}));
      add_square(*on, &got, &square, {queue().memcpy(&got, y, sizeof got)}).wait();
      require(got == 8 * step + 1024 * step * step, "a product and a kernel changed places");
      require_close({square}, {2.0 * got * got}, tolerance<float>, "the product of a download");
    }
  }
  sycl::free(x, queue());
}

inline void test_exceptions() {
  describe("exceptions");
  using T = double;
  Array<T> a(5, 5, 3), scratch(1, 1);
  Array<long> pivots(5, 1, 3);
  auto product = [&](long m, long lda, T* c) {
    blas::gemm(queue(), transpose::N, transpose::N, m, 5, 5, 1.0, a.data, lda, MATRIX(a), 0.0, c, a.ld);
  };
  auto make_singular = [&] {
    make_definite(a, uplo::L);
    a.set(1, Matrix::identity(5).corner(5, 2) * Matrix::identity(5).corner(2, 5));
    a.upload();
  };
  for (int round = 0; round < 3; round++) {
    thrown<mkl::invalid_argument>("blas::gemm: invalid argument: m is negative",
                                  [&] { product(-1, 8, a.data); });
    thrown<mkl::exception>("lda must be at least 5, and is 4", [&] { product(5, 4, a.data); });
    thrown<mkl::invalid_argument>("c is null", [&] { product(5, 8, nullptr); });
    thrown<mkl::invalid_argument>("c is too small", [&] { product(5, 8, scratch.data); });
    product(0, 8, nullptr);
    thrown<mkl::unimplemented>("blas::symm", [&] {
      blas::symm(queue(), mkl::side::L, uplo::U, 2, 2, 1.0, MATRIX(a), MATRIX(a), 0.0, MATRIX(a));
    });
    thrown<mkl::unimplemented>("lapack::sytrf",
                               [&] { lapack::sytrf(queue(), uplo::U, 5, MATRIX(a), pivots.data, SCRATCH); });
    auto bad = thrown<lapack::invalid_argument>(
        "lda", [&] { lapack::potrf(queue(), uplo::L, 5, a.data, 2, SCRATCH); });
    require(bad.info() == -4, "the position is wrong");

    make_singular();
    auto factor = [&] { lapack::potrf(queue(), uplo::L, 5, a.data + a.stride, a.ld, SCRATCH); };
    require(thrown<lapack::computation_error>("lapack::potrf", factor).info() == 3, "info is wrong");
    make_singular();
    try {
      factor();
      require(false, "no exception");
    } catch (const lapack::exception& exception) {
      require(exception.info() == 3 && std::string(exception.what()).find("potrf") != std::string::npos,
              "the base is wrong");
    }
    make_singular();
    auto batch = thrown<lapack::batch_error>(
        "getrf_batch", [&] { lapack::getrf_batch(queue(), 5, 5, MATRICES(a), LISTS(pivots), 3, SCRATCH); });
    require(batch.info() == 1 && batch.ids() == std::vector<long>{1}, "the wrong problems failed");
    auto inner =
        thrown<lapack::computation_error>("getrf", [&] { std::rethrow_exception(batch.exceptions().at(0)); });
    require(inner.info() == 3, "the inner info is wrong");
  }
}

template <class T>
void test_weibull() {
  describe("weibull", sizeof(T));
  constexpr long count = 4000;
  Array<T> values(count, 1);
  mkl::rng::mcg59 engine(queue(), 7);
  mkl::rng::weibull<T> distribution(3, 10, 2);
  // The call must return while its dependency is still running.
  std::promise<void> returned;
  sycl::event task = queue().submit(
      [&](sycl::handler& handler) { handler.host_task([&] { returned.get_future().wait(); }); });
  sycl::event drawing = mkl::rng::generate(distribution, engine, count, values.data, {task});
  returned.set_value();
  drawing.wait();
  values.accept();
  sycl::buffer<T> buffer(count);
  thrown<mkl::unimplemented>("rng::weibull",
                             [&] { mkl::rng::generate(distribution, engine, count, buffer); });
  thrown<mkl::invalid_argument>("r is too small",
                                [&] { mkl::rng::generate(distribution, engine, 2 * count, values.data); });
  Numbers drawn = values[0].values;
  for (double x : {11.0, 11.5, 12.0, 12.5}) {
    double below =
        std::count_if(drawn.begin(), drawn.end(), [&](Number number) { return number.real() < x; });
    require(std::abs(below / count - (1 - std::exp(-std::pow((x - 10) / 2, 3)))) < 0.03,
            "the distribution is wrong");
  }
}

// Most calls are empty products and refused ones, which take the same way through libsycl and the exceptions.
inline void test_leaks(long calls) {
  describe("leaks");
  List<float> values{1, 0};
  // HIP frees its commands a thousand at a time, so this takes the least over more than that many.
  auto allocated_after = [&](long count) {
    size_t least = SIZE_MAX;
    for (long left = count; left > 0; left--) {
      blas::scal(queue(), 0, 2.0f, values.data, 1);
      if (left % 10 == 0) {
        thrown<mkl::invalid_argument>("n is negative",
                                      [&] { blas::scal(queue(), -1, 2.0f, values.data, 1); });
        add_square(queue(), values.data, values.data + 1).wait();
        least = left < 12'000 ? std::min(least, mallinfo2().uordblks) : least;
      }
    }
    return least;
  };
  long before = allocated_after(24'000), growth = allocated_after(calls) - before;
  require(growth < 64 << 10, "grew by " + std::to_string(growth) + " bytes");
}

// Two products that use different rows of the same columns, and then two that write the same ones in no
// order.
inline void make_race(bool is_mistaken) {
  Array<float> a(4, 4), c(4, 4);
  sycl::queue unordered;
  for (long row : {0, is_mistaken ? 1 : 2}) {
    blas::gemm(unordered, transpose::N, transpose::N, 2, 4, 4, 1.0f, MATRIX(a), MATRIX(a), 0.0f, c.data + row,
               c.ld);
  }
  unordered.wait();
}

inline void print_product() {
  List<float> values{3, 1};
  add_square(queue(), values.data, values.data + 1).wait();
  std::printf("%g\n", values.data[1]);
}

// oneMKL can answer this on any device, and needs far more than the one element that urhip asks for.
inline void print_scratchpad_size() {
  std::printf("%ld\n", lapack::getri_scratchpad_size<float>(queue(), 8, 8));
}
