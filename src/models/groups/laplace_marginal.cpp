#include "models/groups/laplace_marginal.h"

#include <cmath>
#include <limits>
#include <utility>

#include "runtime/host.h"

namespace gpubase {
namespace {

constexpr int kMostSteps = 100;
constexpr int kMostHalvings = 40;
// The determinant's error is of the first order in that of the mode.
constexpr double kSettledStep = 1e-10;
// A step that promises less than this is too near the mode to be judged by the values.
constexpr double kLeastJudgedGain = 1e-6;
// The Hessian takes differences of these differences, so a shorter step would leave it noise.
constexpr double kAuxiliaryStep = 5e-3;
constexpr double kFirstDeviation = 0.7;

double central_difference(const std::function<double(double)>& f, double at) {
  const auto moved = [&](double count) { return f(at + count * kAuxiliaryStep); };
  return slope_per_step(moved) / kAuxiliaryStep;
}

}  // namespace

LaplaceMarginal::LaplaceMarginal(LevelSystem system, GroupedRows rows, ResponseTerms terms,
                                 QuadratureRule rule, bool has_auxiliary,
                                 std::function<double(double)> saturated)
    : Marginal(std::move(system), std::move(rows)),
      terms_(std::move(terms)),
      rule_(std::move(rule)),
      has_auxiliary_(has_auxiliary),
      saturated_(std::move(saturated)) {
  best_mode_ = state_.standard = Vector::Zero(system_.roots().effects());
}

Vector LaplaceMarginal::start() {
  const CovarianceRoots& roots = system_.roots();
  Vector point = Vector::Zero(size());
  point.segment(rows_.x.cols(), roots.parameters()) = roots.parameters_in(
      kFirstDeviation * Matrix::Identity(roots.square().rows(), roots.square().rows()));
  return point;
}

Vector LaplaceMarginal::predictors_at(const Vector& standard) const {
  return fixed_ + system_.predictors(system_.roots().times(standard));
}

bool LaplaceMarginal::find_mode(Vector standard) {
  const auto try_effects = [&](const Vector& tried) {
    eta_ = predictors_at(tried);
    return terms_.values(eta_, auxiliary()).sum() - tried.squaredNorm() / 2;
  };
  penalised_ = try_effects(standard);
  double last_length = std::numeric_limits<double>::infinity();
  for (int turn = 0; turn < kMostSteps && std::isfinite(penalised_); ++turn) {
    host().poll_interrupt();
    scores_ = terms_.scores(eta_, auxiliary());
    system_.weigh(curvatures_ = terms_.curvatures(eta_, auxiliary()));
    const bool is_concave = system_.factorise();
    if (!is_concave) {
      system_.weigh(terms_.expected_curvatures(eta_, auxiliary()));
      if (!system_.factorise()) return false;
    }
    state_.level_scores = system_.level_sums(scores_);
    const Vector gradient = system_.roots().transposed_times(state_.level_scores) - standard;
    Vector step = system_.factor().solve(gradient);
    const double length = step.lpNorm<Eigen::Infinity>();
    const bool is_near = step.dot(gradient) < kLeastJudgedGain;
    // Once steps no longer shrink, they are rounding.
    if (is_concave && (length < kSettledStep || (is_near && length > last_length / 2))) {
      state_.standard = standard;
      return true;
    }
    last_length = is_near ? length : std::numeric_limits<double>::infinity();
    double value = try_effects(standard + step);
    for (int halving = 0; !(value >= penalised_ || (is_near && std::isfinite(value))); ++halving) {
      if (halving == kMostHalvings) return false;
      value = try_effects(standard + (step /= 2));
    }
    standard += step;
    penalised_ = value;
  }
  return false;
}

LaplaceMarginal::Integral LaplaceMarginal::at_mode() const {
  const auto total = [&](double at) { return terms_.values(eta_, at).sum(); };
  return {penalised_,
          scores_,
          system_.roots().slopes_of(state_.level_scores, state_.standard) -
              system_.determinant_slopes(),
          has_auxiliary_ ? central_difference(total, auxiliary()) : 0,
          Vector::Zero(state_.standard.size()),
          Vector::Ones(eta_.size())};
}

// Each level's nodes are about its mode, in units of its conditional deviation.
LaplaceMarginal::Integral LaplaceMarginal::by_quadrature(const Vector& row_variances) const {
  const GroupFactor& factor = system_.first_factor();
  const double root = system_.roots().square()(0, 0);
  const Vector spreads = (root * root * system_.product_diagonal().array() + 1).rsqrt();
  const auto standard_at = [&](Size k) -> Vector {
    return state_.standard + rule_.nodes[k] * spreads;
  };
  const auto of_rows = [&](const Vector& by_level) {
    Vector found(eta_.size());
    for (Size row = 0; row < found.size(); ++row) found[row] = by_level[factor.codes[row]];
    return found;
  };
  Matrix shares(factor.levels, rule_.nodes.size());
  for (Size k = 0; k < shares.cols(); ++k) {
    const Vector values = terms_.values(predictors_at(standard_at(k)), auxiliary());
    shares.col(k) = (rule_.nodes[k] * rule_.nodes[k] - standard_at(k).array().square()) / 2 +
                    std::log(rule_.weights[k]);
    for (Size row = 0; row < values.size(); ++row) shares(factor.codes[row], k) += values[row];
  }
  // A node beyond the link's range has no likelihood.
  shares = shares.array().isFinite().select(shares, std::numeric_limits<double>::lowest());
  const Vector greatest = shares.rowwise().maxCoeff();
  shares = (shares.colwise() - greatest).array().exp();
  const Vector totals = shares.rowwise().sum();
  shares.array().colwise() /= totals.array();

  Integral found{greatest.sum() + totals.array().log().sum(),
                 Vector::Zero(eta_.size()),
                 Matrix::Zero(1, 1),
                 0,
                 Vector::Zero(factor.levels),
                 {}};
  Vector spread_slopes = Vector::Ones(factor.levels);
  for (Size k = 0; k < shares.cols(); ++k) {
    const Vector standard = standard_at(k);
    const Vector eta = predictors_at(standard);
    const Vector row_shares = of_rows(shares.col(k));
    const auto shared = [&](const Vector& terms) -> Vector {
      return (row_shares.array() > 1e-100).select(row_shares.cwiseProduct(terms), 0);
    };
    const Vector scores = shared(terms_.scores(eta, auxiliary()));
    const Vector level_scores = system_.level_sums(scores);
    const Vector slopes = root * level_scores - shares.col(k).cwiseProduct(standard);
    found.scores += scores;
    found.slopes(0, 0) += level_scores.dot(standard);
    found.mode_slopes += slopes;
    spread_slopes += rule_.nodes[k] * spreads.cwiseProduct(slopes);
    const auto total = [&](double at) { return shared(terms_.values(eta, at)).sum(); };
    if (has_auxiliary_) found.auxiliary_slope += central_difference(total, auxiliary());
  }
  found.determinant_shares = of_rows(spread_slopes);
  found.slopes(0, 0) -=
      found.determinant_shares.cwiseProduct(curvatures_).dot(row_variances) / root;
  return found;
}

bool LaplaceMarginal::evaluate() {
  CovarianceRoots& roots = system_.roots();
  const Size width = rows_.x.cols();
  roots.set(state_.point.data() + width);
  state_.coefficients = state_.point.head(width);
  fixed_ = rows_.offset + rows_.x * state_.coefficients;
  if (!find_mode(state_.standard) && !find_mode(best_mode_) &&
      !find_mode(Vector::Zero(roots.effects())))
    return false;
  system_.invert();
  const Vector variances = system_.row_variances();
  const Integral integral = rule_.nodes.size() > 1 ? by_quadrature(variances) : at_mode();
  state_.value = integral.value - system_.factor().log_determinant() / 2 + saturated_(auxiliary());
  if (state_.value > best_value_) {
    best_value_ = state_.value;
    best_mode_ = state_.standard;
  }

  // The curvatures move with the predictors, and those with the mode. The `adjoint` gives the
  // effect of any change in the mode's equation.
  const Vector by_curvature = -variances.cwiseProduct(integral.determinant_shares) / 2;
  const Vector by_eta = by_curvature.cwiseProduct(terms_.curvature_slopes(eta_, auxiliary()));
  const Vector adjoint = system_.factor().solve(roots.transposed_times(system_.level_sums(by_eta)) +
                                                integral.mode_slopes);
  const Vector row_adjoint = system_.predictors(roots.times(adjoint));
  const Vector indirect = by_eta - curvatures_.cwiseProduct(row_adjoint);
  state_.slopes = integral.slopes + roots.slopes_of(system_.level_sums(indirect), state_.standard) +
                  roots.slopes_of(state_.level_scores, adjoint);
  state_.gradient.resize(size());
  state_.gradient.head(width) = rows_.x.transpose() * (integral.scores + indirect);
  state_.gradient.segment(width, roots.parameters()) = roots.parameters_in(state_.slopes);
  if (has_auxiliary_) {
    const auto rest = [&](double at) {
      return saturated_(at) + by_curvature.dot(terms_.curvatures(eta_, at)) +
             row_adjoint.dot(terms_.scores(eta_, at));
    };
    state_.gradient[size() - 1] = integral.auxiliary_slope + central_difference(rest, auxiliary());
  }
  return true;
}

// That of the linear model which has the curvatures as its weights.
Matrix LaplaceMarginal::average_information() {
  const CovarianceRoots& roots = system_.roots();
  const Size width = rows_.x.cols();
  const Matrix weighted = curvatures_.asDiagonal() * rows_.x;
  Matrix information = Matrix::Zero(size(), size());
  information.topLeftCorner(width, width) =
      absorb(times(rows_.x.transpose(), weighted), system_.level_sums(weighted)).information;
  information.block(width, width, roots.parameters(), roots.parameters()) =
      information_along(roots.directions(state_.level_scores)) / 2 - roots.bend(state_.slopes);
  if (has_auxiliary_) {
    const auto total = [&](double at) { return terms_.values(eta_, at).sum() + saturated_(at); };
    constexpr double kStep = 0.1;
    information(size() - 1, size() - 1) =
        (2 * total(auxiliary()) - total(auxiliary() + kStep) - total(auxiliary() - kStep)) /
        (kStep * kStep);
  }
  return information;
}

}  // namespace gpubase
