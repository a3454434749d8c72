#pragma once

#include <functional>

#include "linalg/device_dense.h"
#include "linalg/elimination.h"
#include "models/lasso/problem.h"

namespace gpubase::lasso {

// A problem's rows on a device, in chunks. What has room stays there, and the rest passes through.
// The results are for the columns less their `shifts`, which keep distant columns' digits.
class Rows {
 public:
  Rows(Device& device, const Problem& problem, bool is_one_chunk);

  static bool fits_whole(Device& device, const Problem& problem);

  [[nodiscard]] const Vector& shifts() const { return shifts_; }
  // The host's copy of a sparse matrix, by columns.
  [[nodiscard]] HostSparse sparse() const { return sparse_->view(); }

  // Weighted sums, with a column for each fit.
  struct Pass {
    // The gradients by the intercept and then by the slopes.
    Matrix gradients;
    Vector deviances;
    // Each row's predictor from the fit that leaves it out.
    Vector held_out;
    // Rows by fits, if they are asked for.
    Matrix curvatures;
  };
  // At the intercept and then the slopes of each fit.
  Pass pass_at(const Matrix& coefficients, bool wants_held_out);
  // At given predictors without the offset, for rows that are one chunk.
  Pass pass_with(const Matrix& predictors, bool wants_curvatures);

  // The cross-products of 1, the columns and `extra`, in all rows and then in each fold. The
  // weights are multiplied by the curvatures at the `coefficients`, if there are any.
  std::vector<Matrix> grams(const Vector& extra, const Vector& coefficients);

  // Of a dense matrix that is one chunk, less their shifts.
  [[nodiscard]] Matrix columns(const std::vector<SparseIndex>& chosen);

 private:
  struct Chunk {
    Size first;
    Size rows;
    SharedBuffer owner;
    MatrixView x;
    Array y;
    Array offset;
    // Rows by fits, with 0 where a fit leaves a row out.
    Array weights;
    // Each row's place in such a matrix under the fit that leaves it out.
    Array held_places;
    bool is_shifted = false;
  };

  void shift_sparse_columns();
  void shift_dense_columns();
  [[nodiscard]] Chunk load(Size first) const;
  [[nodiscard]] Expr shifted_rows(const Chunk& chunk, const Expr& rows) const;
  void each_chunk(const std::function<void(const Chunk&)>& use);
  [[nodiscard]] Array predictors(const Chunk& chunk, const Matrix& coefficients) const;
  void add_chunk(const Chunk& chunk, const Array& eta, bool wants_held_out, Pass& pass) const;
  [[nodiscard]] Array in_fold_order(const Chunk& chunk, const Buckets& folds, const Vector& extra,
                                    const Vector& coefficients) const;
  [[nodiscard]] Pass empty_pass() const;

  Device& device_;
  const Problem& problem_;
  // The whole matrix, if the device can read it where it is.
  SharedBuffer in_place_;
  Size chunk_rows_;
  // The first so many chunks.
  std::vector<std::optional<Chunk>> resident_;
  std::unique_ptr<HostSparseStore> sparse_;
  Vector shifts_;
  // Products are corrected for the shifts afterwards. That would lose the digits of a very distant
  // column, so then the chunks are shifted as they are loaded, and these are 0.
  Vector late_shifts_;
  bool shifts_early_ = false;
};

}  // namespace gpubase::lasso
