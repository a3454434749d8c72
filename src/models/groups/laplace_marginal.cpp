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
// An earlier factor serves this near to where it was made, as long as the steps shrink so fast.
constexpr double kNearFactor = 3e-3;
constexpr double kLeastShrinking = 0.03;
// The Hessian takes differences of these differences, so a shorter step would leave it noise.
constexpr double kAuxiliaryStep = 5e-3;
constexpr double kFirstDeviation = 0.7;

double central_difference(const std::function<double(double)>& f, double at) {
  const auto moved = [&](double count) { return f(at + count * kAuxiliaryStep); };
  return slope_per_step(moved) / kAuxiliaryStep;
}

}  // namespace

LaplaceMarginal::LaplaceMarginal(LevelSystem system, GroupedRows rows, const Family& family,
                                 QuadratureRule rule, bool has_auxiliary,
                                 std::function<double(double)> saturated)
    : Marginal(std::move(system), std::move(rows)),
      terms_(family, rows_.y, rows_.weights),
      rule_(std::move(rule)),
      has_auxiliary_(has_auxiliary),
      saturated_(std::move(saturated)) {
  best_mode_ = state_.standard = Vector::Zero(system_.roots().effects());
}

Vector LaplaceMarginal::start() {
  const CovarianceRoots& roots = system_.roots();
  Vector point = Vector::Zero(size());
  point.segment(rows_.width(), roots.parameters()) = roots.parameters_in(
      kFirstDeviation * Matrix::Identity(roots.square().rows(), roots.square().rows()));
  return point;
}

Array LaplaceMarginal::predictors_at(const Vector& standard) const {
  return store(device(),
               fixed_.expression() + system_.design().times(system_.roots().times(standard)));
}

double LaplaceMarginal::total_at(const Array& eta, double auxiliary) const {
  return device_sum(device(), terms_.values(eta, auxiliary));
}

std::optional<bool> LaplaceMarginal::factorise_at(const Vector& place) {
  factorised_at_.resize(0);
  system_.weigh(curvatures_ = terms_.curvatures(eta_, auxiliary()));
  if (system_.factorise()) {
    factorised_at_ = place;
    return true;
  }
  system_.weigh(terms_.expected_curvatures(eta_, auxiliary()));
  return system_.factorise() ? std::optional(false) : std::nullopt;
}

bool LaplaceMarginal::find_mode(Vector standard) {
  constexpr double kUnknown = std::numeric_limits<double>::infinity();
  const auto try_effects = [&](const Vector& tried) {
    eta_ = predictors_at(tried);
    return total_at(eta_, auxiliary()) - tried.squaredNorm() / 2;
  };
  penalised_ = try_effects(standard);
  double last_length = kUnknown;
  double last_exact_length = kUnknown;
  bool may_reuse = true;
  Vector place(size() + standard.size());
  for (int turn = 0; turn < kMostSteps && std::isfinite(penalised_); ++turn) {
    host().poll_interrupt();
    scores_ = terms_.scores(eta_, auxiliary());
    state_.level_scores = system_.design().sums(scores_);
    const Vector gradient = system_.roots().transposed_times(state_.level_scores) - standard;
    place << state_.point, standard;
    const double drift =
        factorised_at_.size() > 0 ? (place - factorised_at_).lpNorm<Eigen::Infinity>() : kUnknown;
    Vector step;
    if (may_reuse && drift < kNearFactor) step = system_.factor().solve(gradient);
    double length = step.size() > 0 ? step.lpNorm<Eigen::Infinity>() : kUnknown;
    const bool is_reused = length > kSettledStep / 2 && length < kLeastShrinking * last_length;
    may_reuse = may_reuse && (is_reused || step.size() == 0);
    bool is_exact = false;
    if (!is_reused) {
      const std::optional<bool> is_observed = factorise_at(place);
      if (!is_observed) return false;
      is_exact = *is_observed;
      step = system_.factor().solve(gradient);
      length = step.lpNorm<Eigen::Infinity>();
    }
    const bool is_near = step.dot(gradient) < kLeastJudgedGain;
    // Once steps no longer shrink, they are rounding.
    if (is_exact && (length < kSettledStep || (is_near && length > last_exact_length / 2))) {
      state_.standard = standard;
      return true;
    }
    last_length = length;
    last_exact_length = is_near && !is_reused ? length : kUnknown;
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
  const auto total = [&](double at) { return total_at(eta_, at); };
  return {penalised_,
          scores_,
          system_.roots().slopes_of(state_.level_scores, state_.standard) -
              system_.determinant_slopes(),
          has_auxiliary_ ? central_difference(total, auxiliary()) : 0,
          Vector::Zero(state_.standard.size()),
          scalar(1)};
}

// Each level's nodes are about its mode, in units of its conditional deviation.
LaplaceMarginal::Integral LaplaceMarginal::by_quadrature(const Array& row_variances) const {
  const RowGroups& levels = system_.design().levels(0);
  const double root = system_.roots().square()(0, 0);
  const Vector spreads = (root * root * system_.product_diagonal().array() + 1).rsqrt();
  const auto standard_at = [&](Size k) -> Vector {
    return state_.standard + rule_.nodes[k] * spreads;
  };
  const auto of_rows = [&](const Vector& by_level) {
    return levels.of_rows(upload_vector(device(), by_level));
  };
  Matrix shares(levels.count, rule_.nodes.size());
  for (Size k = 0; k < shares.cols(); ++k) {
    const Array values = store(device(), terms_.values(predictors_at(standard_at(k)), auxiliary()));
    shares.col(k) = (rule_.nodes[k] * rule_.nodes[k] - standard_at(k).array().square()) / 2 +
                    std::log(rule_.weights[k]) + levels.sums(values).array();
  }
  // A node beyond the link's range has no likelihood.
  shares = shares.array().isFinite().select(shares, std::numeric_limits<double>::lowest());
  const Vector greatest = shares.rowwise().maxCoeff();
  shares = (shares.colwise() - greatest).array().exp();
  const Vector totals = shares.rowwise().sum();
  shares.array().colwise() /= totals.array();

  Integral found{greatest.sum() + totals.array().log().sum(),
                 copy(device(), scalar(0, DType::kDouble, eta_.length)),
                 Matrix::Zero(1, 1),
                 0,
                 Vector::Zero(levels.count),
                 {}};
  Vector spread_slopes = Vector::Ones(levels.count);
  for (Size k = 0; k < shares.cols(); ++k) {
    const Vector standard = standard_at(k);
    const Array eta = predictors_at(standard);
    const Expr row_shares = of_rows(shares.col(k));
    const auto shared = [&](const Expr& terms) {
      return operation(
          "ifelse", {operation(">", {row_shares, scalar(1e-100)}), row_shares * terms, scalar(0)});
    };
    const Array scores = store(device(), shared(terms_.scores(eta, auxiliary()).expression()));
    const Vector level_scores = system_.design().sums(scores);
    const Vector slopes = root * level_scores - shares.col(k).cwiseProduct(standard);
    found.scores = store(device(), found.scores.expression() + scores.expression());
    found.slopes(0, 0) += level_scores.dot(standard);
    found.mode_slopes += slopes;
    spread_slopes += rule_.nodes[k] * spreads.cwiseProduct(slopes);
    const auto total = [&](double at) {
      return device_sum(device(), shared(terms_.values(eta, at)));
    };
    if (has_auxiliary_) found.auxiliary_slope += central_difference(total, auxiliary());
  }
  found.determinant_shares = of_rows(spread_slopes);
  found.slopes(0, 0) -= device_sum(device(), found.determinant_shares * curvatures_.expression() *
                                                 row_variances.expression()) /
                        root;
  return found;
}

bool LaplaceMarginal::evaluate() {
  CovarianceRoots& roots = system_.roots();
  const LevelRows& design = system_.design();
  const Size width = rows_.width();
  const auto stored = [&](const Expr& values) { return store(device(), values); };
  roots.set(state_.point.data() + width);
  state_.coefficients = state_.point.head(width);
  fixed_ = stored(rows_.offset.expression() +
                  tall_times(rows_.x, rows_.count(), state_.coefficients).expression());
  if (!find_mode(state_.standard) && !find_mode(best_mode_) &&
      !find_mode(Vector::Zero(roots.effects())))
    return false;
  system_.invert();
  const Array variances = system_.row_variances();
  const Integral integral = rule_.nodes.size() > 1 ? by_quadrature(variances) : at_mode();
  state_.value = integral.value - system_.factor().log_determinant() / 2 + saturated_(auxiliary());
  if (state_.value > best_value_) {
    best_value_ = state_.value;
    best_mode_ = state_.standard;
  }

  // The curvatures move with the predictors, and those with the mode. The `adjoint` gives the
  // effect of any change in the mode's equation.
  const Expr by_curvature = -0.5 * variances.expression() * integral.determinant_shares;
  const Array by_eta = stored(by_curvature * terms_.curvature_slopes(eta_, auxiliary()));
  const Vector adjoint =
      system_.factor().solve(roots.transposed_times(design.sums(by_eta)) + integral.mode_slopes);
  const Expr row_adjoint = design.times(roots.times(adjoint));
  const Array indirect = stored(by_eta.expression() - curvatures_.expression() * row_adjoint);
  state_.slopes = integral.slopes + roots.slopes_of(design.sums(indirect), state_.standard) +
                  roots.slopes_of(state_.level_scores, adjoint);
  state_.gradient.resize(size());
  state_.gradient.head(width) = tall_cross_product(
      rows_.x, stored(integral.scores.expression() + indirect.expression()), rows_.count());
  state_.gradient.segment(width, roots.parameters()) = roots.parameters_in(state_.slopes);
  if (has_auxiliary_) {
    const auto rest = [&](double at) {
      return saturated_(at) +
             device_sum(device(), by_curvature * terms_.curvatures(eta_, at).expression() +
                                      row_adjoint * terms_.scores(eta_, at).expression());
    };
    state_.gradient[size() - 1] = integral.auxiliary_slope + central_difference(rest, auxiliary());
  }
  return true;
}

// That of the linear model which has the curvatures as its weights.
Matrix LaplaceMarginal::average_information() {
  const CovarianceRoots& roots = system_.roots();
  const Size width = rows_.width();
  Matrix information = Matrix::Zero(size(), size());
  information.topLeftCorner(width, width) =
      absorb(cross_products(rows_.x, curvatures_)).information;
  information.block(width, width, roots.parameters(), roots.parameters()) =
      information_along(roots.directions(state_.level_scores)) / 2 - roots.bend(state_.slopes);
  if (has_auxiliary_) {
    const auto total = [&](double at) { return total_at(eta_, at) + saturated_(at); };
    constexpr double kStep = 0.1;
    information(size() - 1, size() - 1) =
        (2 * total(auxiliary()) - total(auxiliary() + kStep) - total(auxiliary() - kStep)) /
        (kStep * kStep);
  }
  return information;
}

}  // namespace gpubase
