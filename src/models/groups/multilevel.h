#pragma once

#include "inference/bounds.h"
#include "models/groups/centring.h"
#include "models/groups/level_pass.h"
#include "models/posterior/posterior.h"

namespace gpubase {

// The log posterior of a regression with group terms, on the host, at a point of a Centring.
class Multilevel final : public LogDensity {
 public:
  // `free` is `fixed` without its bounds. No call may have more than `chains` points. See LevelPass
  // for `anchor`.
  Multilevel(Posterior& fixed, Unbounded& free, const Sparse& design, const FrozenLevels& levels,
             int chains, LevelAnchor* anchor);

  // The free numbers of `fixed`, each covariance's deviations and correlations, and perhaps the
  // effects. Threads may call it for different chains.
  [[nodiscard]] Vector report(Size chain, const double* point, bool with_levels);
  [[nodiscard]] Size reported_size(bool with_levels) const;

  void values(Size count, const double* points, double* results) override;
  void gradients(int count, const double* points, double* results) override;

 private:
  Unbounded& free_;
  Centring centring_;
  LevelPass* pass_;
  // A column for each chain.
  Matrix work_;
  Matrix own_;
  Matrix by_own_;
};

}  // namespace gpubase
