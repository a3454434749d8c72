#include "models/groups/response_terms.h"

#include <cmath>
#include <utility>

#include "models/backend.h"
#include "models/family_traits.h"

namespace gpubase {
namespace {

constexpr double kStep = 1e-3;

}  // namespace

ResponseTerms::ResponseTerms(const Family& family, Array y, Array weights)
    : family_(family), y_(std::move(y)), weights_(std::move(weights)) {}

Expr ResponseTerms::find(families::Quantity quantity, const Array& eta, double auxiliary) const {
  Family family = family_;
  double precision = 1;
  (std::exchange(family.shared_count, 0) > 0 ? family.theta : precision) = std::exp(auxiliary);
  if (quantity == families::HALF_DEVIANCE) precision = -precision;
  return precision * weights_.expression() * find_quantity(family, quantity, eta, y_).expression();
}

Expr ResponseTerms::values(const Array& eta, double auxiliary) const {
  return find(families::HALF_DEVIANCE, eta, auxiliary);
}

Array ResponseTerms::scores(const Array& eta, double auxiliary) const {
  return store(*eta.device, find(families::SCORE, eta, auxiliary));
}

Array ResponseTerms::expected_curvatures(const Array& eta, double auxiliary) const {
  return store(*eta.device, find(families::CURVATURE, eta, auxiliary));
}

Expr ResponseTerms::slopes_of(const std::function<Expr(const Array&)>& f, const Array& eta) const {
  // The other links have their trouble at 0.
  const Expr steps = has_unitless_predictor(family_) ? scalar(kStep)
                                                     : kStep * operation("abs", {eta.expression()});
  const auto moved = [&](double count) {
    return f(store(*eta.device, eta.expression() + count * steps));
  };
  return operation("/", {slope_per_step(moved), steps});
}

Expr ResponseTerms::pending_curvatures(const Array& eta, double auxiliary) const {
  const FamilyTraits traits = traits_of(family_);
  if (traits.is_canonical || traits.is_quadratic) return find(families::CURVATURE, eta, auxiliary);
  const auto score = [&](const Array& moved) { return find(families::SCORE, moved, auxiliary); };
  return store(*eta.device, -1 * slopes_of(score, eta)).expression();
}

Array ResponseTerms::curvatures(const Array& eta, double auxiliary) const {
  return store(*eta.device, pending_curvatures(eta, auxiliary));
}

Expr ResponseTerms::curvature_slopes(const Array& eta, double auxiliary) const {
  if (traits_of(family_).is_quadratic) return scalar(0);
  return slopes_of([&](const Array& moved) { return pending_curvatures(moved, auxiliary); }, eta);
}

}  // namespace gpubase
