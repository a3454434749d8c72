#pragma once

#include <memory>

#include "linalg/compressed.h"
#include "linalg/operands.h"
#include "linalg/row_pass.h"
#include "runtime/device.h"

namespace gpubase {

// The products and factorisations that are worth tuning for a device.
class LinalgBackend {
 public:
  virtual ~LinalgBackend() = default;

  // a * b into `c`, which is not transposed. No extent is 0.
  virtual void multiply(DType type, const MatrixView& a, const MatrixView& b, const MatrixView& c,
                        Update update) = 0;
  void multiply(DType type, const MatrixView& a, const MatrixView& b, Buffer& result) {
    multiply(type, a, b, MatrixView::dense(result, a.rows, b.columns), {});
  }
  // Null where products, expressions and sums, one after another, are as good.
  virtual std::unique_ptr<RowPass> build_row_pass(const RowFormula& /*formula*/) { return nullptr; }

  // These work in place. They return false, having done nothing, if the matrix is more than the
  // device takes in one step; linalg/factorise.cpp then splits it.
  // Gives L from the lower triangle. Where a pivot is not positive, the diagonal is NaN or the
  // integer in `status` gets its place, from 1.
  virtual bool cholesky(DType type, const MatrixView& a, const Buffer& status) = 0;
  virtual bool lu(DType type, const MatrixView& a, const Pivots& pivots) = 0;
  virtual bool solve_triangular(DType type, const Triangle& triangle, const MatrixView& b) = 0;
  virtual void swap_rows(DType type, const MatrixView& a, const Pivots& pivots, Size count) = 0;
  // Replaces a symmetric matrix by its eigenvectors, for `values` in ascending order. False where
  // no library does that in one short call.
  virtual bool symmetric_eigen(DType /*type*/, const MatrixView& /*a*/, const Buffer& /*values*/) {
    return false;
  }

  // The largest prime that a pass of the Fourier transform takes as a radix.
  [[nodiscard]] virtual Size largest_fourier_prime() const = 0;
  virtual void fourier_pass(const FourierPass& pass, const Planes& from, const Planes& to) = 0;

  // a * b into `c`. Either may be transposed, and `c` is not empty.
  virtual void multiply_sparse(const Compressed& a, const MatrixView& b, const MatrixView& c) = 0;
  // t(a) * b into `c`, for a tall `a` that is given both ways round, and a `b` of a few columns.
  virtual void multiply_tall_sparse(const Compressed& /*a*/, const Compressed& transpose,
                                    const MatrixView& b, const MatrixView& c) {
    multiply_sparse(transpose, b, c);
  }
  virtual void weighted_gram(const WeightedGram& gram, const Buffer& result) = 0;
  // a * s in doubles, at a's own entries in these rows. The symmetric s has its `lower` triangle.
  virtual void sampled_product(const Compressed& a, const RowRange& rows, const Buffer& lower,
                               const Buffer& result) = 0;
  // Takes up to `count` steps.
  virtual void conjugate_steps(const Compressed& a, const ConjugateVectors& vectors, Size count,
                               ConjugateState& state) = 0;
};

}  // namespace gpubase
