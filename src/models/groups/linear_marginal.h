#pragma once

#include "models/groups/marginal.h"

namespace gpubase {

// The normal model, with the coefficients and the residual variance at their best. The point is
// Lambda alone, in units of the residuals' deviation. A weight is its row's precision.
class LinearMarginal final : public Marginal {
 public:
  LinearMarginal(LevelSystem system, GroupedRows rows, bool is_restricted);

  [[nodiscard]] Size size() const override { return system_.roots().parameters(); }
  Matrix hessian(const Vector& point) override;
  // It is cheaper than that. But with few levels it is rough, and the updates between correct it.
  [[nodiscard]] Size hessian_cost(Size parameters) const override { return parameters + 2; }
  // From each column's analysis of variance.
  Vector start() override;

 private:
  bool evaluate() override;
  Matrix average_information() override;
  [[nodiscard]] double freedom() const;

  bool is_restricted_;
  Size hessians_ = 0;
  double log_weights_;
  // Of X with the response as its last column.
  CrossProducts products_;
  // Z' V^-1 X at the state's point.
  Matrix left_sums_;
};

}  // namespace gpubase
