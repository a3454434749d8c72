#pragma once

#include <functional>
#include <limits>
#include <optional>

#include "models/groups/marginal.h"
#include "models/groups/response_terms.h"

namespace gpubase {

// Gauss and Hermite's rule for a standard normal density.
struct QuadratureRule {
  Vector nodes;
  Vector weights;
};

// Laplace's approximation, with the observed curvature. A rule of several nodes refines it for one
// scalar term. The point is the coefficients, Lambda, and any auxiliary parameter of ResponseTerms.
class LaplaceMarginal final : public Marginal {
 public:
  // saturated(auxiliary) is the log-likelihood where each mean is its response.
  LaplaceMarginal(LevelSystem system, GroupedRows rows, const Family& family, QuadratureRule rule,
                  bool has_auxiliary, std::function<double(double)> saturated);

  [[nodiscard]] Size size() const override {
    return rows_.width() + system_.roots().parameters() + (has_auxiliary_ ? 1 : 0);
  }
  Matrix hessian(const Vector& point) override { return exact_hessian(point); }
  [[nodiscard]] Size hessian_cost(Size parameters) const override { return 2 * parameters; }
  Vector start() override;

 private:
  // The integral but for its factor of |H|^-1/2, and its derivatives.
  struct Integral {
    double value;
    // With the mode and H held: by each predictor, by Lambda and by the auxiliary parameter.
    Array scores;
    Matrix slopes;
    double auxiliary_slope;
    // By the mode, which is 0 for one node.
    Vector mode_slopes;
    // For each row, what multiplies the derivative of its level's part of that factor.
    Expr determinant_shares;
  };

  bool evaluate() override;
  Matrix average_information() override;
  [[nodiscard]] double auxiliary() const { return has_auxiliary_ ? state_.point[size() - 1] : 0; }
  [[nodiscard]] Array predictors_at(const Vector& standard) const;
  [[nodiscard]] double total_at(const Array& eta, double auxiliary) const;
  // Returns whether the curvatures were the observed ones, or nothing if the factor fails.
  std::optional<bool> factorise_at(const Vector& place);
  // Leaves the system factorised at the mode.
  bool find_mode(Vector standard);
  [[nodiscard]] Integral at_mode() const;
  [[nodiscard]] Integral by_quadrature(const Array& row_variances) const;

  ResponseTerms terms_;
  QuadratureRule rule_;
  bool has_auxiliary_;
  std::function<double(double)> saturated_;
  // The predictors without the effects, and at the mode with the rows' terms there.
  Array fixed_, eta_, scores_, curvatures_;
  double penalised_ = 0;
  // The point and then the standard effects at which the system was factorised, if it is.
  Vector factorised_at_;
  // Where the effects are large, a mode may be found only from one nearby.
  Vector best_mode_;
  double best_value_ = -std::numeric_limits<double>::infinity();
};

}  // namespace gpubase
