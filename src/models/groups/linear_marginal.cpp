#include "models/groups/linear_marginal.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "array/primitives.h"

namespace gpubase {
namespace {

constexpr double kTwoPi = 6.283185307179586;
// A climb that needs more is one that the average information does not suit.
constexpr Size kMostRoughHessians = 10;

}  // namespace

LinearMarginal::LinearMarginal(LevelSystem system, GroupedRows rows, bool is_restricted)
    : Marginal(std::move(system), std::move(rows)),
      is_restricted_(is_restricted),
      log_weights_(device_sum(device(), operation("log", {rows_.weights.expression()}))) {
  rows_.y = store(device(), rows_.y.expression() - rows_.offset.expression());
  const Expr both = concatenate(device(), {rows_.x.expression(), rows_.y.expression()});
  products_ = cross_products(store(device(), both), rows_.weights);
  system_.weigh(rows_.weights);
}

double LinearMarginal::freedom() const {
  return static_cast<double>(rows_.count() - (is_restricted_ ? rows_.width() : 0));
}

Matrix LinearMarginal::hessian(const Vector& point) {
  return ++hessians_ > kMostRoughHessians ? exact_hessian(point) : rough_hessian(point);
}

Vector LinearMarginal::start() {
  const CovarianceRoots& roots = system_.roots();
  const Size last = rows_.width();
  const auto rows = static_cast<double>(rows_.count());
  const double total = products_.gram(last, last);
  const Vector diagonal = system_.product_diagonal();
  Vector variances(roots.square().rows());
  double least_noise = total / rows;
  for (Size column = 0; column < variances.size(); ++column) {
    const Size first = roots.start_of(column);
    const auto sizes = diagonal.segment(first, roots.levels_of(column)).array();
    const auto sums = products_.level_sums.col(last).segment(first, sizes.size()).array();
    const auto levels = static_cast<double>((sizes > 0).count());
    const double explained = (sizes > 0).select(sums.square() / sizes, 0).sum();
    const double noise = std::max(total - explained, 1e-12 * total) / std::max(rows - levels, 1.0);
    variances[column] = std::max(explained - levels * noise, levels * noise / 4) / rows;
    least_noise = std::min(least_noise, noise);
  }
  const double noise = std::clamp(total / rows - variances.sum(), least_noise / 4, least_noise);
  return roots.parameters_in((variances / noise).cwiseSqrt().asDiagonal());
}

bool LinearMarginal::evaluate() {
  CovarianceRoots& roots = system_.roots();
  roots.set(state_.point.data());
  if (!system_.factorise()) return false;
  const Size width = rows_.width();
  const Absorbed absorbed = absorb(products_);
  const std::optional<Matrix> root = inverse_root(absorbed.information.topLeftCorner(width, width));
  if (!root) return false;
  const Matrix covariance = cross_product(root->transpose());
  const Matrix shares = absorbed.standard.leftCols(width);
  left_sums_ = absorbed.level_sums.leftCols(width);
  state_.coefficients = covariance * absorbed.information.col(width).head(width);
  state_.standard = absorbed.standard.col(width) - shares * state_.coefficients;
  state_.level_scores = absorbed.level_sums.col(width) - left_sums_ * state_.coefficients;

  // The cross-products would lose the digits of residuals that are small beside the effects.
  const Expr residuals = rows_.y.expression() -
                         tall_times(rows_.x, rows_.count(), state_.coefficients).expression() -
                         system_.design().times(roots.times(state_.standard));
  const double squares = device_sum(device(), residuals * residuals * rows_.weights.expression()) +
                         state_.standard.squaredNorm();
  state_.variance = squares / freedom();
  state_.covariance = covariance;
  state_.value = (log_weights_ - system_.factor().log_determinant() -
                  freedom() * (1 + std::log(kTwoPi * state_.variance))) /
                 2;
  system_.invert();
  state_.slopes = roots.slopes_of(state_.level_scores, state_.standard) / state_.variance -
                  system_.determinant_slopes();
  if (is_restricted_) {
    state_.value += root->diagonal().array().log().sum();
    state_.slopes += roots.slopes_of(times(left_sums_, covariance), shares);
  }
  state_.gradient = roots.parameters_in(state_.slopes);
  return true;
}

Matrix LinearMarginal::average_information() {
  const Matrix directions = system_.roots().directions(state_.level_scores);
  const Matrix by_coefficients = times(left_sums_.transpose(), directions);
  const Matrix by_variance = times(state_.level_scores.transpose(), directions);
  const Matrix information =
      information_along(directions) -
      times(by_coefficients.transpose(), times(state_.covariance, by_coefficients)) -
      cross_product(by_variance) / (state_.variance * freedom());
  return information / (2 * state_.variance) - system_.roots().bend(state_.slopes);
}

}  // namespace gpubase
