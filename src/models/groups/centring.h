#pragma once

#include <vector>

#include "linalg/compressed.h"
#include "linalg/host_dense.h"
#include "models/prior.h"

namespace gpubase::team {

using i64 = Size;
#include "../inst/kernels/models/centring_plan.cl"

}  // namespace gpubase::team

// The coordinates in which NUTS samples group terms; docs/methods.md has the method. The effects
// are a function of standard numbers z, chosen so that z would be standard normal, whatever the
// covariances are, if the likelihood were the frozen normal one. Any frozen numbers give the same
// posterior, and good ones make it easy to sample.
//
// A point has, in this order: the directions of the coefficients that are not in the root; any
// auxiliary parameter's logarithm; each term's covariance; and the slots, from the root's on.
namespace gpubase {

// The most columns of a level with those of its ancestors, or of the root.
constexpr Size kMostWidth = 40;

// See Tier and CentringPlan in inst/kernels/models/centring_plan.cl, and R/multilevel-centring.R.
struct FrozenTier {
  Size columns;
  Size width;
  Size parent;
  Size offset;
  Size covariance;
  // The parent's level of each level, in ascending order.
  std::vector<SparseIndex> parents;
  std::vector<double> information;
  // On the deviations, above 0.
  Prior prior;
  // See inst/kernels/models/covariance.cl.
  std::vector<double> units;
  double knee;
};

struct FrozenLevels {
  // The root is the last.
  std::vector<FrozenTier> tiers;
  Size shared;
  Size given;
  double auxiliary;
  std::vector<SparseIndex> places;
  std::vector<double> origin;
  std::vector<double> basis;
  std::vector<double> root_prior;
  std::vector<double> shift_centres;
  std::vector<double> pulls;
  std::vector<double> couplings;
  std::vector<double> shifts;
};

class Centring {
 public:
  // A tier's levels are cut into about so many `runs`, or one for each level of its parent.
  Centring(const FrozenLevels& levels, bool has_auxiliary, double power, Size runs);

  [[nodiscard]] Size own_size() const { return plan.coefficients + plan.has_auxiliary; }
  [[nodiscard]] Size size() const {
    return own_size() + plan.covariances + plan.slots - plan.shared;
  }

  // Those of centring.cl, each with a chain's `work`. `effects` and `covariances` may be null.
  void find_effects(const double* point, double* work, double* own, double* effects,
                    double* covariances) const;
  void pull_back(const double* point, double* work, const double* by_own, const double* by_effects,
                 double* result) const;

  team::CentringPlan plan{};
  std::vector<team::Tier> tiers;
  std::vector<Size> indices;
  std::vector<double> frozen;

 private:
  Size freeze(const std::vector<double>& numbers);
  Size reserve(Size count);
  void add_runs(const FrozenTier& given, Size parent_levels, Size runs, team::Tier& tier);
};

}  // namespace gpubase
