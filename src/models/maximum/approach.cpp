#include "models/maximum/approach.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "linalg/whitening.h"
#include "models/maximum/secants.h"
#include "models/rows/row_sample.h"
#include "runtime/host.h"

namespace gpubase {
namespace {

// The sample has this share of the rows, within these numbers of rows for each coefficient.
constexpr double kShare = 1.0 / 8;
constexpr double kLeastRows = 100;
constexpr double kMostRows = 3000;
constexpr int kMostSampleSteps = 10;
// A term whose step moves a predictor by more than this has few rows in the sample, or diverges.
constexpr double kSettledMove = 0.5;
// It diverges if it gains nothing, and yet keeps this share of the move before.
constexpr double kKeptMoveShare = 0.75;
// A fall of the log-likelihood by this share may be rounding.
constexpr double kLikelihoodRounding = 1e-11;
// The steps go on while each leaves at most this share of the gain two steps before it.
constexpr double kSlowest = 0.25;
// If they stall, full passes can finish from a move this small.
constexpr double kNearMove = 1e-3;
// A move may exceed its forecast by this factor.
constexpr double kForecastSlack = 1.5;

struct Estimate {
  Vector point;
  // Its product with its transpose is the inverse of the information of all the rows.
  Matrix root;
};

// Newton's method on the sample, until a step is within the sample's own noise.
std::optional<Estimate> fit_sample(const ModelData& data, const Basis& basis,
                                   const RowSample& sample, bool is_pilot,
                                   const std::optional<Estimate>& start) {
  const double share = static_cast<double>(sample.rows(is_pilot)) / data.totals().rows;
  const double noise = static_cast<double>(basis.size()) / (share * data.totals().weighted_rows);
  Vector point = start ? start->point : Vector(Vector::Zero(basis.size()));
  double value = -std::numeric_limits<double>::infinity();
  double move = std::numeric_limits<double>::infinity();
  for (int steps = 0; steps < kMostSampleSteps; ++steps) {
    const bool from_response = steps == 0 && !start;
    const Expansion here = basis.expand_sample(sample, is_pilot, point, from_response);
    if (!here.is_finite() || here.value < value) break;
    const std::optional<Matrix> root = whitener(here.information, nullptr);
    if (!root) break;
    const Vector whitened = root->transpose() * here.gradient;
    const Vector step = *root * whitened;
    point += step;
    if (from_response) continue;
    value = here.value;
    const double move_before = std::exchange(move, basis.moves(step).maxCoeff());
    if (whitened.squaredNorm() > noise * here.pearson) continue;
    if (move <= kSettledMove) return Estimate{point, *root * std::sqrt(share)};
    if (move > kKeptMoveShare * move_before) break;
  }
  return std::nullopt;
}

std::optional<Estimate> estimate_from_sample(const ModelData& data, const Basis& basis) {
  const auto width = static_cast<double>(data.coefficients());
  const double rows = data.totals().weighted_rows;
  if (kShare * rows < kLeastRows * width) return std::nullopt;
  RowSample sample;
  if (!data.draw(sample, std::min(kShare, kMostRows * width / rows)) || sample.rows(true) == 0)
    return std::nullopt;
  return fit_sample(data, basis, sample, false, fit_sample(data, basis, sample, true, {}));
}

std::optional<Approach> climb_by_gradients(const ModelData& data, const Basis& basis,
                                           const Estimate& start, double wanted_move) {
  Regression of_coefficients = data.regression();
  of_coefficients.family.shared_count = 0;
  const std::unique_ptr<GradientPass> pass = data.gradient_pass(of_coefficients, 1);
  Secants secants;
  Vector point = start.point;
  Vector gradient;
  Vector step;
  std::vector<double> values;
  std::vector<double> gains;
  double move = std::numeric_limits<double>::infinity();
  for (int steps = 0; steps < kMostApproachSteps; ++steps) {
    host().poll_interrupt();
    const Expansion here = basis.expand_to_gradient(*pass, point);
    if (!here.is_finite()) return std::nullopt;
    if (steps > 0 && here.value < values.back() - kLikelihoodRounding * std::abs(values.back()))
      return std::nullopt;
    if (steps > 0) secants.learn(step, gradient - here.gradient);
    gradient = here.gradient;
    step = secants.step(gradient, start.root);
    point += step;
    move = basis.moves(step).sum();
    values.push_back(here.value);
    gains.push_back(gradient.dot(step));
    const double shrinkage = steps > 0 ? std::sqrt(gains[steps] / gains[steps - 1]) : 1;
    if (move * std::min(1.0, kForecastSlack * shrinkage) <= wanted_move) break;
    if (steps > 2 && gains[steps] > kSlowest * gains[steps - 2]) break;
  }
  if (!(move <= std::max(kNearMove, wanted_move))) return std::nullopt;
  const double summit = values.back() + gains.back() / 2;
  for (double& value : values) value = summit - value;
  return Approach{point, values};
}

}  // namespace

std::optional<Approach> approach_maximum(const ModelData& data, const Basis& basis, double move) {
  if (data.coefficients() < kLeastApproachedCoefficients || basis.size() == 0 ||
      !data.traits().is_concave) {
    return std::nullopt;
  }
  const std::optional<Estimate> start = estimate_from_sample(data, basis);
  return start ? climb_by_gradients(data, basis, *start, move) : std::nullopt;
}

}  // namespace gpubase
