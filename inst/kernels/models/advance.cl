// All that a chain of NUTS does between two passes over the rows, with a group for each chain. It
// takes the `partials` of the last pass, and writes the `points` of the next. `places` has those of
// a PassLayout for all chains' points. Then each chain has the place of its first partial sum, and
// its results counted from there.
//
// With HAS_GROUPS, `levels` brings the gradient by the effects, and takes the next effects.

// Adds up the partial sums in a fixed order.
HELPER void find_passed(Team team, LOCAL const ResidentModel* model, __global const i64* places,
                        __global const double* partials, __global double* work) {
  __global double* totals = work + model->totals;
  team_totals(team, partials + places[0], (int)model->reach, 1, (int)model->row_groups,
              model->width, totals);
  FOR_LANES(j, model->parameters + 1) {
    double sum = 0;
    for (Index k = 0; k < places[2 + 2 * j]; ++k) sum += totals[places[1 + 2 * j] + k];
    work[model->passed + j] = sum;
  }
  TEAM_BARRIER();
}

// The gradient by the coefficients and the auxiliary parameter's logarithm, and then the value.
HELPER void find_own_gradient(Team team, LOCAL const ResidentModel* model,
                              __global const double* numbers, __global double* work,
                              __global double* result) {
  const Index size = model->coefficients;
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
    advance(__global const uchar* given, __global ChainState* states, __global double* memory,
            __global double* draws, __global double* records, __global const double* numbers,
            __global const i64* places, __global const double* partials, __global double* points,
            __global double* work
#if HAS_GROUPS
            ,
            __global const uchar* given_plan, __global const uchar* given_tiers,
            __global const i64* indices, __global const double* frozen, __global double* levels
#endif
    ) {
  __local double shared[TEAM_ROOM];
  __local ResidentModel model;
  const int phase = states[get_group_id(0)].phase;
  keep_near(given, sizeof model, (LOCAL uchar*)&model);
#if HAS_GROUPS
  __local CentringPlan plan;
  __local Tier tiers[TIERS];
  keep_near(given_plan, sizeof plan, (LOCAL uchar*)&plan);
  keep_near(given_tiers, sizeof tiers, (LOCAL uchar*)tiers);
#endif
  if (phase >= WAITING) return;
  TEAM_BARRIER();
  Chain chain;
  find_chain(&chain, &model.sampling, memory, records, shared);
  work += chain.index * model.work;
  const Index parameters = model.parameters, own_size = model.coefficients + model.has_auxiliary;
  __global double* point = vector_of(&chain, POINT);
  __global double* found = work + model.found;
#if HAS_GROUPS
  Centring centring = {&plan, tiers, indices, frozen, work + model.centring, shared, 1};
  __global double* own = work + model.own;
  levels += chain.index * plan.effects;
#else
  __global double* own = point;
#endif

  if (phase != PLACED) {
    find_passed(shared, &model,
                places + model.sampling.chains * parameters + chain.index * (2 * parameters + 3),
                partials, work);
    find_own_gradient(shared, &model, numbers, work, HAS_GROUPS ? work + model.by_own : found);
#if HAS_GROUPS
    pull_back_effects(&centring, point, work + model.by_own, levels, found);
#endif
  }
  Errands errands;
  take_step(&chain, states + chain.index, found, found + model.sampling.size, &errands);

  // First any draw that is kept, and then the next point.
  for (int turn = errands.place >= 0 ? 0 : 1; turn < 2; ++turn) {
    const bool is_draw = turn == 0;
    const i64 stride = model.sampling.chains * model.sampling.draws;
    locate(&chain, is_draw ? errands.draw : errands.next, point);
#if HAS_GROUPS
    __global double* reported = draws + (is_draw ? errands.place + own_size * stride : 0);
    find_effects(&centring, point, own, is_draw ? reported + plan.covariances * stride : levels,
                 is_draw ? model.keeps_levels * stride : 1);
    if (is_draw) report_covariances(&centring, reported, stride);
#endif
    FOR_LANES(j, own_size) {
      if (is_draw) draws[errands.place + j * stride] = own[j];
      const double value = work[model.bounded + j] = j < model.coefficients ? own[j] : exp(own[j]);
      if (j < parameters) points[places[chain.index * parameters + j]] = value;
    }
  }
}
