#include "models/groups/multilevel.h"

#include <cmath>
#include <utility>

#include "runtime/threads.h"

namespace gpubase {
namespace {

// The effects of one task. Fewer are not worth a hand-over to another thread.
constexpr Size kTaskEffects = 2048;

using Segment = Eigen::Map<Vector>;
using ConstSegment = Eigen::Map<const Vector>;

}  // namespace

Multilevel::Multilevel(Posterior& fixed, Unbounded& free, const Sparse& design,
                       std::vector<GroupTerm> terms, double auxiliary, int chains,
                       LevelAnchor* anchor)
    : fixed_(fixed),
      free_(free),
      terms_(std::move(terms)),
      auxiliary_(auxiliary),
      power_(fixed.precision_power()),
      places_(terms_.size()),
      size_(fixed.size()) {
  auto pass = std::make_unique<LevelPass>(fixed.data(), design, chains, anchor);
  pass_ = pass.get();
  fixed.use_pass(std::move(pass));
  const auto take = [&](Size count) { return std::exchange(size_, size_ + count); };
  const std::size_t count = terms_.size();
  for (std::size_t t = 0; t < count; ++t) places_[t].covariance = take(terms_[t].covariance_size());
  for (std::size_t t = 0; t < count; ++t) places_[t].along = take(terms_[t].directions.cols());
  for (std::size_t t = 0; t < count; ++t) {
    places_[t].standard = take(terms_[t].effects());
    places_[t].effects = places_[t].standard - places_.front().standard;
    const Size each = ceil_div(kTaskEffects, terms_[t].columns);
    for (Size first = 0; first < terms_[t].levels; first += each)
      runs_.push_back({t, first, std::min(each, terms_[t].levels - first)});
  }
}

Size Multilevel::reported_size(bool with_levels) const {
  return places_.front().along + (with_levels ? size_ - places_.front().standard : 0);
}

double Multilevel::log_precision(const double* point) const {
  return power_ != 0 ? power_ * (point[fixed_.size() - 1] - auxiliary_) : 0;
}

double Multilevel::stretch(const GroupTerm& term, Size direction, const double* point) const {
  return std::exp(term.shares[direction] / 2 * log_precision(point));
}

std::vector<Multilevel::State> Multilevel::states_at(const double* point) const {
  std::vector<State> states;
  states.reserve(terms_.size());
  for (std::size_t t = 0; t < terms_.size(); ++t) {
    const GroupTerm& term = terms_[t];
    State& state = states.emplace_back(State{
        Covariance(term, point + places_[t].covariance),
        ConstSegment(point + places_[t].standard, term.effects()), Vector(term.directions.cols())});
    for (Size k = 0; k < term.directions.cols(); ++k) {
      state.own_along[k] = term.directions.col(k).dot(state.standard);
      const double along = point[places_[t].along + k] * stretch(term, k, point);
      state.standard += (along - state.own_along[k]) * term.directions.col(k);
    }
  }
  return states;
}

LevelRun Multilevel::levels_of(const Run& run, const std::vector<State>& states,
                               const double* point) const {
  const double precision = std::exp(log_precision(point));
  const State& state = states[run.term];
  return {&terms_[run.term],        run.first, run.count,
          &state.covariance.root(), precision, state.standard.data()};
}

void Multilevel::report(const double* point, bool with_levels, double* to) const {
  std::copy_n(point, fixed_.size(), to);
  const std::vector<State> states = states_at(point);
  for (std::size_t t = 0; t < terms_.size(); ++t)
    states[t].covariance.report(to + places_[t].covariance);
  if (!with_levels) return;
  for (const Run& run : runs_) {
    find_effects(levels_of(run, states, point),
                 to + places_.front().along + places_[run.term].effects);
  }
}

void Multilevel::values(Size count, const double* points, double* results) {
  Vector found(size_ + 1);
  for (Size k = 0; k < count; ++k) {
    gradients(1, points + k * size_, found.data());
    results[k] = found[size_];
  }
}

void Multilevel::gradients(int count, const double* points, double* results) {
  const auto runs = static_cast<Size>(runs_.size());
  const auto each = [&](Size tasks, const std::function<void(Size)>& task) {
    if (size_ * count >= kTaskEffects) return parallel_for(tasks, task);
    for (Size index = 0; index < tasks; ++index) task(index);
  };
  std::vector<std::vector<State>> states(count);
  each(count, [&](Size k) { states[k] = states_at(points + k * size_); });
  each(count * runs, [&](Size task) {
    const Size k = task / runs;
    const Run& run = runs_[task % runs];
    find_effects(levels_of(run, states[k], points + k * size_),
                 &pass_->effects(places_[run.term].effects, k));
  });

  const Size own = fixed_.size();
  const Matrix own_points = Eigen::Map<const Matrix>(points, size_, count).topRows(own);
  Matrix own_results(own + 1, count);
  free_.gradients(count, own_points.data(), own_results.data());

  std::vector<CentringSums> sums(count * runs);
  each(count * runs, [&](Size task) {
    const Size k = task / runs;
    const Run& run = runs_[task % runs];
    const Size columns = terms_[run.term].columns;
    double* by_effects = &pass_->by_effects(places_[run.term].effects, k);
    if (power_ != 0) {
      Segment(by_effects + run.first * columns, run.count * columns) *=
          std::exp(power_ * own_points(own - 1, k));
    }
    sums[task] = pull_back_effects(levels_of(run, states[k], points + k * size_), by_effects,
                                   results + k * (size_ + 1) + places_[run.term].standard);
  });
  each(count, [&](Size k) {
    double* result = results + k * (size_ + 1);
    std::copy_n(&own_results(0, k), own, result);
    result[size_] = own_results(own, k);
    finish(states[k], &sums[k * runs], points + k * size_, result);
  });
}

void Multilevel::finish(const std::vector<State>& states, const CentringSums* sums,
                        const double* point, double* result) const {
  for (std::size_t t = 0, run = 0; t < terms_.size(); ++t) {
    const GroupTerm& term = terms_[t];
    Matrix by_root = Matrix::Zero(term.columns, term.columns);
    for (; run < runs_.size() && runs_[run].term == t; ++run) {
      result[size_] += sums[run].log_density;
      by_root += sums[run].by_root;
      if (power_ != 0) result[fixed_.size() - 1] += power_ * sums[run].by_log_precision;
    }
    result[size_] += states[t].covariance.pull_back(by_root, result + places_[t].covariance) -
                     states[t].own_along.squaredNorm() / 2;
    Segment by_standard(result + places_[t].standard, term.effects());
    for (Size k = 0; k < term.directions.cols(); ++k) {
      const double along = term.directions.col(k).dot(by_standard);
      const Size at = places_[t].along + k;
      result[at] = along * stretch(term, k, point);
      result[size_] += term.shares[k] / 2 * log_precision(point);
      result[fixed_.size() - 1] += power_ * term.shares[k] / 2 * (result[at] * point[at] + 1);
      by_standard -= (along + states[t].own_along[k]) * term.directions.col(k);
    }
  }
}

}  // namespace gpubase
