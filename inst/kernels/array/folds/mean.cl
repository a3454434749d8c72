// With VARIANT, missing values are skipped.

typedef struct {
  Compensated total;
  i64 count;
} State;
typedef value_t result_t;

HELPER State start(void) {
  const State s = {{0, 0}, 0};
  return s;
}

HELPER State add(State s, value_t x, UNUSED i64 position) {
  const bool is_skipped = VARIANT && is_missing(x);
  s.total = add_exactly(s.total, is_skipped ? 0 : x);
  s.count += is_skipped ? 0 : 1;
  return s;
}

HELPER State merge(State s, State other) {
  s.total = merge_exactly(s.total, other.total);
  s.count += other.count;
  return s;
}

// The division's own error is put back, so that the mean of a constant is that constant.
HELPER result_t finish(State s) {
  if (!(fabs(s.total.sum) < FLOAT_INFINITY)) return s.total.sum;
  const value_t count = (value_t)s.count;
  const value_t mean = s.total.sum / count;
  return mean + (fma(-mean, count, s.total.sum) + s.total.error) / count;
}
