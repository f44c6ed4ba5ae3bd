// Each LAPACK routine, by multiplying its results back together.
#pragma once

#include <oneapi/mkl/lapack.hpp>

#include "support.hpp"

namespace lapack = mkl::lapack;

// The program's scratchpad, and its size. Every routine asks for one element.
#define SCRATCH scratch.data, lapack::getrf_scratchpad_size<T>(queue(), 1, 1, 1)
#define MATRIX(array) array.data, array.ld
#define MATRICES(array) array.data, array.ld, array.stride
#define LISTS(array) array.data, array.stride

template <class T>
void require_equal(Matrix got, Matrix expected, const char* what) {
  require_close(got.values, expected.values, tolerance<T>, what);
}

// Makes each matrix well conditioned, with its large elements off the diagonal, so that rows must change
// places.
template <class T>
void make_regular(Array<T>& a) {
  for (long at = 0; at < a.batch; at++) {
    auto shifted = [&](long row, long column) { return Number(row == (column + 1) % a.rows ? 3 : 0); };
    a.set(at, a[at].scaled(1 / std::sqrt(a.rows)) + Matrix::of(a.rows, a.columns, shifted));
  }
  a.upload();
}

// Gives each matrix a positive definite half, and returns the whole ones.
template <class T>
std::vector<Matrix> make_definite(Array<T>& a, uplo half) {
  std::vector<Matrix> whole;
  for (long at = 0; at < a.batch; at++) {
    whole.push_back((a[at] + a[at].after(transpose::C)).scaled(1.0 / a.rows) +
                    Matrix::identity(a.rows).scaled(3));
    a.set(at, whole.back().beside(half, a[at]));
  }
  a.upload();
  return whole;
}

template <class T>
void test_lu(long n, long batch) {
  describe("LU", sizeof(T), is_complex<T>, n, batch);
  Array<T> a(n, n, batch), b(n, 3, batch), scratch(1, 1);
  Array<long> pivots(n, 1, batch);
  make_regular(a);
  Layout given = a, sides = b;
  batch > 1 ? lapack::getrf_batch(queue(), n, n, MATRICES(a), LISTS(pivots), batch, SCRATCH)
            : lapack::getrf(queue(), n, n, MATRIX(a), pivots.data, SCRATCH);
  transpose trans = batch > 1 ? transpose::N : transpose::C;
  batch > 1
      ? lapack::getrs_batch(queue(), trans, n, 3, MATRICES(a), LISTS(pivots), MATRICES(b), batch, SCRATCH)
      : lapack::getrs(queue(), trans, n, 3, MATRIX(a), pivots.data, MATRIX(b), SCRATCH);
  a.accept(), b.accept(), pivots.accept();
  for (long at = 0; at < batch; at++) {
    Matrix permuted = given[at], order = pivots[at];
    for (long row = 0; row < n; row++) {
      long other = static_cast<long>(order(row, 0).real()) - 1;
      require(row <= other && other < n, "a pivot is out of range");
      for (long column = 0; column < n; column++) {
        std::swap(permuted(row, column), permuted(other, column));
      }
    }
    require_equal<T>(a[at].triangle(uplo::L, true) * a[at].triangle(uplo::U), permuted, "L U");
    require_equal<T>(given[at].after(trans) * b[at], sides[at], "A X");
  }

  batch > 1 ? lapack::getri_batch(queue(), n, MATRICES(a), LISTS(pivots), batch, SCRATCH)
            : lapack::getri(queue(), n, MATRIX(a), pivots.data, SCRATCH);
  a.accept();
  require_equal<T>(given[batch - 1] * a[batch - 1], Matrix::identity(n), "A times its inverse");

  a.expected = given.expected, b.expected = sides.expected;
  a.upload(), b.upload();
  if (batch == 1) {
    lapack::gesv(queue(), n, 3, MATRIX(a), pivots.data, MATRIX(b), SCRATCH);
  } else {
    // Two groups, the second of which has all but the first problem.
    List<T*> matrices{a.data, a.data + a.stride, a.data + 2 * a.stride},
        right{b.data, b.data + b.stride, b.data + 2 * b.stride};
    List<long*> lists{pivots.data, pivots.data + pivots.stride, pivots.data + 2 * pivots.stride};
    long orders[] = {n, n}, counts[] = {3, 3}, lda[] = {a.ld, a.ld}, ldb[] = {b.ld, b.ld}, sizes[] = {1, 2};
    transpose plain[] = {transpose::N, transpose::N};
    lapack::getrf_batch(queue(), orders, orders, matrices.data, lda, lists.data, 2, sizes, SCRATCH);
    lapack::getrs_batch(queue(), plain, orders, counts, matrices.data, lda, lists.data, right.data, ldb, 2,
                        sizes, SCRATCH);
  }
  b.accept();
  for (long at = 0; at < batch; at++) {
    require_equal<T>(given[at] * b[at], sides[at], "A X, in one step or in groups");
  }
}

template <class T>
void test_cholesky(long n, long batch, uplo half) {
  describe("Cholesky", sizeof(T), is_complex<T>, n, batch, half);
  Array<T> a(n, n, batch), b(n, 3, batch), scratch(1, 1);
  auto whole = make_definite(a, half);
  Layout given = a, sides = b;
  batch > 1 ? lapack::potrf_batch(queue(), half, n, MATRICES(a), batch, SCRATCH)
            : lapack::potrf(queue(), half, n, MATRIX(a), SCRATCH);
  batch > 1 ? lapack::potrs_batch(queue(), half, n, 3, MATRICES(a), MATRICES(b), batch, SCRATCH)
            : lapack::potrs(queue(), half, n, 3, MATRIX(a), MATRIX(b), SCRATCH);
  a.accept(), b.accept();
  for (long at = 0; at < batch; at++) {
    Matrix lower = a[at].triangle(half).after(half == uplo::U ? transpose::C : transpose::N);
    require_equal<T>(lower * lower.after(transpose::C), whole[at], "L L^H");
    require_equal<T>(a[at].beside(half, given[at]), a[at], "the other half");
    require_equal<T>(whole[at] * b[at], sides[at], "A X");
  }
  lapack::potri(queue(), half, n, MATRIX(a), SCRATCH);
  a.accept();
  require_equal<T>(whole[0] * a[0].beside(half, a[0].after(transpose::C)), Matrix::identity(n),
                   "A times its inverse");
}

template <class T>
void test_qr(long n, long batch) {
  describe("QR", sizeof(T), is_complex<T>, n, batch);
  long m = n + 4;
  Array<T> a(m, n, batch), tau(n, 1, batch), c(m, 3), scratch(1, 1);
  make_regular(a);
  Layout given = a, sides = c;
  batch > 1 ? lapack::geqrf_batch(queue(), m, n, MATRICES(a), LISTS(tau), batch, SCRATCH)
            : lapack::geqrf(queue(), m, n, MATRIX(a), tau.data, SCRATCH);
  a.accept(), tau.accept();
  Layout factors = a;
  if constexpr (is_complex<T>) {
    lapack::unmqr(queue(), mkl::side::L, transpose::C, m, 3, n, MATRIX(a), tau.data, MATRIX(c), SCRATCH);
    batch > 1 ? lapack::ungqr_batch(queue(), m, n, n, MATRICES(a), LISTS(tau), batch, SCRATCH)
              : lapack::ungqr(queue(), m, n, n, MATRIX(a), tau.data, SCRATCH);
  } else {
    lapack::ormqr(queue(), mkl::side::L, transpose::T, m, 3, n, MATRIX(a), tau.data, MATRIX(c), SCRATCH);
    batch > 1 ? lapack::orgqr_batch(queue(), m, n, n, MATRICES(a), LISTS(tau), batch, SCRATCH)
              : lapack::orgqr(queue(), m, n, n, MATRIX(a), tau.data, SCRATCH);
  }
  a.accept(), c.accept();
  require_equal<T>(c[0].corner(n, 3), a[0].after(transpose::C) * sides[0], "Q^H C");
  for (long at = 0; at < batch; at++) {
    require_equal<T>(a[at] * factors[at].corner(n, n).triangle(uplo::U), given[at], "Q R");
    require_equal<T>(a[at].after(transpose::C) * a[at], Matrix::identity(n), "Q^H Q");
  }

  Array<T> b(m, 3, batch);
  Layout targets = b;
  a.expected = given.expected;
  a.upload();
  batch > 1 ? lapack::gels_batch(queue(), transpose::N, m, n, 3, MATRICES(a), MATRICES(b), batch, SCRATCH)
            : lapack::gels(queue(), transpose::N, m, n, 3, MATRIX(a), MATRIX(b), SCRATCH);
  b.accept();
  for (long at = 0; at < batch; at++) {
    Matrix adjoint = given[at].after(transpose::C);
    require_equal<T>(adjoint * (given[at] * b[at].corner(n, 3)), adjoint * targets[at],
                     "the normal equations");
  }
}

inline Matrix times_diagonal(Matrix matrix, Matrix diagonal) {
  return Matrix::of(matrix.rows, matrix.columns,
                    [&](long row, long column) { return matrix(row, column) * diagonal(column, 0); });
}

template <class T>
void test_spectra(long n, uplo half) {
  describe("eigenvalues", sizeof(T), is_complex<T>, n, half);
  Array<T> a(n, n), scratch(1, 1);
  Array<Real<T>> values(n, 1);
  Matrix whole = make_definite(a, half)[0];
  if constexpr (is_complex<T>) {
    lapack::heevd(queue(), mkl::job::V, half, n, MATRIX(a), values.data, SCRATCH);
  } else {
    lapack::syevd(queue(), mkl::job::V, half, n, MATRIX(a), values.data, SCRATCH);
  }
  a.accept(), values.accept();
  require_equal<T>(times_diagonal(a[0], values[0]) * a[0].after(transpose::C), whole, "V W V^H");

  long m = n + 2;
  auto job = half == uplo::U ? mkl::jobsvd::A : mkl::jobsvd::S;
  describe("SVD", sizeof(T), is_complex<T>, n, job);
  Array<T> b(m, n), u(m, job == mkl::jobsvd::A ? m : n), vt(n, n);
  lapack::gesvd(queue(), job, job, m, n, MATRIX(b), values.data, MATRIX(u), MATRIX(vt), SCRATCH);
  u.accept(), vt.accept(), values.accept();
  require_equal<T>(times_diagonal(u[0].corner(m, n), values[0]) * vt[0], b[0], "U S V^H");
  require_equal<T>(u[0].after(transpose::C) * u[0], Matrix::identity(u.columns), "U^H U");
}

template <class T>
void test_lapack_in(long order) {
  for (long batch : {1, 3}) {
    uplo half = (batch > 1) == is_complex<T> ? uplo::U : uplo::L;
    if (batch == 1 || order <= 20) {
      test_lu<T>(order, batch);
      test_cholesky<T>(order, batch, half);
      test_qr<T>(order, batch);
      test_spectra<T>(order, half);
    }
  }
}

inline void test_lapack(long order) {
  test_lapack_in<float>(order);
  test_lapack_in<double>(order);
  test_lapack_in<std::complex<float>>(order);
  test_lapack_in<std::complex<double>>(order);
}
