#pragma once

#include <functional>

#include "array/array.h"
#include "linalg/host_dense.h"
#include "models/family.h"

namespace gpubase {

// The derivative at 0 of a function of a number of steps, by differences of the fourth order.
template <class F>
auto slope_per_step(const F& f) -> decltype(f(0.0)) {
  return (8 * (f(1.0) - f(-1.0)) - (f(2.0) - f(-2.0))) / 12;
}

// A family's weighted terms for each row, on the CPU. `auxiliary` is the logarithm of theta if the
// family shares that, and otherwise of the precision.
class ResponseTerms {
 public:
  ResponseTerms(Device& cpu, const Family& family, const Vector& y, Vector weights);

  // Minus half the deviance.
  [[nodiscard]] Vector values(const Vector& eta, double auxiliary) const;
  [[nodiscard]] Vector scores(const Vector& eta, double auxiliary) const;
  [[nodiscard]] Vector expected_curvatures(const Vector& eta, double auxiliary) const;
  // Minus the derivative of the scores, and the derivative of that.
  [[nodiscard]] Vector curvatures(const Vector& eta, double auxiliary) const;
  [[nodiscard]] Vector curvature_slopes(const Vector& eta, double auxiliary) const;

 private:
  [[nodiscard]] Vector find(families::Quantity quantity, const Vector& eta, double auxiliary) const;
  // By differences of the fourth order.
  [[nodiscard]] Vector slopes_of(const std::function<Vector(const Vector&)>& f,
                                 const Vector& eta) const;

  Family family_;
  Array y_;
  Vector weights_;
};

}  // namespace gpubase
