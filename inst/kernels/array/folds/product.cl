// The exponent is kept apart, so that no order of the factors overflows on the way.

typedef struct {
  value_t fraction;
  i64 exponent;
} State;
typedef value_t result_t;

HELPER State start(void) {
  const State s = {1, 0};
  return s;
}

HELPER State normalise(State s) {
  if (!(fabs(s.fraction) < FLOAT_INFINITY)) return s;
  int exponent = 0;
  s.fraction = frexp(s.fraction, &exponent);
  s.exponent += exponent;
  return s;
}

HELPER State merge(State s, State other) {
  s.fraction = is_na(s.fraction) || is_na(other.fraction) ? NA_VALUE : s.fraction * other.fraction;
  s.exponent += other.exponent;
  return normalise(s);
}

HELPER State add(State s, value_t x, UNUSED i64 position) {
  const State one = {x, 0};
  return merge(s, normalise(one));
}

HELPER result_t finish(State s) {
  const int beyond = 1100;
  if (is_missing(s.fraction)) return s.fraction;
  return ldexp(s.fraction, s.exponent > beyond    ? beyond
                           : s.exponent < -beyond ? -beyond
                                                  : (int)s.exponent);
}
