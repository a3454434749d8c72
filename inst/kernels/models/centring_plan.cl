// The layout of centring.cl, for kernels and for C++. src/models/groups/centring.h makes it.
//
// A "slot" is one standard number of the sampler. A tier's slots, and its other arrays, have all
// its levels for each element in turn.

// A group term, or the root. Each level is nested in one level of the `parent`, which comes later.
// A level's front is its own `columns`, and then those of its ancestors: `width` in all. The
// ancestors' begin at `offset` in the parent's front.
typedef struct {
  i64 columns, width, levels, parent, offset, has_children;
  // Its first slot, and its first free number among those of all the covariances, or -1.
  i64 slots, covariance;
  // Among the indices. A run is the first level, the step, the end and the parent's level. Each of
  // the parent's levels has consecutive runs, and `parent_runs` says where they begin.
  i64 run_count, runs, parent_runs;
  // Among the frozen numbers: the front's first rows, and the `frozen` ones of covariance.cl.
  i64 information, prior;
  // In a chain's work. Only a tier with children has the last three.
  i64 root, notes, by_root, factors, fronts, values, by_values;
} Tier;

typedef struct {
  i64 tiers, coefficients, has_auxiliary, deviations, covariances, slots, effects;
  // The root has `shared` directions of the coefficients for each tree, and `spares` beyond the
  // first tree's. The next `given` directions only move the levels' modes.
  i64 shared, spares, given;
  // The likelihood is multiplied by exp(power * (a - auxiliary)) more than when it was frozen,
  // where `a` is the logarithm of the auxiliary parameter. The last is exp(power * auxiliary).
  double power, auxiliary, frozen_precision;
  // Among the indices: each slot's place among the effects, after those of the root.
  i64 places;
  // Among the frozen numbers. The last three have a column of slots for each direction.
  i64 origin, basis, root_prior, shift_centres, frozen_pulls, couplings, shifts;
  // In a chain's work.
  i64 pulls, values, by_values, standard, coordinates, misfits, log_density, partials, totals, work;
} CentringPlan;
