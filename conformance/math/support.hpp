// Arrays on the GPU beside their expected values, which are complex doubles whatever the type.
#pragma once

#include <sycl/sycl.hpp>

#include <cmath>
#include <complex>
#include <cstdio>
#include <cstdlib>
#include <oneapi/mkl/exceptions.hpp>
#include <oneapi/mkl/types.hpp>
#include <random>
#include <string>
#include <vector>

namespace mkl = oneapi::mkl;
using mkl::transpose;
using mkl::uplo;
using Number = std::complex<double>;
using Numbers = std::vector<Number>;
using bfloat16 = sycl::ext::oneapi::bfloat16;

inline sycl::queue& queue() {
  static sycl::queue made{sycl::property::queue::in_order{}};
  return made;
}

// What is being tested, for the message of a failure.
inline thread_local std::string subject;

inline void require(bool holds, const std::string& what) {
  if (!holds) {
    std::fprintf(stderr, "%s: %s\n", subject.c_str(), what.c_str());
    std::_Exit(1);
  }
}

template <class... Parts>
void describe(const char* routine, Parts... parts) {
  subject = routine;
  ((subject += " " + std::to_string(static_cast<long>(parts))), ...);
}

template <class T>
constexpr bool is_complex = false;
template <class T>
constexpr bool is_complex<std::complex<T>> = true;

template <class T>
using Real = decltype(std::abs(T()));

template <class T>
constexpr double tolerance = sizeof(T) == 2                          ? 2e-2
                             : sizeof(T) == (is_complex<T> ? 16 : 8) ? 1e-11
                                                                     : 2e-4;

template <class T>
T narrow(Number number) {
  if constexpr (is_complex<T>) {
    return T(number);
  } else if constexpr (sizeof(T) == 2) {
    return T(static_cast<float>(number.real()));
  } else {
    return static_cast<T>(number.real());
  }
}

template <class T>
Number widen(T value) {
  if constexpr (is_complex<T>) {
    return Number(value);
  } else if constexpr (sizeof(T) == 2) {
    return static_cast<float>(value);
  } else {
    return static_cast<double>(value);
  }
}

inline void require_close(const Numbers& got, const Numbers& expected, double tolerance, const char* what) {
  double scale = 1;
  for (Number number : expected) {
    scale = std::max(scale, std::norm(number));
  }
  require(got.size() == expected.size(), what);
  for (size_t at = 0; at < got.size(); at++) {
    if (!(std::norm(got[at] - expected[at]) <= tolerance * tolerance * scale)) {
      require(false, std::string(what) + " has " + std::to_string(got[at].real()) + " at " +
                         std::to_string(at) + ", not " + std::to_string(expected[at].real()));
    }
  }
}

// A dense matrix of the reference.
struct Matrix {
  long rows, columns;
  Numbers values = Numbers(rows * columns);

  Number& operator()(long row, long column) { return values[column * rows + row]; }

  template <class Element>
  static Matrix of(long rows, long columns, Element element) {
    Matrix made{rows, columns};
    for (long at = 0; at < rows * columns; at++) {
      made.values[at] = element(at % rows, at / rows);
    }
    return made;
  }

  static Matrix identity(long order) {
    return of(order, order, [](long row, long column) { return Number(row == column); });
  }

  Matrix after(transpose trans) {
    if (trans == transpose::N) {
      return *this;
    }
    return of(columns, rows, [&](long row, long column) {
      return trans == transpose::C ? std::conj((*this)(column, row)) : (*this)(column, row);
    });
  }

  Matrix corner(long first_rows, long first_columns) {
    return of(first_rows, first_columns, [&](long row, long column) { return (*this)(row, column); });
  }

  // With zeros in the other half.
  Matrix triangle(uplo half, bool has_unit_diagonal = false) {
    return of(rows, columns, [&](long row, long column) {
      bool is_inside = half == uplo::U ? row <= column : row >= column;
      return has_unit_diagonal && row == column ? 1 : is_inside ? (*this)(row, column) : 0;
    });
  }

  // With the other half taken from `other`.
  Matrix beside(uplo half, Matrix other) {
    return of(rows, columns, [&](long row, long column) {
      return (half == uplo::U ? row <= column : row >= column) ? (*this)(row, column) : other(row, column);
    });
  }

  Matrix operator*(Matrix right) {
    Matrix product{rows, right.columns};
    for (long column = 0; column < right.columns; column++) {
      for (long inner = 0; inner < columns; inner++) {
        for (long row = 0; row < rows; row++) {
          product(row, column) += (*this)(row, inner) * right(inner, column);
        }
      }
    }
    return product;
  }

  Matrix scaled(Number factor) {
    return of(rows, columns, [&](long row, long column) { return factor * (*this)(row, column); });
  }

  Matrix operator+(Matrix other) {
    return of(rows, columns,
              [&](long row, long column) { return (*this)(row, column) + other(row, column); });
  }
};

// A batch of matrices with gaps between their columns and between each other. It starts with random numbers.
struct Layout {
  long rows, columns, batch;
  bool is_row_major;
  long ld = (is_row_major ? columns : rows) + 3;
  long stride = ld * (is_row_major ? rows : columns) + 5;
  // What the device should have, gaps included.
  Numbers expected = Numbers(stride * batch);

  long place(long problem, long row, long column) const {
    return problem * stride + (is_row_major ? row * ld + column : column * ld + row);
  }

  Matrix get(long problem, const Numbers& from) const {
    return Matrix::of(rows, columns,
                      [&](long row, long column) { return from[place(problem, row, column)]; });
  }

  Matrix operator[](long problem) const { return get(problem, expected); }

  void set(long problem, Matrix matrix) {
    for (long at = 0; at < rows * columns; at++) {
      expected[place(problem, at % rows, at / rows)] = matrix.values[at];
    }
  }
};

template <class T>
struct Array : Layout {
  T* data = sycl::malloc_device<T>(expected.size(), queue());

  Array(long rows, long columns, long batch = 1, bool is_row_major = false)
      : Layout{rows, columns, batch, is_row_major} {
    static thread_local std::mt19937 generator;
    std::uniform_real_distribution<double> part(std::is_integral_v<T> ? -100 : -1,
                                                std::is_integral_v<T> ? 100 : 1);
    for (Number& number : expected) {
      number = widen(narrow<T>({part(generator), part(generator)}));
    }
    upload();
  }

  Array(const Array&) = delete;
  ~Array() { sycl::free(data, queue()); }

  void upload() {
    std::vector<T> values;
    for (Number& number : expected) {
      values.push_back(narrow<T>(number));
      number = widen(values.back());
    }
    queue().memcpy(data, values.data(), values.size() * sizeof(T)).wait();
  }

  Numbers download() {
    std::vector<T> values(expected.size());
    queue().memcpy(values.data(), data, values.size() * sizeof(T)).wait();
    Numbers wide;
    for (T value : values) {
      wide.push_back(widen(value));
    }
    return wide;
  }

  void check() {
    require_close(download(), expected, std::is_integral_v<T> ? 0 : tolerance<T>, "the result");
  }

  // Takes the device's matrices for right, and checks that the gaps are as they were.
  void accept() {
    Numbers got = download();
    for (long problem = 0; problem < batch; problem++) {
      set(problem, get(problem, got));
    }
    require_close(got, expected, 0, "a gap");
  }
};

// A list in shared memory, such as a grouped batch takes.
template <class T>
struct List {
  T* data;

  List(std::initializer_list<T> values) : data(sycl::malloc_shared<T>(values.size(), queue())) {
    std::copy(values.begin(), values.end(), data);
  }

  List(const List&) = delete;
  ~List() {
    queue().wait();
    sycl::free(data, queue());
  }
};

// Returns the exception that the call must throw.
template <class Exception, class Call>
Exception thrown(const char* words, Call call) {
  try {
    call();
  } catch (const Exception& exception) {
    require(std::string(exception.what()).find(words) != std::string::npos, exception.what());
    return exception;
  }
  require(false, std::string("no exception about ") + words);
  std::abort();
}
