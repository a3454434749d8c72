#pragma once

#include <functional>

#include "array/array.h"
#include "models/family.h"

namespace gpubase {

// The derivative at 0 of a function of a number of steps, by differences of the fourth order.
template <class F>
auto slope_per_step(const F& f) -> decltype(f(0.0)) {
  return (8 * (f(1.0) - f(-1.0)) - (f(2.0) - f(-2.0))) / 12;
}

// A family's weighted terms for each row. `auxiliary` is the logarithm of theta if the
// family shares that, and otherwise of the precision.
class ResponseTerms {
 public:
  ResponseTerms(const Family& family, Array y, Array weights);

  // Minus half the deviance.
  [[nodiscard]] Expr values(const Array& eta, double auxiliary) const;
  [[nodiscard]] Array scores(const Array& eta, double auxiliary) const;
  [[nodiscard]] Array expected_curvatures(const Array& eta, double auxiliary) const;
  // Minus the derivative of the scores, and the derivative of that.
  [[nodiscard]] Array curvatures(const Array& eta, double auxiliary) const;
  [[nodiscard]] Expr curvature_slopes(const Array& eta, double auxiliary) const;

 private:
  [[nodiscard]] Expr find(families::Quantity quantity, const Array& eta, double auxiliary) const;
  [[nodiscard]] Expr pending_curvatures(const Array& eta, double auxiliary) const;
  // By differences of the fourth order.
  [[nodiscard]] Expr slopes_of(const std::function<Expr(const Array&)>& f, const Array& eta) const;

  Family family_;
  Array y_;
  Array weights_;
};

}  // namespace gpubase
