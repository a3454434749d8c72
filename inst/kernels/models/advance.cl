// All that a chain of NUTS does between two passes over the rows, with a group for each chain. It
// takes the `partials` of the last pass, and writes the `points` of the next. `places` has those of
// a PassLayout for all chains' points. Then each chain has the place of its first partial sum, and
// its results counted from there.
//
// With HAS_GROUPS, `levels` brings the gradient by the effects, and takes the next effects.

// Adds up the partial sums in a fixed order.
HELPER void find_passed(Team team, __global const ResidentModel* model, __global const i64* places,
                        __global const double* partials, __global double* work) {
  __global double* totals = work + model->totals;
  team_totals(team, partials + places[0], (int)model->reach, 1, (int)model->row_groups,
              model->width, totals);
  FOR_LANES(j, model->parameters + 1) {
    double sum = 0;
    for (i64 k = 0; k < places[2 + 2 * j]; ++k) sum += totals[places[1 + 2 * j] + k];
    work[model->passed + j] = sum;
  }
  TEAM_BARRIER();
}

// The gradient by the coefficients and the auxiliary parameter's logarithm, and then the value.
HELPER void find_own_gradient(Team team, __global const ResidentModel* model,
                              __global const double* numbers, __global double* work,
                              __global double* result) {
  const i64 size = model->coefficients;
  const PriorParts prior = {size,           model->centred,     numbers,
                            numbers + size, numbers + 2 * size, numbers + 3 * size};
  const AuxiliaryParts auxiliary = {model->distribution,   model->distinct,
                                    model->weight,         model->log_response,
                                    model->prior_location, model->prior_scale,
                                    model->prior_freedom,  model->prior_rate,
                                    numbers + 4 * size,    numbers + 4 * size + model->distinct};
  finish_posterior(team, &prior, &auxiliary, model->has_auxiliary != 0, model->parameters > size,
                   work + model->bounded, work + model->passed, result);
  if (LANE == 0 && model->has_auxiliary != 0) {
    result[size] = result[size] * work[model->bounded + size] + 1;
    result[size + 1] += log(work[model->bounded + size]);
  }
  TEAM_BARRIER();
}

__kernel void GROUP_SIZE(GROUP)
    advance(__global const ResidentModel* model, __global const double* numbers,
            __global const i64* places, __global const double* partials, __global double* points,
            __global ChainState* states, __global double* memory, __global double* work,
            __global double* draws, __global double* records
#if HAS_GROUPS
            ,
            __global const CentringPlan* plan, __global const Tier* tiers,
            __global const i64* indices, __global const double* frozen, __global double* levels
#endif
    ) {
  __local double shared[TEAM_ROOM];
  Chain chain;
  chain.index = get_group_id(0);
  chain.sampling = model->sampling;
  chain.state = states[chain.index];
  chain.memory = memory + chain.index * chain.sampling.memory;
  chain.records = records;
  chain.team = shared;
  if (chain.state.phase >= WAITING) return;
  work += chain.index * model->work;
  const i64 parameters = model->parameters, own_size = model->coefficients + model->has_auxiliary;
  const i64 stride = chain.sampling.chains * chain.sampling.draws;
  __global double* point = vector_of(&chain, POINT);
#if HAS_GROUPS
  Centring centring = {plan, tiers, indices, frozen, work + model->centring, shared, 1};
  __global double* own = work + model->own;
  levels += chain.index * plan->effects;
#else
  __global double* own = point;
#endif

  i64 place = -1;
  if (chain.state.phase != PLACED) {
    find_passed(shared, model,
                places + chain.sampling.chains * parameters + chain.index * (2 * parameters + 3),
                partials, work);
    find_own_gradient(shared, model, numbers, work,
                      work + (HAS_GROUPS ? model->by_own : model->found));
#if HAS_GROUPS
    pull_back_effects(&centring, point, work + model->by_own, levels, work + model->found);
#endif
    place = resume(&chain, work + model->found);
  }
  if (chain.state.phase == PLACED) chain.state.phase = STARTING;

  // First any draw that is kept, and then the next point.
  for (int turn = place >= 0 ? 0 : 1; turn < 2; ++turn) {
    const bool is_draw = turn == 0;
    locate(&chain, is_draw ? site_of(&chain, chain.state.chosen, 0)
                           : end_of(&chain, chain.state.direction, 0));
#if HAS_GROUPS
    __global double* reported = draws + (is_draw ? place + own_size * stride : 0);
    find_effects(&centring, point, own, is_draw ? reported + plan->covariances * stride : levels,
                 is_draw ? model->keeps_levels * stride : 1);
    if (is_draw) report_covariances(&centring, reported, stride);
#endif
    FOR_LANES(j, own_size) {
      if (is_draw) draws[place + j * stride] = own[j];
      const double value = work[model->bounded + j] =
          j < model->coefficients ? own[j] : exp(own[j]);
      if (j < parameters) points[places[chain.index * parameters + j]] = value;
    }
  }
  if (LANE == 0) states[chain.index] = chain.state;
}
