// The exponent is kept apart, so that no order of the factors overflows on the way.

typedef struct {
  value_t fraction;
  i64 exponent;
} State;
typedef value_t result_t;

#undef COPY_STATE
#define COPY_STATE(to, from) ((to).fraction = (from).fraction, (to).exponent = (from).exponent)

HELPER void start(State* s) {
  s->fraction = 1;
  s->exponent = 0;
}

HELPER void normalise(State* s) {
  if (!(fabs(s->fraction) < FLOAT_INFINITY)) return;
  int exponent = 0;
  s->fraction = frexp(s->fraction, &exponent);
  s->exponent += exponent;
}

HELPER void merge(State* s, const State* other) {
  const bool has_na = is_na(s->fraction) || is_na(other->fraction);
  s->fraction = has_na ? NA_VALUE : s->fraction * other->fraction;
  s->exponent += other->exponent;
  normalise(s);
}

HELPER void add(State* s, value_t x, UNUSED i64 position) {
  State one;
  one.fraction = x;
  one.exponent = 0;
  normalise(&one);
  merge(s, &one);
}

HELPER result_t finish(const State* s) {
  const int beyond = 1100;
  if (is_missing(s->fraction)) return s->fraction;
  return ldexp(s->fraction, s->exponent > beyond    ? beyond
                            : s->exponent < -beyond ? -beyond
                                                    : (int)s->exponent);
}
