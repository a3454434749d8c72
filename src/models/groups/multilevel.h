#pragma once

#include <vector>

#include "inference/bounds.h"
#include "models/groups/centring.h"
#include "models/groups/level_pass.h"
#include "models/posterior/posterior.h"

namespace gpubase {

// The log posterior of a regression with group terms. A point has, in this order:
//
// - the free numbers of `fixed`, which are the coefficients and any auxiliary parameter;
// - each term's Covariance;
// - how far each term's standard numbers go along its directions;
// - each term's standard numbers. Their own parts along the directions are replaced by the former,
//   and are merely standard normal.
//
// So a dense metric for all but the last can take in the directions.
class Multilevel final : public LogDensity {
 public:
  // `free` is `fixed` without its bounds. The terms' information is that at the auxiliary parameter
  // `auxiliary`, which is free too. No call may have more than `chains` points. See LevelPass for
  // `anchor`.
  Multilevel(Posterior& fixed, Unbounded& free, const Sparse& design, std::vector<GroupTerm> terms,
             double auxiliary, int chains, LevelAnchor* anchor);

  [[nodiscard]] Size size() const { return size_; }
  // Without and with the levels' effects.
  [[nodiscard]] Size reported_size(bool with_levels) const;
  // The numbers of `fixed` as they are, each Covariance's report, and the effects.
  void report(const double* point, bool with_levels, double* to) const;

  void values(Size count, const double* points, double* results) override;
  void gradients(int count, const double* points, double* results) override;

 private:
  // Where a term's parts start in a point, and among all effects.
  struct Places {
    Size covariance;
    Size along;
    Size standard;
    Size effects;
  };

  struct Run {
    std::size_t term;
    Size first;
    Size count;
  };

  // What a point makes of one term.
  struct State {
    Covariance covariance;
    Vector standard;
    Vector own_along;
  };

  // Relative to that at which the terms have their information.
  [[nodiscard]] double log_precision(const double* point) const;
  // See GroupTerm::shares.
  [[nodiscard]] double stretch(const GroupTerm& term, Size direction, const double* point) const;
  [[nodiscard]] std::vector<State> states_at(const double* point) const;
  [[nodiscard]] LevelRun levels_of(const Run& run, const std::vector<State>& states,
                                   const double* point) const;
  void finish(const std::vector<State>& states, const CentringSums* sums, const double* point,
              double* result) const;

  Posterior& fixed_;
  Unbounded& free_;
  std::vector<GroupTerm> terms_;
  double auxiliary_;
  // The likelihood is multiplied by the auxiliary parameter to this power.
  double power_;
  LevelPass* pass_;
  std::vector<Places> places_;
  std::vector<Run> runs_;
  Size size_;
};

}  // namespace gpubase
