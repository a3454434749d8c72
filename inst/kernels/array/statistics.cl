// What reduce.cl can compute. Each statistic has a State, in the precision `real`, and says how to
// start it, add a batch of values, merge two and write one as four numbers for the host.
// src/array/summary.h does the same merging there.

#if defined(TOTAL)

typedef struct {
  real sum, error;
} State;

#define COPY_STATE(to, from) ((to).sum = (from).sum, (to).error = (from).error)

HELPER void start(State* s) { s->sum = s->error = 0; }

HELPER void add_batch(State* s, const value_t* values, const bool* present) {
  UNROLLED for (int k = 0; k < BATCH; ++k)
      KAHAN_ADD(real, s->sum, s->error, present[k] ? values[k] : 0)
}

HELPER void merge(State* s, const State* other) {
  KAHAN_ADD(real, s->sum, s->error, other->sum)
  s->error += other->error;
}

HELPER void write_state(const State* s, __global real* out) {
  out[0] = s->sum;
  out[1] = s->error;
  out[2] = out[3] = 0;
}

#elif defined(WHOLE_TOTAL)

typedef i64 State;

#define COPY_STATE(to, from) ((to) = (from))

HELPER void start(State* s) { *s = 0; }

HELPER void add_batch(State* s, const value_t* values, const bool* present) {
  UNROLLED for (int k = 0; k < BATCH; ++k) { *s += present[k] ? values[k] : 0; }
}

HELPER void merge(State* s, const State* other) { *s += *other; }

// A float holds each 16 bits exactly. Mesa drops a conversion to float and back, so none is made.
HELPER void write_state(const State* s, __global real* out) {
  UNROLLED for (int k = 0; k < 4; ++k) {
    const int bits = (int)(k < 3 ? *s >> 16 * k & 0xFFFF : *s >> 48);
    out[k] = (real)bits * (real)((i64)1 << 16 * k);
  }
}

#elif defined(MOMENTS)

typedef struct {
  real count, shift, mean, squares;
} State;

#define COPY_STATE(to, from)                                                      \
  ((to).count = (from).count, (to).shift = (from).shift, (to).mean = (from).mean, \
   (to).squares = (from).squares)

HELPER void start(State* s) { s->count = s->shift = s->mean = s->squares = 0; }

// Welford's update for a whole batch. Deviations are from the running mean, so one division serves
// the batch and little cancels.
HELPER void add_batch(State* s, const value_t* values, const bool* present) {
  if (s->count == 0) {
    UNROLLED for (int k = 0; k < BATCH; ++k) s->shift = present[k] ? values[k] : s->shift;
  }
  int added = 0;
  real sum = 0, squares = 0;
  UNROLLED for (int k = 0; k < BATCH; ++k) {
    const real deviation = present[k] ? (values[k] - s->shift) - s->mean : 0;
    added += present[k];
    sum += deviation;
    squares = fma(deviation, deviation, squares);
  }
  if (added == 0) return;
  s->count += added;
  const real step = sum / s->count;
  s->mean += step;
  s->squares += fma(-step, sum, squares);
}

HELPER void merge(State* s, const State* other) {
  if (s->count == 0) {
    COPY_STATE(*s, *other);
  } else if (other->count > 0) {
    const real gap = (other->shift - s->shift) + (other->mean - s->mean);
    const real step = gap * (other->count / (s->count + other->count));
    s->squares += fma(gap * step, s->count, other->squares);
    s->mean += step;
    s->count += other->count;
  }
}

HELPER void write_state(const State* s, __global real* out) {
  out[0] = s->count;
  out[1] = s->shift;
  out[2] = s->mean;
  out[3] = s->squares;
}

#elif defined(RANGE)

typedef struct {
  real least, greatest, sum;
} State;

#define COPY_STATE(to, from) \
  ((to).least = (from).least, (to).greatest = (from).greatest, (to).sum = (from).sum)

HELPER void start(State* s) {
  s->least = HIGHEST_VALUE;
  s->greatest = -HIGHEST_VALUE;
  s->sum = 0;
}

HELPER void merge(State* s, const State* other) {
  s->least = other->least < s->least ? other->least : s->least;
  s->greatest = other->greatest > s->greatest ? other->greatest : s->greatest;
  s->sum += other->sum;
}

HELPER void add_batch(State* s, const value_t* values, const bool* present) {
  UNROLLED for (int k = 0; k < BATCH; ++k) {
    State one;
    one.least = one.greatest = values[k];
    one.sum = IS_REAL ? values[k] : 0;
    if (present[k]) merge(s, &one);
  }
}

HELPER void write_state(const State* s, __global real* out) {
  out[0] = s->least;
  out[1] = s->greatest;
  out[2] = s->sum;
  out[3] = 0;
}

#endif
