typedef struct {
  value_t sum, error;
} State;
typedef value_t result_t;

#undef COPY_STATE
#define COPY_STATE(to, from) ((to).sum = (from).sum, (to).error = (from).error)

HELPER void start(State* s) { s->sum = s->error = 0; }

HELPER void add(State* s, value_t x, UNUSED i64 position) { add_term(&s->sum, &s->error, x, x); }

HELPER void merge(State* s, const State* other) {
  merge_sums(&s->sum, &s->error, other->sum, other->error);
}

HELPER result_t finish(const State* s) {
  return is_in_range(s->sum) ? s->sum + s->error : vast_quotient(s->sum, s->error, 1);
}
