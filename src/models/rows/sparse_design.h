#pragma once

#include <stdexcept>
#include <vector>

#include "linalg/sparse.h"
#include "models/rows/model_block.h"

namespace gpubase {

// The rows of a regression whose design is sparse, all on one device.
class SparseDesign final : public Rows {
 public:
  // `weights` and `offset` may be null.
  SparseDesign(const Sparse& x, const Expr& y, const Expr& weights, const Expr& offset);

  Answer answer(const Query& query) override;
  std::unique_ptr<GradientPass> gradient_pass(const Regression& regression, int chains,
                                              const ChainRows& rows) override;
  [[nodiscard]] bool is_resident() const override { return true; }
  [[nodiscard]] Device* sparse_device() const override { return x_.device; }

 private:
  class NewtonPass;
  class Points;

  [[nodiscard]] Answer answer_to(const SurveyQuery& query) const;
  [[nodiscard]] Answer answer_to(const MomentsQuery& query) const;
  Answer answer_to(const NewtonQuery& query);
  [[nodiscard]] Answer answer_to(const PredictorsQuery& query) const;
  [[nodiscard]] Answer answer_to(const ValuesQuery& query) const;
  // Sparse rows are never centred, and stay in doubles.
  template <class Other>
  static Answer answer_to(const Other& /*query*/) {
    throw std::logic_error("Sparse rows do not answer this query.");
  }
  // Those two take a column of rows for each point. The predictors lack only the offset.
  [[nodiscard]] Array with_offset(const Expr& predictors) const;
  [[nodiscard]] Expr weighted(const Array& values) const;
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
