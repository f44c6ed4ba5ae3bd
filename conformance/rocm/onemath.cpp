// Runs oneMath's generator and matrix product between SYCL kernels, and checks the results against the
// host's. Prints a line for each case, and fails if any is wrong.
#include <oneapi/math/blas.hpp>
#include <oneapi/math/rng.hpp>
#include <sycl/sycl.hpp>

#include <algorithm>
#include <cstdio>
#include <set>
#include <string>
#include <vector>

namespace {

namespace blas = oneapi::math::blas::column_major;
namespace rng = oneapi::math::rng;

constexpr int order = 48, elements = order * order;
// More than an out-of-order queue has streams.
constexpr int chains = 6;
constexpr auto as_it_is = oneapi::math::transpose::nontrans;

// The factors are small integers, so that every product is exact.
template <class T>
T left_factor(float random) {
  return T(int(random * 8));
}

template <class T>
T right_factor(int index) {
  return T(index % 5 - 2);
}

template <class T>
bool is_right(const std::vector<float>& random, const std::vector<T>& result) {
  const auto [least, greatest] = std::minmax_element(random.begin(), random.end());
  bool right = *least >= 0 && *greatest <= 1 && std::set(random.begin(), random.end()).size() > elements / 2;
  for (int column = 0; column < order; ++column)
    for (int row = 0; row < order; ++row) {
      T sum = 1;
      for (int along = 0; along < order; ++along)
        sum += left_factor<T>(random[along * order + row]) * right_factor<T>(column * order + along);
      right &= result[column * order + row] == sum;
    }
  return right;
}

// Each chain is a kernel, the generator, a kernel, gemm and a kernel. Only events order them.
template <class T>
bool with_pointers(sycl::queue& queue) {
  rng::philox4x32x10 engine(queue, 7);
  float* const all_random = sycl::malloc_device<float>(chains * elements, queue);
  T* const matrices = sycl::malloc_device<T>(chains * 3 * elements, queue);
  std::vector<sycl::event> generated, finished;
  for (int chain = 0; chain < chains; ++chain) {
    float* const random = all_random + chain * elements;
    const auto cleared = queue.parallel_for(elements, [=](size_t index) { random[index] = -1; });
    generated.push_back(rng::generate(rng::uniform<float>(), engine, elements, random, {cleared}));
  }
  for (int chain = 0; chain < chains; ++chain) {
    const float* const random = all_random + chain * elements;
    T *const a = matrices + chain * 3 * elements, *const b = a + elements, *const c = b + elements;
    const auto prepared = queue.parallel_for(elements, generated[chain], [=](size_t index) {
      a[index] = left_factor<T>(random[index]);
      b[index] = right_factor<T>(index);
    });
    const auto multiplied = blas::gemm(queue, as_it_is, as_it_is, order, order, order, T(1), a, order, b,
                                       order, T(0), c, order, {prepared});
    finished.push_back(queue.parallel_for(elements, multiplied, [=](size_t index) { c[index] += 1; }));
  }
  bool right = true;
  for (int chain = 0; chain < chains; ++chain) {
    std::vector<float> random(elements);
    std::vector<T> result(elements);
    queue.copy(all_random + chain * elements, random.data(), elements, finished[chain]).wait();
    queue.copy(matrices + (chain * 3 + 2) * elements, result.data(), elements, finished[chain]).wait();
    right &= is_right(random, result);
  }
  sycl::free(all_random, queue);
  sycl::free(matrices, queue);
  return right;
}

// The same steps, ordered by accessors.
template <class T>
bool with_buffers(sycl::queue& queue) {
  rng::mrg32k3a engine(queue, 7);
  sycl::buffer<float> random(elements);
  sycl::buffer<T> a(elements), b(elements), c(elements);
  rng::generate(rng::uniform<float>(), engine, elements, random);
  queue.submit([&](sycl::handler& handler) {
    const sycl::accessor from(random, handler, sycl::read_only);
    const sycl::accessor left(a, handler, sycl::write_only), right(b, handler, sycl::write_only);
    handler.parallel_for(elements, [=](size_t index) {
      left[index] = left_factor<T>(from[index]);
      right[index] = right_factor<T>(index);
    });
  });
  blas::gemm(queue, as_it_is, as_it_is, order, order, order, T(1), a, order, b, order, T(0), c, order);
  queue.submit([&](sycl::handler& handler) {
    const sycl::accessor product(c, handler);
    handler.parallel_for(elements, [=](size_t index) { product[index] += 1; });
  });
  const sycl::host_accessor result(c, sycl::read_only);
  const sycl::host_accessor numbers(random, sycl::read_only);
  return is_right<T>({numbers.begin(), numbers.end()}, {result.begin(), result.end()});
}

bool report(const std::string& name, bool right) {
  std::printf("%s: %s\n", name.c_str(), right ? "right" : "WRONG");
  return right;
}

bool check(const std::string& name, sycl::queue queue) {
  bool right = report(name + ", pointers, float", with_pointers<float>(queue));
  right &= report(name + ", pointers, double", with_pointers<double>(queue));
  right &= report(name + ", buffers, float", with_buffers<float>(queue));
  right &= report(name + ", buffers, double", with_buffers<double>(queue));
  return right;
}

} // namespace

int main() {
  const sycl::device gpu(sycl::gpu_selector_v);
  bool right = check("in order", sycl::queue(gpu, sycl::property::queue::in_order()));
  right &= check("out of order", sycl::queue(gpu));
  return right ? 0 : 1;
}
