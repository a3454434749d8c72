#pragma once

#include <cstdint>

#include "inference/objective.h"
#include "models/predictors/working_rows.h"

namespace gpubase {

// The times of events are numbered from 0, stratum after stratum, and in ascending order.
struct EventTimes {
  // For each time: whether it is its stratum's first, its events, and their total weight.
  std::vector<int> starts_stratum;
  std::vector<double> events;
  std::vector<double> weights;
  // Without Efron's correction, tied events all see the whole risk set, as Breslow has it.
  bool is_efron;
};

// What the risk set of each time gives.
struct RiskSets {
  double log_denominators = 0;
  // The sum of the risks in the set.
  Vector totals;
  // Over a time's events, the weighted sums of 1 / g and f / g, and of 1, f and f^2 over g^2. Here
  // f is the share of the tied events that have left, and g the share of the total that remains.
  Vector hazards, tied_hazards, squares, mixed_squares, tied_squares;
  // Times by columns: the columns' sums by risk, in the set and in its events, over the total.
  Matrix means, tied_means;
};

// Running sums within each stratum. Those by exit have a row for each code of PartialLikelihood's
// exits, and a last one of zeros.
struct Baseline {
  // By exit: the hazard to which a row of risk 1 was exposed.
  Vector hazards;
  // By time: that hazard's variance, if the coefficients were known.
  Vector variances;
  // By exit and column: each step of the hazard times the column's mean in the risk set.
  Matrix drifts;
  // By time and column, and not running: that mean as the time's events see it.
  Matrix centres;
};

// Cox's partial likelihood. The device makes the products and the sums by time, and the host runs
// along the times.
class PartialLikelihood final : public Objective {
 public:
  // The first working column is not used. The vectors are these, in this order:
  // - a row's weight, its offset, and its weight if it has an event or else 0;
  // - twice the last time at which it is at risk, plus 1 for an event then;
  // - if rows enter late, the last time before it does.
  // The number of times stands for none.
  PartialLikelihood(Device& device, const WorkingDesign& rows, EventTimes times);

  void values(Size count, const double* points, double* results) override;
  void gradients(int count, const double* points, double* results) override;
  Matrix hessian(const Vector& point) override;
  [[nodiscard]] Size hessian_cost(Size parameters) const override { return 3 + parameters / 8; }

  Baseline baseline(const Vector& point);

 private:
  using Chunk = WorkingRows::Chunk;

  // The rows' risks, and the partial likelihood.
  struct State {
    Expr risks;
    RiskSets sets;
    double value;
  };

  [[nodiscard]] Size size() const { return rows_.width() - 1; }
  [[nodiscard]] Size time_count() const { return static_cast<Size>(times_.events.size()); }
  State state_at(const Chunk& chunk, const double* point);
  // Each column's sums over the risk sets, and over their events.
  std::pair<Matrix, Matrix> sum_over_sets(const Expr& columns);
  void add_denominators(const Vector& tied_totals, RiskSets& sets) const;
  void add_means(const Chunk& chunk, State& state, const Array& scratch);
  // The running sum of `steps` over the totals. An event has `tied_steps` less at its own time.
  [[nodiscard]] Vector by_exit(const Vector& steps, const Vector& tied_steps,
                               const Vector& totals) const;
  // Each row's risk times the hazard to which it was exposed.
  Expr expected_events(const State& state);

  WorkingRows rows_;
  EventTimes times_;
  Expr exits_;
  Expr entries_;
};

}  // namespace gpubase
