// The flat state of a chain of NUTS, for kernels and for C++.

// NOLINTBEGIN(performance-enum-size): an enum of OpenCL C cannot name its type.
enum Phase {
  // Its end has a position, of which no gradient has been asked yet.
  PLACED,
  STARTING,
  MOVING,
  // For the host to adapt its metric.
  WAITING,
  DONE,
  // No point was found at which the density is positive.
  STRANDED
};

// A chain's memory has these vectors, the root of its metric, and a window's dense draws.
//
// Positions are in coordinates where the posterior is near a standard normal. A point of the
// density is CENTRE + root * position, where the root is a matrix for the first, dense coordinates,
// and SCALES for the rest.
//
// A metric with `directions` has no dense coordinates. Its root is SCALES * (I + U diag(s) U'), and
// is kept as s and then the orthonormal U. Those whose s is 0 come last. Its window has the
// position and the gradient of the last `window_length` draws, in a ring.
enum ChainVector {
  CENTRE,
  SCALES,
  POINT,
  // Of a window's positions, with the squares about the means.
  MEANS,
  SQUARES,
  // The chosen site and the doubling's candidate, in either order: a position and a gradient each.
  SITES,
  // Backward and forward: a position, a gradient and a momentum each.
  ENDS = SITES + 4,
  // The whole trajectory, and then the spans of the unfinished doubling, of falling depth: the
  // first, the last and the total momentum of each.
  SPANS = ENDS + 6
};
// NOLINTEND(performance-enum-size)

// What all chains share.
typedef struct {
  i64 size, dense, directions, window_length, chains, warmup, draws, thin, most_depth, early,
      first_window, seed;
  // Where the root and the window's draws begin in a chain's memory, and all of that.
  i64 root, window, memory;
  double target_accept;
} Sampling;

// Dual averaging of the step size (Hoffman and Gelman 2014).
typedef struct {
  double current, log_anchor, log_average, shortfall, count;
} StepSize;

typedef struct {
  i64 iteration, gradients, uniforms;
  // The iterations before the end of the window, which is 0 after the last, and its draws so far.
  i64 window_end, window_draws;
  // `chosen` says which of the SITES that is. `spans` counts those of the unfinished doubling.
  int phase, retreats, direction, chosen, depth, steps, doubling_steps, spans;
  StepSize step;
  double first_energy, total_accept, log_weight, doubling_log_weight;
  double chosen_density, chosen_energy, candidate_density, candidate_energy;
} ChainState;
