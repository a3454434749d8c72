// With VARIANT, missing values are skipped.

typedef struct {
  value_t sum, error;
  i64 count;
} State;
typedef value_t result_t;

#undef COPY_STATE
#define COPY_STATE(to, from) \
  ((to).sum = (from).sum, (to).error = (from).error, (to).count = (from).count)

HELPER void start(State* s) {
  s->sum = s->error = 0;
  s->count = 0;
}

HELPER void add(State* s, value_t x, UNUSED i64 position) {
  const bool is_skipped = VARIANT && is_missing(x);
  const value_t term = is_skipped ? 0 : x;
  add_term(&s->sum, &s->error, term, term);
  s->count += is_skipped ? 0 : 1;
}

HELPER void merge(State* s, const State* other) {
  merge_sums(&s->sum, &s->error, other->sum, other->error);
  s->count += other->count;
}

// The division's own error is put back, so that the mean of a constant is that constant.
HELPER result_t finish(const State* s) {
  const value_t count = (value_t)s->count;
  if (!is_in_range(s->sum)) return vast_quotient(s->sum, s->error, count);
  const value_t mean = s->sum / count;
  return mean + (fma(-mean, count, s->sum) + s->error) / count;
}
