#pragma once

#include <vector>

#include "linalg/sparse.h"
#include "models/model_block.h"

namespace gpubase {

// The rows of a regression whose design is sparse, all on one device.
class SparseDesign final : public Rows {
 public:
  // `weights` and `offset` may be null.
  SparseDesign(const Sparse& x, const Expr& y, const Expr& weights, const Expr& offset);

  Answer answer(const Query& query) override;
  std::unique_ptr<GradientPass> gradient_pass(const Query& query, int chains) override;
  [[nodiscard]] Device* sparse_device() const override { return x_.device; }

 private:
  class NewtonPass;
  class Gradients;

  // The likelihood at linear predictors that lack only the offset, a column for each chain.
  struct Terms {
    Expr log_likelihood;
    Expr residual;
    // Null unless it was asked for.
    Expr curvature;
  };

  NewtonSums newton_pass(const Query& query);
  [[nodiscard]] Answer predictor_ranges(Query query) const;
  [[nodiscard]] Terms terms_at(const Query& query, const Expr& predictors, bool for_newton) const;
  // The response with this for its design, which answers what does not depend on sparsity.
  [[nodiscard]] ModelBlock block_with(const Placed& x) const;
  [[nodiscard]] std::vector<Summary> summarise_columns(Statistic statistic) const;
  [[nodiscard]] Array times(const std::vector<double>& slopes) const;
  [[nodiscard]] std::vector<double> transposed_times(const Array& columns) const;

  Sparse x_;
  Array y_;
  // Without a buffer if absent.
  Array weights_;
  Array offset_;
  std::vector<SparseIndex> column_starts_;
  // Kept between passes, since fresh memory of this size is slow to touch.
  std::vector<double> gram_;
};

}  // namespace gpubase
