#include "models/lasso/descent.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace gpubase::lasso {
namespace {

// The next pass over the rows decides whether it was enough.
constexpr Size kMostPasses = 2000;
// A larger solution would keep Ctrl-C waiting.
constexpr Size kMostSolvingWork = Size{3} << 30;
// A solution's multiply-adds take about this share of the time that those of a move do.
constexpr Size kSolvingSpeed = 2;
// Repeated columns make the Hessian singular.
constexpr double kJitter = 1e-11;

}  // namespace

double Descent::gradient_of(Size k) const {
  const Coordinate& own = coordinates_[k];
  return own.gradient - quadratic_.fall(k) - own.ridge * own.value;
}

void Descent::move(Size k, double step) {
  if (step == 0) return;
  quadratic_.move(k, step);
  coordinates_[k].value += step;
}

// Many small moves of correlated columns may add up, so this makes none.
bool Descent::is_solved() const {
  for (Size k = 0; k < static_cast<Size>(coordinates_.size()); ++k) {
    const Coordinate& own = coordinates_[k];
    if (violation(own.value, gradient_of(k), own.threshold) > own.tolerance) return false;
  }
  return true;
}

bool Descent::update(Size k) {
  const Coordinate& own = coordinates_[k];
  const double gradient = gradient_of(k);
  const double excess = violation(own.value, gradient, own.threshold);
  const double curvature = quadratic_.curvature(k) + own.ridge;
  if (excess <= own.tolerance / 8 || !(curvature > 0)) return true;
  const double pull = gradient + curvature * own.value;
  move(k,
       std::copysign(std::max(std::abs(pull) - own.threshold, 0.0), pull) / curvature - own.value);
  return excess <= own.tolerance;
}

// Each step goes towards the minimum with the signs held, as far as the first coefficient that
// reaches 0. That one then leaves the equations, which updates their inverse.
void Descent::solve_for_support() {
  const auto count = static_cast<Size>(support_.size());
  Matrix hessian = quadratic_.hessian(support_);
  Vector gradient(count);
  Vector values(count);
  for (Size a = 0; a < count; ++a) {
    const Coordinate& own = coordinates_[support_[a]];
    hessian(a, a) = (hessian(a, a) + own.ridge) * (1 + kJitter);
    values[a] = own.value;
    gradient[a] = gradient_of(support_[a]) - std::copysign(own.threshold, own.value);
  }
  const std::optional<Matrix> root = inverse_root(hessian);
  if (!root) return;
  Matrix inverse = cross_product(root->transpose());
  Vector step = times(inverse, gradient);
  for (Size turn = 0; turn <= count / 2; ++turn) {
    double share = 1;
    Size first = -1;
    for (Size a = 0; a < count; ++a) {
      const bool crosses = coordinates_[support_[a]].threshold > 0 && values[a] * step[a] < 0;
      if (crosses && -values[a] / step[a] < share) share = -values[first = a] / step[a];
    }
    values += share * step;
    if (first < 0) break;
    values[first] = 0;
    const Vector column = inverse.col(first);
    if (!(column[first] > 0)) break;
    step = (1 - share) * (step - column * (step[first] / column[first]));
    for (Size a = 0; a < count; ++a) inverse.col(a) -= column * (column[a] / column[first]);
    step[first] = 0;
    inverse.row(first).setZero();
  }
  for (Size a = 0; a < count && values.allFinite(); ++a)
    move(support_[a], values[a] - coordinates_[support_[a]].value);
}

bool Descent::advance(Size work) {
  while (work > 0 && passes_++ < kMostPasses) {
    bool is_settled = true;
    if (visits_all_) {
      support_.resize(coordinates_.size());
      std::iota(support_.begin(), support_.end(), 0);
    }
    // In a fixed order, columns that are all alike correlated take many times the passes.
    for (std::size_t left = support_.size(); left > 1; --left) {
      const auto drawn = static_cast<std::size_t>(random_.uniform() * static_cast<double>(left));
      std::swap(support_[left - 1], support_[drawn]);
    }
    for (const Size k : support_) is_settled &= update(k);
    if (visits_all_ && is_settled && is_solved()) return true;
    const Size spent = static_cast<Size>(support_.size() + 1) * quadratic_.move_work();
    work -= spent;
    work_since_solving_ += spent;
    const auto is_zero = [&](Size k) { return coordinates_[k].value == 0; };
    support_.erase(std::remove_if(support_.begin(), support_.end(), is_zero), support_.end());
    visits_all_ = is_settled;
    const auto count = static_cast<Size>(support_.size());
    const Size solving = count * count * (2 * count + quadratic_.element_work());
    if (is_settled || solving > std::min(kSolvingSpeed * work_since_solving_, kMostSolvingWork))
      continue;
    solve_for_support();
    work -= solving;
    work_since_solving_ = 0;
    visits_all_ = true;
  }
  return passes_ >= kMostPasses;
}

}  // namespace gpubase::lasso
