// A chain of multinomial NUTS (Hoffman and Gelman 2014; Betancourt 2017) for a team, as a state
// machine that stops whenever it needs a gradient.
//
// A step is split (Shahbaba, Lan, Johnson and Neal 2014; Casas, Sanz-Serna and Shaw 2022). Under a
// standard normal the motion is a rotation, which is followed exactly, and only the rest of the
// gradient kicks. So a posterior that is nearly normal takes long steps in any dimension.

// Stan's bound on the error of the energy.
#define DIVERGENCE 1000
// A start where the density is 0 tries half as far on the other side, at most so often.
#define MOST_RETREATS 100
// A step is a rotation by this angle, and three of them make a U-turn under a normal.
#define LONGEST_STEP 1.2
// The `early` iterations have a poor metric, which long trajectories would not mend sooner.
#define EARLY_DEPTH 6
// Draws on the far side sharpen means, but tell warm-up no more about scales. So its trajectories
// end when they have nearly turned, which under a normal is after three quarters of the way. They
// end after one longest step if that, like those before it, is as exact as under a normal.
#define NEARLY_TURNED 0.75
#define NORMAL_ACCEPT 0.93

// Each lane has a copy, and keeps it the same as the others'.
typedef struct {
  LOCAL const Sampling* sampling;
  ChainState state;
  Index index;
  __global double* memory;
  // Draws by chains by the records of src/inference/nuts.h.
  __global double* records;
  Team team;
} Chain;

HELPER __global double* vector_of(const Chain* chain, Index which) {
  return chain->memory + which * (Index)chain->sampling->size;
}

// `part` is 0 for the position, 1 for the gradient and 2 for the momentum.
HELPER __global double* end_of(const Chain* chain, int direction, int part) {
  return vector_of(chain, ENDS + (Index)3 * direction + part);
}

HELPER __global double* site_of(const Chain* chain, Index site, int part) {
  return vector_of(chain, SITES + 2 * site + part);
}

HELPER u64 key_of(const Chain* chain) {
  return (u64)chain->index << 32 | (u64)chain->sampling->seed;
}

HELPER double next_uniform(Chain* chain) {
  return gpu_runif(key_of(chain), chain->state.uniforms++);
}

HELPER bool is_warming_up(const Chain* chain) {
  return chain->state.iteration < chain->sampling->warmup;
}

HELPER double log_add(double a, double b) { return fmax(a, b) + log1p(exp(-fabs(a - b))); }

// With Stan's constants.
HELPER void learn_step(StepSize* step, double shortfall) {
  step->count += 1;
  step->shortfall += (shortfall - step->shortfall) / (step->count + 10);
  const double log_step =
      fmin(step->log_anchor - step->shortfall * sqrt(step->count) / 0.05, log(LONGEST_STEP));
  step->log_average += (log_step - step->log_average) * exp(-0.75 * log(step->count));
  step->current = exp(log_step);
}

// Goes on from the average so far, and forgets how it got there.
HELPER void restart_step(StepSize* step) {
  step->current = exp(step->log_average);
  step->log_anchor = log(10 * step->current);
  step->shortfall = step->count = 0;
}

// Into so many consecutive vectors.
HELPER void copy_vector(const Chain* chain, __global const double* from, __global double* to,
                        int copies) {
  const Index size = chain->sampling->size;
  FOR_BATCHES(size) {
    LOAD(double, value, from);
    IN_BATCH(k, i) {
      UNROLLED for (int copy = 0; copy < copies; ++copy) to[copy * size + i] = value[k];
    }
  }
}

HELPER bool has_directions(const Chain* chain) {
  return chain->sampling->directions > 0 && chain->memory[chain->sampling->root] != 0;
}

// Multiplies a vector by I + U diag(s) U'.
HELPER void stretch(const Chain* chain, __global double* x) {
  __global const double* amounts = chain->memory + chain->sampling->root;
  const Index count = chain->sampling->directions;
  team_stretch(chain->team, amounts + count, amounts, count, chain->sampling->size, x);
}

HELPER void locate(const Chain* chain, __global const double* position, __global double* point) {
  __global const double* centre = vector_of(chain, CENTRE);
  __global const double* scales = vector_of(chain, SCALES);
  const Index dense = chain->sampling->dense;
  TEAM_BARRIER();
  team_times(chain->memory + chain->sampling->root, dense, false, position, point);
  if (has_directions(chain)) {
    copy_vector(chain, position, point, 1);
    stretch(chain, point);
    position = point;
  }
  FOR_BATCHES(chain->sampling->size) {
    LOAD(double, middle, centre);
    LOAD(double, scale, scales);
    LOAD(double, place, position);
    IN_BATCH(k, i) point[i] = middle[k] + (i < dense ? point[i] : scale[k] * place[k]);
  }
  TEAM_BARRIER();
}

// A position and the gradient that follows it.
HELPER void copy_site(const Chain* chain, __global const double* from, __global double* to) {
  const Index size = chain->sampling->size;
  FOR_BATCHES(size) {
    LOAD(double, position, from);
    LOAD(double, gradient, from + size);
    IN_BATCH(k, i) {
      to[i] = position[k];
      to[size + i] = gradient[k];
    }
  }
}

HELPER void keep_end(const Chain* chain, Index site) {
  copy_site(chain, end_of(chain, chain->state.direction, 0), site_of(chain, site, 0));
}

HELPER double signed_step(const ChainState* state) {
  return state->direction == 1 ? state->step.current : -state->step.current;
}

// The first kick and the rotation.
HELPER void start_step(const Chain* chain) {
  const double step = signed_step(&chain->state), cosine = cos(step), sine = sin(step);
  __global double* end = end_of(chain, chain->state.direction, 0);
  const Index size = chain->sampling->size;
  FOR_BATCHES(size) {
    LOAD(double, position, end);
    LOAD(double, gradient, end + size);
    LOAD(double, momentum, end + 2 * size);
    IN_BATCH(k, i) {
      momentum[k] += step / 2 * (gradient[k] + position[k]);
      end[i] = cosine * position[k] + sine * momentum[k];
      end[2 * size + i] = cosine * momentum[k] - sine * position[k];
    }
  }
}

// Takes the gradient by the point into the end, and kicks. Gives the kinetic energy, which is not
// finite if the gradient is not.
HELPER double finish_step(const Chain* chain, __global const double* by_point) {
  const bool is_moving = chain->state.phase == MOVING;
  const double half_step = signed_step(&chain->state) / 2;
  __global double* end = end_of(chain, chain->state.direction, 0);
  __global const double* scales = vector_of(chain, SCALES);
  const Index size = chain->sampling->size, dense = chain->sampling->dense;
  team_times(chain->memory + chain->sampling->root, dense, true, by_point, end + size);
  const bool is_stretched = has_directions(chain);
  if (is_stretched) {
    FOR_BATCHES(size) {
      LOAD(double, scale, scales);
      LOAD(double, slope, by_point);
      IN_BATCH(k, i) end[size + i] = scale[k] * slope[k];
    }
    stretch(chain, end + size);
  }
  double squares = 0;
  FOR_BATCHES(size) {
    LOAD(double, scale, scales);
    LOAD(double, slope, is_stretched ? end + size : by_point);
    LOAD(double, position, end);
    LOAD(double, before, end + 2 * size);
    IN_BATCH(k, i) {
      const double gradient = i < dense ? end[size + i] : (is_stretched ? 1 : scale[k]) * slope[k];
      const double momentum =
          is_moving ? before[k] + half_step * (gradient + position[k]) : 0 * gradient;
      end[size + i] = gradient;
      end[2 * size + i] = momentum;
      squares += momentum * momentum;
    }
  }
  return team_sum(chain->team, squares) / 2;
}

HELPER void start_doubling(Chain* chain) {
  ChainState* state = &chain->state;
  state->direction = next_uniform(chain) < 0.5 ? 0 : 1;
  state->doubling_steps = state->spans = 0;
  copy_vector(chain, end_of(chain, state->direction, 2), vector_of(chain, SPANS + 1), 1);
}

// Gives the lane's share of the momentum's squares.
HELPER double draw_momentum(const Chain* chain) {
  __global const double* site = site_of(chain, chain->state.chosen, 0);
  __global double* ends = end_of(chain, 0, 0);
  __global double* total = vector_of(chain, SPANS + 2);
  const Index size = chain->sampling->size;
  // The first normals placed the chain.
  const u64 key = key_of(chain), first = (chain->state.iteration + 1) * size;
  double squares = 0;
  FOR_LANES(i, size) {
    const double position = site[i], gradient = site[size + i],
                 momentum = gpu_rnorm(key, first + i);
    ends[i] = ends[3 * size + i] = position;
    ends[size + i] = ends[4 * size + i] = gradient;
    ends[2 * size + i] = ends[5 * size + i] = total[i] = momentum;
    squares += momentum * momentum;
  }
  return squares;
}

// Adds a later span, which ends at the moving end, to the span at `place`. Gives whether the end
// momenta still point along the total: in the whole, and in each half with one step of the other,
// since a U-turn can hide between the halves.
HELPER bool join(const Chain* chain, Index place, __global const double* first,
                 __global const double* later_first, __global const double* later_total) {
  __global const double* later_last = end_of(chain, chain->state.direction, 2);
  __global double* last = vector_of(chain, SPANS + 3 * place + 1);
  __global double* total = vector_of(chain, SPANS + 3 * place + 2);
  double dots[6] = {0, 0, 0, 0, 0, 0};
  FOR_BATCHES(chain->sampling->size) {
    LOAD(double, a, first);
    LOAD(double, b, last);
    LOAD(double, c, later_first);
    LOAD(double, d, later_last);
    LOAD(double, earlier, total);
    LOAD(double, later, later_total);
    IN_BATCH(k, i) {
      const double whole = earlier[k] + later[k];
      dots[0] += a[k] * whole;
      dots[1] += d[k] * whole;
      dots[2] += a[k] * (earlier[k] + c[k]);
      dots[3] += c[k] * (earlier[k] + c[k]);
      dots[4] += b[k] * (b[k] + later[k]);
      dots[5] += d[k] * (b[k] + later[k]);
      total[i] = whole;
      last[i] = d[k];
    }
  }
  team_sums(chain->team, dots, 6);
  if (is_warming_up(chain) && dots[0] < NEARLY_TURNED * dots[2] &&
      dots[1] < NEARLY_TURNED * dots[5])
    return false;
  return dots[0] > 0 && dots[1] > 0 && dots[2] > 0 && dots[3] > 0 && dots[4] > 0 && dots[5] > 0;
}

// Makes the moving end the doubling's candidate, with the chance of its weight.
HELPER void weigh_end(Chain* chain, double log_density, double energy) {
  ChainState* state = &chain->state;
  const double log_weight = state->first_energy - energy;
  state->total_accept += fmin(1.0, exp(log_weight));
  state->doubling_log_weight =
      state->doubling_steps == 0 ? log_weight : log_add(state->doubling_log_weight, log_weight);
  if (next_uniform(chain) >= exp(log_weight - state->doubling_log_weight)) return;
  keep_end(chain, 1 - state->chosen);
  state->candidate_density = log_density;
  state->candidate_energy = energy;
}

HELPER void finish_doubling(Chain* chain) {
  ChainState* state = &chain->state;
  if (next_uniform(chain) < exp(state->doubling_log_weight - state->log_weight)) {
    state->chosen = 1 - state->chosen;
    state->chosen_density = state->candidate_density;
    state->chosen_energy = state->candidate_energy;
  }
  state->log_weight = log_add(state->log_weight, state->doubling_log_weight);
  ++state->depth;
}

// Adds the moving end to the trajectory, if it `is_valid`. Gives whether that goes on.
HELPER bool extend(Chain* chain, bool is_valid) {
  ChainState* state = &chain->state;
  __global const double* momentum = end_of(chain, state->direction, 2);
  __global const double* later_first = momentum;
  __global const double* later_total = momentum;
  // Spans of one depth join as the digits of a counter carry. The last carry is into the whole.
  int joins = 0, top = state->spans;
  while ((state->doubling_steps >> joins & 1) != 0) ++joins;
  if (++state->doubling_steps >> state->depth != 0) ++joins;
  bool is_straight = is_valid;
  for (int k = 0; k < joins && is_straight; ++k, --top) {
    __global const double* first =
        top == 0 ? end_of(chain, 1 - state->direction, 2) : vector_of(chain, SPANS + 3 * top);
    is_straight = join(chain, top, first, later_first, later_total);
    later_first = first;
    later_total = vector_of(chain, SPANS + 3 * top + 2);
  }
  state->spans = top + 1;
  if (top < 0) finish_doubling(chain);
  const bool is_early = state->iteration < chain->sampling->early && state->depth == EARLY_DEPTH;
  if (!is_straight || is_early || state->depth == chain->sampling->most_depth) return false;
  if (top < 0) start_doubling(chain);
  if (joins == 0) copy_vector(chain, momentum, vector_of(chain, SPANS + 3 * state->spans), 3);
  return true;
}

HELPER void add_to_window(Chain* chain) {
  __global const double* position = site_of(chain, chain->state.chosen, 0);
  __global double* means = vector_of(chain, MEANS);
  __global double* squares = vector_of(chain, SQUARES);
  const Index before = chain->state.window_draws++, dense = chain->sampling->dense;
  __global double* window = chain->memory + chain->sampling->window;
  if (chain->sampling->directions > 0) {
    const Index size = chain->sampling->size;
    copy_site(chain, position, window + before % (Index)chain->sampling->window_length * 2 * size);
    return;
  }
  __global double* draw = window + before * dense;
  const double share = 1 / (double)(before + 1);
  FOR_BATCHES(chain->sampling->size) {
    LOAD(double, place, position);
    LOAD(double, old_mean, means);
    LOAD(double, old_squares, squares);
    IN_BATCH(k, i) {
      const double mean = before > 0 ? old_mean[k] : 0, gap = place[k] - mean;
      means[i] = mean + share * gap;
      squares[i] = before > 0 ? old_squares[k] + (1 - share) * gap * gap : 0;
      if (i < dense) draw[i] = place[k];
    }
  }
}

// Gives the place of the draw among all chains', or -1 if it is not kept.
HELPER i64 finish_iteration(Chain* chain, bool has_diverged) {
  ChainState* state = &chain->state;
  LOCAL const Sampling* sampling = chain->sampling;
  const double accept = state->total_accept / (double)state->steps;
  const i64 kept = ++state->iteration - sampling->warmup;
  if (kept == sampling->draws * sampling->thin) state->phase = DONE;
  if (kept <= 0) {
    learn_step(&state->step, sampling->target_accept - accept);
    if (kept == 0) restart_step(&state->step);
    if (state->iteration > sampling->first_window && state->window_end > 0) add_to_window(chain);
    if (state->iteration == state->window_end) state->phase = WAITING;
  }
  if (kept <= 0 || kept % sampling->thin != 0) return -1;
  const i64 place = chain->index * sampling->draws + kept / sampling->thin - 1;
  const double records[7] = {state->chosen_density, accept,
                             state->step.current,   (double)state->depth,
                             (double)state->steps,  has_diverged ? 1.0 : 0.0,
                             state->chosen_energy};
  for (int k = 0; k < 7 && LANE == 0; ++k)
    chain->records[place + k * sampling->chains * sampling->draws] = records[k];
  return place;
}

// Gives whether the end is a valid start.
HELPER bool take_start(Chain* chain, double log_density, double energy) {
  ChainState* state = &chain->state;
  if (isfinite(energy)) {
    keep_end(chain, state->chosen);
    state->chosen_density = log_density;
    state->phase = MOVING;
    return true;
  }
  __global double* position = end_of(chain, state->direction, 0);
  FOR_LANES(i, chain->sampling->size) position[i] /= -2;
  if (++state->retreats > MOST_RETREATS) state->phase = STRANDED;
  return false;
}

// Takes the gradient and the log density at the last point, which all lanes have finished. The
// moving end then has the next position. Gives what finish_iteration() does, for the chosen site.
HELPER i64 resume(Chain* chain, __global const double* gradient, double log_density) {
  ChainState* state = &chain->state;
  const double energy = finish_step(chain, gradient) - log_density;
  const bool was_moving = state->phase == MOVING;
  const bool is_valid =
      was_moving && isfinite(energy) && energy - state->first_energy <= DIVERGENCE;
  ++state->gradients;
  ++state->steps;
  if (is_valid) weigh_end(chain, log_density, energy);
  const bool is_normal = is_warming_up(chain) && state->step.current > 0.99 * LONGEST_STEP &&
                         chain->sampling->target_accept - state->step.shortfall > NORMAL_ACCEPT &&
                         state->steps == 1 && state->total_accept > NORMAL_ACCEPT;
  const bool goes_on = extend(chain, is_valid) && !is_normal;
  const i64 place = was_moving && !goes_on ? finish_iteration(chain, !is_valid) : -1;
  const bool begins =
      was_moving ? !goes_on && state->phase == MOVING : take_start(chain, log_density, energy);
  const double squares = team_sum(chain->team, begins ? draw_momentum(chain) : 0);
  if (begins) {
    state->first_energy = state->chosen_energy = squares / 2 - state->chosen_density;
    state->log_weight = state->total_accept = 0;
    state->steps = state->depth = 0;
    start_doubling(chain);
  }
  if (state->phase == MOVING) start_step(chain);
  return place;
}
