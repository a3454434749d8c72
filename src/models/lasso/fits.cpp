#include "models/lasso/fits.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "exec/pieces.h"
#include "runtime/host.h"
#include "runtime/threads.h"

namespace gpubase::lasso {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr int kMostRounds = 200;
constexpr int kMostHalvings = 40;
// As in glmnet, a ridge's path starts where that of this alpha would.
constexpr double kLeastAlpha = 1e-3;
// A variance below this share of the mean square is rounding.
constexpr double kConstantShare = 1e-13;
// A round should leave no more than this share of a violation, or its curvatures are stale.
constexpr double kSlowShare = 0.2;
constexpr double kInnerShare = 1e-3;
constexpr std::size_t kLeastEntrants = 256;
constexpr Size kWorkOfPoll = Size{1} << 28;
constexpr Size kLeastSharedWork = 4096;

}  // namespace

Fits::Fits(const Problem& problem, Losses& losses)
    : problem_(problem),
      losses_(losses),
      fits_(problem.fits),
      coefficients_(Matrix::Zero(problem.columns() + 1, problem.fits)),
      lambda_(kInfinity),
      last_lambda_(kInfinity),
      earlier_lambda_(kInfinity) {
  run_tasks(problem.fits, [&](Size k) { describe_fit(k); });
  take_pass();
  solve(kInfinity);
  null_deviance_ = pass_.deviances[0];
  has_slopes_ = true;
  solve(kInfinity);
  const Fit& all = fits_.front();
  for (Size j = 0; j < problem.columns(); ++j) {
    if (all.units[j] == 0 || all.thresholds[j] == 0) continue;
    first_lambda_ =
        std::max(first_lambda_, std::abs(coordinate(0, j).gradient) / all.thresholds[j]);
  }
  first_lambda_ /= std::max(problem.alpha, kLeastAlpha);
  last_lambda_ = first_lambda_;
}

void Fits::describe_fit(Size k) {
  const Problem& problem = problem_;
  const auto total_of = [&](const auto& term) {
    double sum = 0;
    for (Size row = 0; row < problem.rows(); ++row)
      sum += problem.is_used(row, k) ? problem.weights[row] * term(row) : 0;
    return sum;
  };
  const auto offset = [&](Size row) { return problem.offset.size() > 0 ? problem.offset[row] : 0; };
  const auto response = [&](Size row) { return problem.y[row]; };
  Fit& fit = fits_[k];
  fit.total = total_of([](Size /*row*/) { return 1; });
  const double mean = total_of(response) / fit.total;
  const double centre = problem.has_intercept || !problem.is_linear() ? mean : 0;
  fit.spread = std::sqrt(total_of([&](Size row) { return std::pow(response(row) - centre, 2); }) /
                         fit.total);
  if (!problem.is_linear()) fit.spread = std::max(fit.spread, 1e-3 * mean + 1e-6);
  if (problem.has_intercept && problem.is_linear()) {
    coefficients_(0, k) = mean;
  } else if (problem.has_intercept && problem.family.distribution == families::POISSON) {
    coefficients_(0, k) = std::log(mean * fit.total / total_of([&](Size row) {
                                     return problem.offset.size() > 0 ? std::exp(offset(row)) : 1;
                                   }));
  } else if (problem.has_intercept) {
    coefficients_(0, k) = std::log(mean / (1 - mean)) - total_of(offset) / fit.total;
  }

  fit.thresholds = fit.ridges = fit.units = Vector::Zero(problem.columns());
  for (Size j = 0; j < problem.columns(); ++j) {
    const double square = losses_.squares()(j, k);
    const double variance = square - std::pow(losses_.means()(j, k), 2);
    const double factor = problem.penalty_factors[j];
    if (!(variance > kConstantShare * std::max(square, losses_.squares()(j, 0))) ||
        std::isinf(factor))
      continue;
    const double scale = problem.standardises ? std::sqrt(variance) : 1;
    fit.thresholds[j] = fit.total * factor * scale;
    fit.ridges[j] = fit.thresholds[j] * scale / (problem.is_linear() ? fit.spread : 1);
    fit.units[j] = fit.total * fit.spread * std::sqrt(problem.has_intercept ? variance : square);
  }
}

// Its gradient is with the intercept moving so that the mean predictor stays.
Descent::Coordinate Fits::coordinate(Size k, Size j) const {
  const Fit& fit = fits_[k];
  const double gradient =
      pass_.gradients(j + 1, k) -
      (problem_.has_intercept ? losses_.means()(j, k) * pass_.gradients(0, k) : 0);
  const double tolerance = losses_.tolerance() * fit.units[j];
  if (std::isinf(lambda_))
    return {coefficients_(j + 1, k), gradient,
            has_slopes_ && fit.thresholds[j] == 0 ? 0 : kInfinity, 0, tolerance};
  return {coefficients_(j + 1, k), gradient, lambda_ * problem_.alpha * fit.thresholds[j],
          lambda_ * (1 - problem_.alpha) * fit.ridges[j], tolerance};
}

double Fits::violation_of(Size k) const {
  const Fit& fit = fits_[k];
  if (!pass_.gradients.col(k).allFinite()) return kInfinity;
  double most = problem_.has_intercept ? std::abs(pass_.gradients(0, k)) /
                                             (losses_.tolerance() * fit.total * fit.spread)
                                       : 0;
  for (Size j = 0; j < problem_.columns(); ++j) {
    if (fit.units[j] == 0) continue;
    const Descent::Coordinate own = coordinate(k, j);
    most =
        std::max(most, violation(own.value, own.gradient - own.ridge * own.value, own.threshold) /
                           own.tolerance);
  }
  return most;
}

double Fits::objective(Size k) const {
  if (std::isinf(lambda_)) return pass_.deviances[k] / 2;
  const auto slopes = coefficients_.col(k).tail(problem_.columns());
  return pass_.deviances[k] / 2 +
         lambda_ * (problem_.alpha * fits_[k].thresholds.dot(slopes.cwiseAbs()) +
                    (1 - problem_.alpha) * fits_[k].ridges.dot(slopes.cwiseAbs2()) / 2);
}

// The coefficients that are not 0, and those whose gradients are above `margin` times their
// thresholds. Of those, only the strongest enter at once.
std::vector<SparseIndex> Fits::working_set(Size k, double margin) const {
  std::vector<SparseIndex> columns;
  std::vector<std::pair<double, SparseIndex>> entrants;
  for (SparseIndex j = 0; j < problem_.columns(); ++j) {
    if (fits_[k].units[j] == 0) continue;
    const Descent::Coordinate own = coordinate(k, j);
    if (std::isinf(own.threshold)) continue;
    if (own.value != 0 || own.threshold == 0 || !losses_.screens()) {
      columns.push_back(j);
    } else if (std::abs(own.gradient) > margin * own.threshold) {
      entrants.emplace_back(-std::abs(own.gradient) / own.threshold, j);
    }
  }
  std::sort(entrants.begin(), entrants.end());
  entrants.resize(std::min(entrants.size(), std::max(kLeastEntrants, columns.size())));
  for (const auto& entrant : entrants) columns.push_back(entrant.second);
  std::sort(columns.begin(), columns.end());
  return columns;
}

// The descent starts `ahead` times the last move of the path further on.
void Fits::step(const std::vector<Size>& open, const std::vector<Size>& slow,
                const Vector& violations, double ahead) {
  const auto count = static_cast<Size>(open.size());
  // The strong rule of Tibshirani and others (2012).
  const double margin =
      lambda_ > 0 && std::isfinite(lambda_) ? std::clamp(2 - last_lambda_ / lambda_, 0.5, 1.0) : 1;
  std::vector<std::vector<SparseIndex>> sets(count);
  const auto each_open = [&](const std::function<void(Size)>& task) {
    const WithoutThreads alone(
        losses_.screens() ? false : problem_.columns() * problem_.columns() < kLeastSharedWork);
    run_tasks(count, task, {count});
  };
  each_open([&](Size at) { sets[at] = working_set(open[at], margin); });
  std::vector<SparseIndex> wanted;
  for (const std::vector<SparseIndex>& set : sets)
    wanted.insert(wanted.end(), set.begin(), set.end());
  std::sort(wanted.begin(), wanted.end());
  wanted.erase(std::unique(wanted.begin(), wanted.end()), wanted.end());
  losses_.prepare(coefficients_, slow, wanted);

  std::vector<Losses::Local> locals(count);
  std::vector<std::unique_ptr<Descent>> descents(count);
  const auto begin = [&](Size at) {
    const Size k = open[at];
    locals[at] = losses_.about(k, sets[at]);
    const double share = std::max(losses_.screens() ? 0.9 : 0.1,
                                  problem_.is_linear() ? 0 : kInnerShare * violations[k]);
    std::vector<Descent::Coordinate> coordinates;
    for (const SparseIndex j : sets[at]) {
      const double centre = locals[at].centres[static_cast<Size>(coordinates.size())];
      Descent::Coordinate& own = coordinates.emplace_back(coordinate(k, j));
      own.gradient = pass_.gradients(j + 1, k) - centre * pass_.gradients(0, k);
      own.tolerance *= share;
    }
    descents[at] = std::make_unique<Descent>(*locals[at].quadratic, std::move(coordinates));
    Descent& descent = *descents[at];
    for (Size a = 0; ahead > 0 && a < static_cast<Size>(sets[at].size()); ++a) {
      const double value = descent.coordinates()[a].value;
      const double move = ahead * (value - earlier_(sets[at][a] + 1, k));
      descent.move(a, (value + move) * value > 0 ? move : -value);
    }
  };
  std::vector<char> is_done(count);
  while (std::count(is_done.begin(), is_done.end(), 0) > 0) {
    each_open([&](Size at) {
      if (!descents[at]) begin(at);
      if (is_done[at] == 0)
        is_done[at] = descents[at]->advance(kWorkOfPoll * host().threads / count + 1) ? 1 : 0;
    });
    host().poll_interrupt();
  }
  for (Size at = 0; at < count; ++at) {
    auto own = coefficients_.col(open[at]);
    if (problem_.has_intercept) own[0] += pass_.gradients(0, open[at]) / locals[at].total;
    for (Size a = 0; a < static_cast<Size>(sets[at].size()); ++a) {
      const double value = descents[at]->coordinates()[a].value;
      own[0] -= locals[at].centres[a] * (value - std::exchange(own[sets[at][a] + 1], value));
    }
  }
}

void Fits::take_pass() {
  pass_ = losses_.pass_at(coefficients_);
  ++passes_;
}

std::vector<Size> Fits::retreat(const Matrix& before, const Vector& objectives) {
  std::vector<Size> retreated;
  for (int halving = 0; halving < kMostHalvings && !problem_.is_linear(); ++halving) {
    bool has_moved = false;
    for (Size k = 0; k < problem_.fits; ++k) {
      if (objective(k) <= objectives[k] + 1e-11 * (std::abs(objectives[k]) + fits_[k].total))
        continue;
      coefficients_.col(k) = (coefficients_.col(k) + before.col(k)) / 2;
      has_moved = true;
      if (halving == 0) retreated.push_back(k);
    }
    if (!has_moved) break;
    take_pass();
  }
  return retreated;
}

bool Fits::solve(double lambda) {
  lambda_ = lambda;
  const Matrix start = coefficients_;
  const double ahead =
      std::isfinite(earlier_lambda_) && earlier_lambda_ > last_lambda_
          ? std::min((last_lambda_ - lambda) / (earlier_lambda_ - last_lambda_), 1.0)
          : 0;
  Vector violations = Vector::Constant(problem_.fits, kInfinity);
  Vector objectives(problem_.fits);
  std::vector<Size> retreated;
  Matrix predicted;
  bool was_slow = false;
  for (int round = 0; round < kMostRounds; ++round) {
    const Vector before = violations;
    run_ranges(problem_.fits, ceil_div(kLeastSharedWork, problem_.columns()),
               [&](Size first, Size count) {
                 for (Size k = first; k < first + count; ++k) {
                   violations[k] = violation_of(k);
                   objectives[k] = objective(k);
                 }
               });
    if (!violations.allFinite()) return false;
    std::vector<Size> open;
    std::vector<Size> slow;
    for (Size k = 0; k < problem_.fits; ++k) {
      if (violations[k] <= 1) continue;
      open.push_back(k);
      const bool has_retreated =
          std::find(retreated.begin(), retreated.end(), k) != retreated.end();
      if (has_retreated || violations[k] > kSlowShare * before[k] + 1) slow.push_back(k);
    }
    if (open.empty()) {
      earlier_lambda_ = std::exchange(last_lambda_, lambda);
      earlier_ = start;
      surprise_ = was_slow || predicted.size() == 0 ? Matrix() : Matrix(coefficients_ - predicted);
      return true;
    }
    const Matrix departure = problem_.is_linear() ? Matrix() : coefficients_;
    step(open, slow, violations, round == 0 && losses_.screens() ? ahead : 0);
    was_slow = was_slow || !slow.empty();
    if (round == 0 && !problem_.is_linear()) {
      predicted = coefficients_;
      if (ahead > 0 && surprise_.size() > 0) {
        const Matrix corrected = predicted + ahead * surprise_;
        coefficients_ =
            (corrected.cwiseProduct(predicted).array() > 0).select(corrected, predicted);
      }
    }
    take_pass();
    retreated = retreat(departure, objectives);
  }
  return false;
}

}  // namespace gpubase::lasso
