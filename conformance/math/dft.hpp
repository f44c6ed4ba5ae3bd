// Fourier transforms against their definition, forward and then back.
#pragma once

#include <numbers>
#include <oneapi/mkl/dft.hpp>

#include "support.hpp"

namespace dft = mkl::dft;
using Setting = dft::config_param;
using Counts = std::vector<long>;

// An offset and then a stride for each dimension, as oneMKL lists them, and the distance between transforms.
struct Side {
  Counts strides;
  long distance;

  // Rows of `row` elements, `step` apart, with `gap` more after each row and each plane.
  static Side padded(const Counts& lengths, long offset, long step, long row, long gap) {
    Counts strides{step};
    long reach = row * step + gap;
    for (size_t axis = lengths.size() - 1; axis-- > 0;) {
      strides.insert(strides.begin(), reach);
      reach = reach * lengths[axis] + gap;
    }
    strides.insert(strides.begin(), offset);
    return {strides, reach};
  }

  long place(long problem, const Counts& index) const {
    return std::inner_product(index.begin(), index.end(), strides.begin() + 1,
                              strides[0] + problem * distance);
  }
};

inline std::vector<Counts> indices(const Counts& lengths) {
  std::vector<Counts> all{{}};
  for (long length : lengths) {
    std::vector<Counts> longer;
    for (const Counts& start : all) {
      for (long last = 0; last < length; last++) {
        longer.emplace_back(start).push_back(last);
      }
    }
    all = longer;
  }
  return all;
}

inline Number fourier_sum(const Numbers& values, const Side& side, long problem, const Counts& lengths,
                          const std::vector<Counts>& all, const Counts& frequency) {
  Number sum;
  for (const Counts& index : all) {
    double turns = 0;
    for (size_t axis = 0; axis < lengths.size(); axis++) {
      turns += static_cast<double>(index[axis] * frequency[axis] % lengths[axis]) / lengths[axis];
    }
    sum += values[side.place(problem, index)] * std::polar(1.0, -2 * std::numbers::pi * turns);
  }
  return sum;
}

// T is the type of the forward domain.
template <class T>
void test_transform(Counts lengths, long batch, bool is_in_place, long step, long gap) {
  describe("DFT", sizeof(T), is_complex<T>, lengths.size(), lengths.back(), batch, is_in_place, step, gap);
  using Complex = std::complex<Real<T>>;
  constexpr auto precision = sizeof(Real<T>) == 8 ? dft::precision::DOUBLE : dft::precision::SINGLE;
  using Descriptor = dft::descriptor<precision, is_complex<T> ? dft::domain::COMPLEX : dft::domain::REAL>;
  Counts kept = lengths;
  kept.back() = is_complex<T> ? lengths.back() : lengths.back() / 2 + 1;
  Side backward = Side::padded(lengths, gap, is_in_place ? step : 1, kept.back(), gap);
  long width = is_complex<T> ? 1 : 2;
  Side forward = is_in_place ? Side::padded(lengths, width * gap, step, width * kept.back(), width * gap)
                             : Side::padded(lengths, 2 * gap, step, lengths.back(), gap);
  auto all = indices(lengths);

  Descriptor first(lengths);
  first.set_value(Setting::PLACEMENT,
                  is_in_place ? dft::config_value::INPLACE : dft::config_value::NOT_INPLACE);
  first.set_value(Setting::NUMBER_OF_TRANSFORMS, batch);
  first.set_value(Setting::FWD_STRIDES, forward.strides);
  first.set_value(Setting::BWD_STRIDES, backward.strides);
  first.set_value(Setting::FWD_DISTANCE, forward.distance);
  first.set_value(Setting::BWD_DISTANCE, backward.distance);
  first.set_value(Setting::FORWARD_SCALE, 0.5);
  first.set_value(Setting::BACKWARD_SCALE, 2.0 / all.size());
  first.commit(queue());
  Descriptor descriptor = std::move(first);

  Array<T> signal(forward.strides[0] + batch * forward.distance, 1);
  Array<Complex> spectrum(backward.strides[0] + batch * backward.distance, 1);
  if (is_in_place) {
    dft::compute_forward(descriptor, signal.data);
    queue().memcpy(spectrum.data, signal.data, spectrum.rows * sizeof(Complex));
    spectrum.accept();
  } else {
    dft::compute_forward(descriptor, signal.data, spectrum.data);
    signal.check();
  }
  for (long problem = 0; problem < batch; problem++) {
    for (const Counts& frequency : indices(kept)) {
      spectrum.expected[backward.place(problem, frequency)] =
          0.5 * fourier_sum(signal.expected, forward, problem, lengths, all, frequency);
    }
  }
  spectrum.check();

  Numbers original = signal.expected;
  if (is_in_place) {
    dft::compute_backward(descriptor, signal.data);
    signal.accept();
  } else {
    for (Number& number : signal.expected) {
      number = 7;
    }
    signal.upload();
    dft::compute_backward(descriptor, spectrum.data, signal.data);
    spectrum.check();
  }
  for (long problem = 0; problem < batch; problem++) {
    for (const Counts& index : all) {
      signal.expected[forward.place(problem, index)] = original[forward.place(problem, index)];
    }
  }
  signal.check();
}

template <class T>
void test_dft_in(long order) {
  if (order > 20) {
    test_transform<T>({order}, 2, false, 1, 0);
    test_transform<T>({3, order + 1}, 1, true, 1, 0);
    return;
  }
  test_transform<T>({order}, 3, false, 2, 1);
  test_transform<T>({order + 1}, 2, true, 1, 1);
  test_transform<T>({4, order}, 2, false, 3, 2);
  test_transform<T>({3, 4, order}, 1, true, 1, 0);
  test_transform<T>({5, 3, order + 1}, 2, false, 1, 3);
}

inline void test_dft(long order) {
  test_dft_in<float>(order);
  test_dft_in<double>(order);
  test_dft_in<std::complex<float>>(order);
  test_dft_in<std::complex<double>>(order);
}

inline void test_descriptor() {
  describe("a descriptor");
  using Descriptor = dft::descriptor<dft::precision::SINGLE, dft::domain::COMPLEX>;
  Descriptor descriptor(4);
  auto is_committed = [&] {
    dft::config_value status{};
    descriptor.get_value(Setting::COMMIT_STATUS, &status);
    return status == dft::config_value::COMMITTED;
  };
  List<std::complex<float>> values{1, 1, 1, 1};
  require(!is_committed(), "committed from the start");
  descriptor.set_value(Setting::WORKSPACE_PLACEMENT, dft::config_value::WORKSPACE_EXTERNAL);
  descriptor.commit(queue());
  require(is_committed(), "not committed");
  long bytes = -1;
  descriptor.get_value(Setting::WORKSPACE_EXTERNAL_BYTES, &bytes);
  require(bytes == 0, "wants a workspace");
  descriptor.set_workspace(static_cast<float*>(nullptr));
  descriptor.set_value(Setting::FORWARD_SCALE, 10.0f);
  require(!is_committed(), "still committed after a change");
  // The descriptor is then all that keeps this queue.
  {
    sycl::queue another;
    descriptor.commit(another);
  }
  dft::compute_forward(descriptor, values.data).wait();
  require(values.data[0] == 40.0f && values.data[1] == 0.0f, "the new scale is not used");
  thrown<mkl::invalid_argument>("placement",
                                [&] { dft::compute_forward(descriptor, values.data, values.data); });
  thrown<mkl::invalid_argument>("input is too small",
                                [&] { dft::compute_forward(descriptor, values.data + 1); });

  descriptor.set_value(Setting::NUMBER_OF_TRANSFORMS, 2);
  descriptor.set_value(Setting::FWD_DISTANCE, 0);
  thrown<mkl::invalid_argument>("distance", [&] { descriptor.commit(queue()); });
  thrown<mkl::uninitialized>("not committed", [&] { dft::compute_forward(descriptor, values.data); });

  descriptor = Descriptor(2);
  descriptor.commit(queue());
  dft::compute_forward(descriptor, values.data).wait();
  require(values.data[0] == 40.0f && values.data[1] == 40.0f, "the assigned descriptor is not used");
}
