#include "models/lasso/measures.h"

#include <algorithm>
#include <cmath>

#include "exec/pieces.h"
#include "runtime/threads.h"

namespace gpubase::lasso {
namespace {

// As in glmnet, one confident mistake does not decide the whole.
constexpr double kLeastProbability = 1e-5;
constexpr Size kLeastSharedRows = 4096;

double times_log(double x, double y) { return x > 0 ? x * std::log(y) : 0; }

// glmnet adds a binary response's loss over both classes.
double binary_loss(Measure measure, double y, double eta) {
  const double mean = 1 / (1 + std::exp(-eta));
  if (measure == Measure::kSquared) return 2 * (y - mean) * (y - mean);
  if (measure == Measure::kAbsolute) return 2 * std::abs(y - mean);
  if (measure == Measure::kClass) return mean > 0.5 ? 1 - y : y;
  const double held = std::clamp(mean, kLeastProbability, 1 - kLeastProbability);
  return 2 * (times_log(y, y / held) + times_log(1 - y, (1 - y) / (1 - held)));
}

double loss_of(const Problem& problem, Measure measure, double y, double eta) {
  if (problem.family.distribution == families::BINOMIAL) return binary_loss(measure, y, eta);
  const double mean = problem.is_linear() ? eta : std::exp(eta);
  if (measure == Measure::kAbsolute) return std::abs(y - mean);
  if (measure == Measure::kSquared || problem.is_linear()) return (y - mean) * (y - mean);
  return 2 * (times_log(y, y) - y * eta - y + mean);
}

// Ties count half.
double weighted_area(const Problem& problem, std::vector<SparseIndex> rows, const Vector& eta) {
  std::sort(rows.begin(), rows.end(), [&](SparseIndex a, SparseIndex b) {
    return std::pair(eta[a], a) < std::pair(eta[b], b);
  });
  double failures = 0, successes = 0, pairs = 0;
  for (auto next = rows.begin(); next != rows.end();) {
    double tied_failures = 0, tied_successes = 0;
    for (const double value = eta[*next]; next != rows.end() && !(eta[*next] > value); ++next) {
      tied_successes += problem.weights[*next] * problem.y[*next];
      tied_failures += problem.weights[*next] * (1 - problem.y[*next]);
    }
    pairs += tied_successes * (failures + tied_failures / 2);
    failures += tied_failures;
    successes += tied_successes;
  }
  return pairs / (failures * successes) * (failures + successes);
}

}  // namespace

Eigen::Array2Xd measure_folds(const Problem& problem, const Buckets& folds, Measure measure,
                              const Vector& held_out) {
  Eigen::Array2Xd sums = Eigen::Array2Xd::Zero(2, problem.fits);
  const WithoutThreads alone(problem.rows() < kLeastSharedRows);
  run_tasks(problem.fits - 1, [&](Size fold) {
    const SparseIndex* first = folds.items.data() + folds.starts[fold + 1];
    const SparseIndex* end = folds.items.data() + folds.starts[fold + 2];
    Eigen::Array2d own = Eigen::Array2d::Zero();
    if (measure == Measure::kArea) own[0] = weighted_area(problem, {first, end}, held_out);
    for (const SparseIndex* row = first; row != end && measure != Measure::kArea; ++row) {
      if (problem.weights[*row] == 0) continue;
      const double loss = loss_of(problem, measure, problem.y[*row], held_out[*row]);
      own += problem.weights[*row] * loss * Eigen::Array2d(1, loss);
    }
    sums.col(fold + 1) = own;
  });
  return sums;
}

}  // namespace gpubase::lasso
