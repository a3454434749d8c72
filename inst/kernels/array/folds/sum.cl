typedef Compensated State;
typedef value_t result_t;

HELPER State start(void) {
  const State s = {0, 0};
  return s;
}

HELPER State add(State s, value_t x, UNUSED i64 position) { return add_exactly(s, x); }

HELPER State merge(State s, State other) { return merge_exactly(s, other); }

HELPER result_t finish(State s) { return fabs(s.sum) < FLOAT_INFINITY ? s.sum + s.error : s.sum; }
