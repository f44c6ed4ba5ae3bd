// Each BLAS routine against a plain reference. Odd sizes near `order`, and every flag when that is small.
#pragma once

#include <oneapi/mkl/blas.hpp>

#include "support.hpp"

// Calls a routine in the layout that `by_rows` chooses.
#define BLAS(routine, ...)                                                                                   \
  (by_rows ? mkl::blas::row_major::routine(queue(), __VA_ARGS__)                                             \
           : mkl::blas::column_major::routine(queue(), __VA_ARGS__))

constexpr transpose transposes[] = {transpose::N, transpose::T, transpose::C};

template <class T>
Array<T> operand(transpose trans, long rows, long columns, long batch, bool by_rows) {
  return trans == transpose::N ? Array<T>(rows, columns, batch, by_rows)
                               : Array<T>(columns, rows, batch, by_rows);
}

inline void expect_product(Layout& c, Number alpha, Layout& a, transpose ta, Layout& b, transpose tb,
                           Number beta) {
  for (long at = 0; at < c.batch; at++) {
    c.set(at, (a[at].after(ta) * b[at].after(tb)).scaled(alpha) + c[at].scaled(beta));
  }
}

template <class In, class Out, class Scalar>
void test_gemm(long order, bool by_rows) {
  long m = order, n = order + 2, k = order + 4, turn = 0;
  Scalar alpha = narrow<Scalar>({2, 1}), beta = narrow<Scalar>({-3, 2});
  for (transpose ta : transposes) {
    for (transpose tb : transposes) {
      if (order > 20 && (ta != transpose::N || tb != transpose::C)) {
        continue;
      }
      long batch = ++turn % 3 == 0 ? 3 : 1;
      describe("gemm", sizeof(In), sizeof(Out), is_complex<In>, by_rows, order, ta, tb, batch);
      auto a = operand<In>(ta, m, k, batch, by_rows), b = operand<In>(tb, k, n, batch, by_rows);
      Array<Out> c(m, n, batch, by_rows);
      if (batch > 1) {
        BLAS(gemm_batch, ta, tb, m, n, k, alpha, a.data, a.ld, a.stride, b.data, b.ld, b.stride, beta, c.data,
             c.ld, c.stride, batch);
      } else {
        // Each scalar may be a value, or lie in USM or in plain memory.
        List<Scalar> shared{alpha};
        using Either = mkl::value_or_pointer<Scalar>;
        BLAS(gemm, ta, tb, m, n, k, turn == 2 ? Either(shared.data) : Either(alpha), a.data, a.ld, b.data,
             b.ld, turn == 4 ? Either(&beta) : Either(beta), c.data, c.ld);
      }
      expect_product(c, widen(alpha), a, ta, b, tb, widen(beta));
      c.check();
    }
  }

  describe("grouped gemm", sizeof(In), sizeof(Out), is_complex<In>, by_rows, order);
  Array<In> a(3, 5, 2, by_rows), b(5, 2, 2, by_rows), d(k, m, 1, by_rows), e(k, 3, 1, by_rows);
  Array<Out> c(3, 2, 2, by_rows), f(m, 3, 1, by_rows);
  List<const In*> left{a.data + a.stride, a.data, d.data}, right{b.data + b.stride, b.data, e.data};
  List<Out*> results{c.data + c.stride, c.data, f.data};
  transpose ta[] = {transpose::N, transpose::T}, tb[] = {transpose::N, transpose::N};
  long ms[] = {3, m}, ns[] = {2, 3}, ks[] = {5, k}, lda[] = {a.ld, d.ld}, ldb[] = {b.ld, e.ld},
       ldc[] = {c.ld, f.ld};
  long sizes[] = {2, 1};
  Scalar alphas[] = {alpha, beta}, betas[] = {beta, Scalar(0)};
  BLAS(gemm_batch, ta, tb, ms, ns, ks, alphas, left.data, lda, right.data, ldb, betas, results.data, ldc, 2,
       sizes);
  expect_product(c, widen(alpha), a, ta[0], b, tb[0], widen(beta));
  expect_product(f, widen(beta), d, ta[1], e, tb[1], 0);
  c.check();
  f.check();
}

// A vector is a matrix of one row, whose leading dimension is its increment.
template <class T>
void test_gemv(long order, bool by_rows) {
  T alpha = narrow<T>({0.5, 1}), beta = narrow<T>({-3, 2});
  for (transpose trans : transposes) {
    for (long sign : {1, -1}) {
      describe("gemv", sizeof(T), is_complex<T>, by_rows, order, trans, sign);
      Array<T> a(order, order + 2, 1, by_rows);
      Matrix matrix = a[0].after(trans);
      Array<T> x(1, matrix.columns), y(1, matrix.rows);
      List<T> shared{beta};
      BLAS(gemv, trans, a.rows, a.columns, alpha, a.data, a.ld, x.data, sign * x.ld, shared.data, y.data,
           y.ld);
      Matrix column = x[0].after(transpose::T);
      if (sign < 0) {
        std::reverse(column.values.begin(), column.values.end());
      }
      y.set(0, (matrix * column).after(transpose::T).scaled(widen(alpha)) + y[0].scaled(widen(beta)));
      y.check();
    }
  }
}

template <class T, class Scalar = T>
void test_scal(long order, bool by_rows) {
  describe("scal", sizeof(T), sizeof(Scalar), by_rows, order);
  Array<T> x(1, order);
  Scalar alpha = narrow<Scalar>({1.5, -2});
  BLAS(scal, order, alpha, x.data, x.ld);
  x.set(0, x[0].scaled(widen(alpha)));
  x.check();
}

// A long one is where oneMKL's own kernel goes wrong. An increment of zero repeats x's first number.
template <class T, class Result = T>
void test_dot(long order, bool by_rows) {
  for (long sign : {1, -1, 0}) {
    long n = order > 20 && sign > 0 ? order * order : order;
    describe("dot", sizeof(T), sizeof(Result), is_complex<T>, by_rows, n, sign);
    Array<T> x(1, n), y(1, n);
    Array<Result> results(3, 1);
    Matrix column = Matrix::of(
        n, 1, [&](long at, long) { return x.expected[x.ld * (sign < 0 ? n - 1 - at : sign * at)]; });
    if constexpr (is_complex<T>) {
      BLAS(dotu, n, x.data, sign * x.ld, y.data, y.ld, results.data);
      BLAS(dotc, n, x.data, sign * x.ld, y.data, y.ld, results.data + 1);
      BLAS(dotc, 0, x.data, 1, y.data, 1, results.data + 2);
      results.expected[1] = (column.after(transpose::C) * y[0].after(transpose::T))(0, 0);
    } else {
      BLAS(dot, n, x.data, sign * x.ld, y.data, y.ld, results.data);
      BLAS(dot, 0, x.data, 1, y.data, 1, results.data + 2);
    }
    results.expected[0] = (y[0] * column)(0, 0);
    results.expected[2] = 0;
    results.check();
  }
}

template <class T>
void test_axpy_and_copy(long order, bool by_rows) {
  describe("axpy and copy", sizeof(T), is_complex<T>, by_rows, order);
  Array<T> x(1, order, 2), y(1, order, 2);
  T alpha = narrow<T>({1.5, -2});
  BLAS(copy, order, x.data, x.ld, y.data, y.ld);
  BLAS(axpy_batch, order, alpha, x.data, x.ld, x.stride, y.data, y.ld, y.stride, 2);
  y.set(0, x[0].scaled(1.0 + widen(alpha)));
  y.set(1, x[1].scaled(widen(alpha)) + y[1]);
  y.check();
}

template <class T>
void test_syrk(long order, bool by_rows) {
  T alpha = narrow<T>({0.5, 1}), beta = narrow<T>({-3, 2});
  for (uplo half : {uplo::U, uplo::L}) {
    for (transpose trans : {transpose::N, transpose::T}) {
      describe("syrk", sizeof(T), is_complex<T>, by_rows, order, half, trans);
      auto a = operand<T>(trans, order, 5, 1, by_rows);
      Array<T> c(order, order, 1, by_rows);
      BLAS(syrk, half, trans, order, 5, alpha, a.data, a.ld, beta, c.data, c.ld);
      Matrix product = a[0].after(trans) * a[0].after(trans).after(transpose::T);
      c.set(0, (product.scaled(widen(alpha)) + c[0].scaled(widen(beta))).beside(half, c[0]));
      c.check();
    }
  }
}

template <class T>
void test_trsm(long order, bool by_rows) {
  T alpha = narrow<T>({0.5, 1});
  for (int turn = order > 20 ? 22 : 0; turn < 24; turn++) {
    auto side = turn & 1 ? mkl::side::R : mkl::side::L;
    auto half = turn & 2 ? uplo::U : uplo::L;
    auto diag = turn & 4 ? mkl::diag::U : mkl::diag::N;
    transpose trans = transposes[turn / 8];
    long batch = turn % 5 == 0 ? 2 : 1, m = side == mkl::side::L ? order : 3, n = order + 3 - m;
    describe("trsm", sizeof(T), is_complex<T>, by_rows, order, turn);
    Array<T> a(order, order, batch, by_rows), b(m, n, batch, by_rows);
    for (long at = 0; at < batch; at++) {
      a.set(at, a[at].scaled(1.0 / order) + Matrix::identity(order).scaled(2));
    }
    a.upload();
    Layout given = b;
    batch > 1 ? BLAS(trsm_batch, side, half, trans, diag, m, n, alpha, a.data, a.ld, a.stride, b.data, b.ld,
                     b.stride, batch)
              : BLAS(trsm, side, half, trans, diag, m, n, alpha, a.data, a.ld, b.data, b.ld);
    b.accept();
    for (long at = 0; at < batch; at++) {
      Matrix factor = a[at].triangle(half, diag == mkl::diag::U).after(trans);
      Matrix product = side == mkl::side::L ? factor * b[at] : b[at] * factor;
      require_close(product.values, given[at].scaled(widen(alpha)).values, tolerance<T>, "A X");
    }
  }
}

template <class T>
void test_strided_gemv_and_syrk(long order, bool by_rows) {
  describe("strided gemv and syrk", sizeof(T), is_complex<T>, by_rows, order);
  T alpha = narrow<T>({0.5, 1}), beta = narrow<T>({-3, 2});
  Array<T> a(order, 5, 2, by_rows), c(order, order, 2, by_rows), x(1, order, 2), y(1, 5, 2);
  BLAS(gemv_batch, transpose::C, order, 5, alpha, a.data, a.ld, a.stride, x.data, x.ld, x.stride, beta,
       y.data, y.ld, y.stride, 2);
  BLAS(syrk_batch, uplo::L, transpose::N, order, 5, alpha, a.data, a.ld, a.stride, beta, c.data, c.ld,
       c.stride, 2);
  for (long at = 0; at < 2; at++) {
    Matrix column = a[at].after(transpose::C) * x[at].after(transpose::T),
           square = a[at] * a[at].after(transpose::T);
    y.set(at, column.after(transpose::T).scaled(widen(alpha)) + y[at].scaled(widen(beta)));
    c.set(at, (square.scaled(widen(alpha)) + c[at].scaled(widen(beta))).beside(uplo::L, c[at]));
  }
  y.check();
  c.check();
}

template <class T>
void test_blas_in(long order, bool by_rows) {
  test_gemm<T, T, T>(order, by_rows);
  test_gemv<T>(order, by_rows);
  test_scal<T>(order, by_rows);
  test_scal<T, Real<T>>(order, by_rows);
  test_dot<T>(order, by_rows);
  test_axpy_and_copy<T>(order, by_rows);
  test_syrk<T>(order, by_rows);
  test_trsm<T>(order, by_rows);
  test_strided_gemv_and_syrk<T>(order, by_rows);
}

inline void test_blas(long order) {
  for (bool by_rows : {false, true}) {
    test_blas_in<float>(order, by_rows);
    test_blas_in<double>(order, by_rows);
    test_blas_in<std::complex<float>>(order, by_rows);
    test_blas_in<std::complex<double>>(order, by_rows);
    test_gemm<sycl::half, sycl::half, sycl::half>(order, by_rows);
    test_gemm<sycl::half, float, float>(order, by_rows);
    test_gemm<bfloat16, bfloat16, float>(order, by_rows);
    test_gemm<bfloat16, float, float>(order, by_rows);
    test_gemm<std::int8_t, std::int32_t, float>(order, by_rows);
    test_gemm<std::int8_t, float, float>(order, by_rows);
    test_dot<float, double>(order, by_rows);
    test_dot<sycl::half>(order, by_rows);
    test_scal<sycl::half>(order, by_rows);
    test_scal<bfloat16>(order, by_rows);
  }
}
