// What the kernels share in which a group serves a chain that stays on the device.

// The group's chain, without its state. That fills many registers, so only take_step() holds it.
HELPER void find_chain(Chain* chain, LOCAL const Sampling* sampling, __global double* memory,
                       __global double* records, Team team) {
  chain->index = get_group_id(0);
  chain->sampling = sampling;
  chain->memory = memory + chain->index * sampling->memory;
  chain->records = records;
  chain->team = team;
}

// What a step leaves to do: to keep a draw, if it has a `place`, and to locate the `next` point.
typedef struct {
  i64 place;
  __global const double *draw, *next;
} Errands;

// A chain that has only been PLACED reads no gradient.
HELPER void take_step(Chain* chain, __global ChainState* state, __global const double* gradient,
                      __global const double* log_density, Errands* errands) {
  chain->state = *state;
  errands->place = -1;
  if (chain->state.phase == PLACED) {
    chain->state.phase = STARTING;
  } else {
    errands->place = resume(chain, gradient, *log_density);
  }
  errands->draw = site_of(chain, chain->state.chosen, 0);
  errands->next = end_of(chain, chain->state.direction, 0);
  TEAM_BARRIER();
  if (LANE == 0) *state = chain->state;
}
