// Makes a model's coefficients and effects of the sampler's point, for a team, and takes their
// gradient back. src/models/groups/centring.h has the method and the order of a point.

HELPER Index first_covariance(LOCAL const CentringPlan* plan) {
  return plan->coefficients - plan->shared + plan->has_auxiliary;
}

HELPER Index first_slot(LOCAL const CentringPlan* plan) {
  return first_covariance(plan) + plan->covariances;
}

HELPER double log_precision_at(LOCAL const CentringPlan* plan, __global const double* point) {
  return plan->power != 0 ? plan->power * (point[first_covariance(plan) - 1] - plan->auxiliary) : 0;
}

HELPER double precision_at(LOCAL const CentringPlan* plan, __global const double* point) {
  return plan->power != 0 ? exp(log_precision_at(plan, point)) : 1;
}

HELPER void add_up_runs(const Centring* c, LOCAL const Tier* tier, Index elements,
                        __global double* totals) {
  team_totals(c->team, c->work + c->plan->partials, (int)elements, tier->run_count,
              (int)tier->run_count, 1, totals);
}

// Adds the partials of a tier's runs to its parent's fronts, or else to its `by_values`.
HELPER void gather(const Centring* c, LOCAL const Tier* tier, bool is_front) {
  LOCAL const Tier* parent = c->tiers + tier->parent;
  __global const i64* starts = c->indices + tier->parent_runs;
  const Index rest = tier->width - tier->columns, side = rest + 1, n = parent->levels;
  const Index elements = tier->covariance < 0 ? 0 : is_front ? side * side : rest;
  // A few levels with many runs would keep one lane busy, and the others waiting.
  const bool is_shared = n == 1 && tier->run_count > 1;
  if (is_shared) add_up_runs(c, tier, elements, c->work + c->plan->totals);
  __global double* to = c->work + (is_front ? parent->fronts : parent->by_values);
  const Index width = parent->width, offset = tier->offset, runs = tier->run_count;
  FOR_LANES(at, elements * n) {
    const Index element = at / n, level = at % n;
    const Index a = is_front ? element / side : element, b = is_front ? element % side : 0;
    if (b > a) continue;
    const Index row = a < rest ? offset + a : width, column = b < rest ? offset + b : width;
    __global const double* partials = c->work + c->plan->partials + element * runs;
    __global double* own = to + (is_front ? row * (width + 1) + column : row) * n + level;
    double sum = *own + (is_shared ? c->work[c->plan->totals + element] : 0);
    for (Index run = is_shared ? 0 : starts[level]; !is_shared && run < starts[level + 1]; ++run)
      sum += partials[run];
    *own = sum;
    if (is_front && b < a) to[(column * (width + 1) + row) * n + level] = sum;
  }
}

// Takes a row among those of all the covariances, and leaves that within its own.
HELPER LOCAL const Tier* tier_of_row(const Centring* c, Index* row) {
  LOCAL const Tier* tier = c->tiers;
  for (; *row >= tier->columns; ++tier) *row -= tier->columns;
  return tier;
}

HELPER void start_tiers(const Centring* c, __global const double* point) {
  LOCAL const CentringPlan* plan = c->plan;
  FOR_LANES(at, plan->deviations) {
    Index row = at;
    LOCAL const Tier* tier = tier_of_row(c, &row);
    find_root_row(tier->columns, row, point + first_covariance(plan) + tier->covariance,
                  c->frozen + tier->prior, c->work + tier->root, c->work + tier->notes);
  }
  for (Index t = 0; t < plan->tiers; ++t) {
    LOCAL const Tier* tier = c->tiers + t;
    const Index count = tier->has_children * tier->levels;
    FOR_LANES(at, count * (tier->width + 1) * (tier->width + 1))
      c->work[tier->fronts + at] = tier->covariance < 0 ? c->frozen[plan->root_prior + at] : 0;
    FOR_LANES(at, count * tier->width) c->work[tier->by_values + at] = 0;
  }
  __global double* pulls = c->work + plan->pulls;
  __global const double* frozen = c->frozen + plan->frozen_pulls;
  __global const double* couplings = c->frozen + plan->couplings;
  const Index slots = plan->slots, given = plan->given;
  const double precision = c->precision;
  FOR_BATCHES(slots) {
    LOAD(double, pull, frozen);
    for (Index d = 0; d < given; ++d) {
      LOAD(double, coupling, couplings + d * slots);
      IN_BATCH(k, slot) pull[k] -= coupling[k] * point[d];
    }
    IN_BATCH(k, slot) pulls[slot] = precision * pull[k];
  }
}

// `own` gets the coefficients and the auxiliary parameter's logarithm. The `effects` are so far
// apart.
HELPER void find_effects(Centring* c, __global double* point, __global double* own,
                         __global double* effects, i64 stride) {
  LOCAL const CentringPlan* plan = c->plan;
  c->precision = precision_at(plan, point);
  start_tiers(c, point);
  TEAM_BARRIER();
  for (Index t = 0; t < plan->tiers; ++t) {
    sweep(ELIMINATE, c, c->tiers + t, point);
    TEAM_BARRIER();
    gather(c, c->tiers + t, true);
    TEAM_BARRIER();
  }
  double log_density = 0;
  for (Index t = plan->tiers - 1; t >= 0; --t) {
    log_density += sweep(SUBSTITUTE, c, c->tiers + t, point + first_slot(plan));
    TEAM_BARRIER();
  }
  __global const double* values = c->work + plan->values;
  __global double* coordinates = c->work + plan->coordinates;
  const Index shared = plan->shared, in_root = shared + plan->spares;
  __global const i64* places = c->indices + plan->places;
  FOR_BATCHES(stride > 0 ? plan->effects : 0) {
    LOAD(Index, place, places);
    LOAD(double, value, values + in_root);
    IN_BATCH(k, i) effects[place[k] * stride] = value[k];
  }
  FOR_LANES(i, plan->coefficients) coordinates[i] = i < shared ? values[i] : point[i - shared];
  log_density = team_sum(c->team, log_density);
  for (Index d = 0; d < plan->spares; ++d) {
    const double shift =
        team_dot(c->team, c->frozen + plan->shifts + d * plan->slots, values, plan->slots) -
        c->frozen[plan->shift_centres + d];
    const double misfit = values[shared + d] + shift;
    log_density += (log_precision_at(plan, point) - c->precision * misfit * misfit) / 2;
    if (LANE == 0) {
      coordinates[(int)d % (int)shared] -= shift;
      c->work[plan->misfits + d] = misfit;
    }
  }
  if (LANE == 0) c->work[plan->log_density] = log_density;
  TEAM_BARRIER();
  team_times(c->frozen + plan->basis, plan->coefficients, false, coordinates, own);
  FOR_LANES(i, plan->coefficients + plan->has_auxiliary) {
    own[i] = i < plan->coefficients ? own[i] + c->frozen[plan->origin + i] : point[i - shared];
  }
  TEAM_BARRIER();
}

// After find_effects(): each covariance's report, so far apart.
HELPER void report_covariances(const Centring* c, __global double* to, i64 stride) {
  FOR_LANES(t, c->plan->tiers - 1) {
    LOCAL const Tier* tier = c->tiers + t;
    report_covariance(tier->columns, c->work + tier->root, to + tier->covariance * stride, stride);
  }
}

// Sets the gradient by each slot's value. Gives that by the logarithm of the precision so far.
HELPER double start_pulling_back(const Centring* c, __global const double* by_own,
                                 __global const double* by_effects, double scale) {
  LOCAL const CentringPlan* plan = c->plan;
  __global double* by_coordinates = c->work + plan->coordinates;
  __global double* by_values = c->work + plan->by_values;
  __global const double* misfits = c->work + plan->misfits;
  __global const i64* places = c->indices + plan->places;
  const Index shared = plan->shared, in_root = shared + plan->spares;
  team_times(c->frozen + plan->basis, plan->coefficients, true, by_own, by_coordinates);
  TEAM_BARRIER();
  FOR_LANES(slot, in_root) {
    by_values[slot] = slot < shared ? by_coordinates[slot] : -c->precision * misfits[slot - shared];
  }
  FOR_BATCHES(plan->effects) {
    LOAD(Index, place, places);
    double slope[BATCH] = {0};
    IN_BATCH(k, i) slope[k] = by_effects[place[k]];
    IN_BATCH(k, i) by_values[in_root + i] = scale * slope[k];
  }
  TEAM_BARRIER();
  double by_log_precision = 0;
  for (Index d = 0; d < plan->spares; ++d) {
    const double by_shift = -by_coordinates[(int)d % (int)shared] - c->precision * misfits[d];
    __global const double* shifts = c->frozen + plan->shifts + d * plan->slots;
    FOR_BATCHES(plan->slots) {
      LOAD(double, slope, by_values);
      LOAD(double, shift, shifts);
      IN_BATCH(k, slot) by_values[slot] = slope[k] + by_shift * shift[k];
    }
    by_log_precision += (1 - c->precision * misfits[d] * misfits[d]) / 2;
  }
  TEAM_BARRIER();
  return by_log_precision;
}

// After find_effects(). `by_own` is the gradient by `own` and then the value, and `by_effects` is
// as a pass gives it. The `result` is the gradient by the point, and then its log density.
HELPER void pull_back_effects(Centring* c, __global const double* point,
                              __global const double* by_own, __global const double* by_effects,
                              __global double* result) {
  LOCAL const CentringPlan* plan = c->plan;
  c->precision = precision_at(plan, point);
  const double of_spares =
      start_pulling_back(c, by_own, by_effects, c->precision * plan->frozen_precision);
  for (Index t = 0; t < plan->tiers; ++t) {
    sweep(PULL_BACK_SUBSTITUTION, c, c->tiers + t, result + first_slot(plan));
    TEAM_BARRIER();
    gather(c, c->tiers + t, false);
    TEAM_BARRIER();
  }
  // By the logarithm of the precision, and the covariances' log prior.
  double sums[2] = {0, 0};
  for (Index t = plan->tiers - 1; t >= 0; --t) {
    LOCAL const Tier* tier = c->tiers + t;
    sums[0] += sweep(PULL_BACK_ELIMINATION, c, tier, result + first_slot(plan));
    TEAM_BARRIER();
    const Index elements = tier->covariance < 0 ? 0 : tier->columns * tier->columns;
    add_up_runs(c, tier, elements, c->work + tier->by_root);
  }
  FOR_LANES(at, plan->deviations) {
    Index row = at;
    LOCAL const Tier* tier = tier_of_row(c, &row);
    sums[1] += pull_back_root_row(tier->columns, row, c->work + tier->root, c->work + tier->notes,
                                  c->work + tier->by_root,
                                  result + first_covariance(plan) + tier->covariance);
  }
  const Index rest = plan->coefficients - plan->shared;
  FOR_LANES(k, rest) result[k] = c->work[plan->coordinates + plan->shared + k];
  team_sums(c->team, sums, 2);
  for (Index k = 0; k < plan->given; ++k) {
    const double fall = team_dot(c->team, c->frozen + plan->couplings + k * plan->slots,
                                 c->work + plan->by_values, plan->slots);
    if (LANE == 0) result[k] -= c->precision * fall;
  }
  if (LANE == 0) {
    if (plan->has_auxiliary != 0)
      result[rest] = by_own[plan->coefficients] + plan->power * (sums[0] + of_spares);
    result[first_slot(plan) + plan->slots] =
        by_own[plan->coefficients + plan->has_auxiliary] + c->work[plan->log_density] + sums[1];
  }
  TEAM_BARRIER();
}
