#include "models/groups/centring.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "models/posterior/auxiliary.h"
// It must come last.
#include "inference/team.h"

namespace gpubase::team {

using namespace families;
#include "../inst/kernels/models/centring_state.cl"
#include "../inst/kernels/models/posterior.cl"
// It needs the priors.
#include "../inst/kernels/models/covariance.cl"

namespace any_shape {
#define ROOM (kMostWidth + 1)
#define SHAPES(DO) DO(1, width) DO(columns, width)
#include "../inst/kernels/models/fronts.cl"
#undef ROOM
#undef SHAPES
}  // namespace any_shape

// The common shapes keep their numbers in registers.
namespace common_shapes {
#undef UNROLLED
#define UNROLLED _Pragma("GCC unroll 7")
#define ROOM 7
#define SHAPES(DO) \
  DO(1, 2) DO(1, 3) DO(1, 4) DO(2, 4) DO(2, 6) return any_shape::sweep(stage, c, tier, slots);
#include "../inst/kernels/models/fronts.cl"
}  // namespace common_shapes

using common_shapes::sweep;
#include "../inst/kernels/models/centring.cl"

}  // namespace gpubase::team

namespace gpubase {
namespace {

template <class Values>
Size count_of(const Values& values) {
  return static_cast<Size>(values.size());
}

team::Centring with_work(const Centring& centring, double* work) {
  return {&centring.plan,
          centring.tiers.data(),
          centring.indices.data(),
          centring.frozen.data(),
          work,
          {},
          1};
}

}  // namespace

Centring::Centring(const FrozenLevels& levels, bool has_auxiliary, double power, Size runs)
    : tiers(levels.tiers.size()), indices(levels.places.begin(), levels.places.end()) {
  plan.tiers = count_of(tiers);
  plan.coefficients = count_of(levels.origin);
  plan.has_auxiliary = has_auxiliary ? 1 : 0;
  plan.effects = count_of(levels.places);
  plan.shared = levels.shared;
  plan.spares = levels.tiers.back().columns - levels.shared;
  plan.given = levels.given;
  plan.power = power;
  plan.auxiliary = levels.auxiliary;
  plan.frozen_precision = std::exp(power * levels.auxiliary);
  plan.origin = freeze(levels.origin);
  plan.basis = freeze(levels.basis);
  plan.root_prior = freeze(levels.root_prior);
  plan.shift_centres = freeze(levels.shift_centres);
  plan.frozen_pulls = freeze(levels.pulls);
  plan.couplings = freeze(levels.couplings);
  plan.shifts = freeze(levels.shifts);

  for (const FrozenTier& given : levels.tiers) tiers[given.parent].has_children = 1;
  Size partials = 0;
  for (Size t = plan.tiers - 1; t >= 0; --t) {
    const FrozenTier& given = levels.tiers[t];
    if (given.width > kMostWidth) throw std::logic_error("A level has too many columns.");
    team::Tier& tier = tiers[t];
    const Size columns = tier.columns = given.columns;
    const Size side = (tier.width = given.width) + 1;
    tier.levels = count_of(given.parents);
    tier.parent = given.parent;
    tier.offset = given.offset;
    tier.covariance = given.covariance;
    tier.slots = std::exchange(plan.slots, plan.slots + tier.levels * columns);
    if (given.covariance >= 0) {
      plan.deviations += columns;
      plan.covariances += columns * (columns + 1) / 2;
    }
    add_runs(given, tiers[given.parent].levels, runs, tier);
    tier.information = freeze(given.information);
    tier.prior = freeze(given.prior.location);
    freeze(given.prior.scale);
    freeze(given.prior.freedom);
    freeze(given.units);
    freeze({given.knee});
    tier.root = reserve(columns * columns);
    tier.notes = reserve(columns * NOTES(columns));
    tier.by_root = reserve(columns * columns);
    tier.factors = reserve(tier.levels * columns * side);
    tier.fronts = reserve(tier.has_children * tier.levels * side * side);
    tier.values = reserve(tier.has_children * tier.levels * side);
    tier.by_values = reserve(tier.has_children * tier.levels * side);
    const Size most = std::max(columns, side - columns);
    partials = std::max(partials, tier.run_count * most * most);
  }
  for (Size* place : {&plan.pulls, &plan.values, &plan.by_values, &plan.standard})
    *place = reserve(plan.slots);
  plan.coordinates = reserve(plan.coefficients);
  plan.misfits = reserve(plan.spares);
  plan.log_density = reserve(1);
  plan.partials = reserve(partials);
  plan.totals = reserve((kMostWidth + 1) * (kMostWidth + 1));
}

Size Centring::freeze(const std::vector<double>& numbers) {
  frozen.insert(frozen.end(), numbers.begin(), numbers.end());
  return count_of(frozen) - count_of(numbers);
}

Size Centring::reserve(Size count) { return std::exchange(plan.work, plan.work + count); }

// Neighbouring runs take neighbouring levels, as a GPU's memory likes it.
void Centring::add_runs(const FrozenTier& given, Size parent_levels, Size runs, team::Tier& tier) {
  const Size longest = ceil_div(tier.levels, runs);
  std::vector<Size> starts = {0};
  tier.runs = count_of(indices);
  for (Size parent = 0, first = 0, end = 0; parent < parent_levels; ++parent, first = end) {
    while (end < tier.levels && given.parents[end] == parent) ++end;
    const Size count = ceil_div(end - first, longest);
    for (Size k = 0; k < count; ++k) indices.insert(indices.end(), {first + k, count, end, parent});
    starts.push_back(tier.run_count += count);
  }
  tier.parent_runs = count_of(indices);
  indices.insert(indices.end(), starts.begin(), starts.end());
}

void Centring::find_effects(const double* point, double* work, double* own, double* effects,
                            double* covariances) const {
  team::Centring state = with_work(*this, work);
  // It writes the slots only in the reverse mode.
  team::find_effects(&state, const_cast<double*>(point), own, effects, effects != nullptr ? 1 : 0);
  if (covariances != nullptr) report_covariances(&state, covariances, 1);
}

void Centring::pull_back(const double* point, double* work, const double* by_own,
                         const double* by_effects, double* result) const {
  team::Centring state = with_work(*this, work);
  pull_back_effects(&state, point, by_own, by_effects, result);
}

}  // namespace gpubase
