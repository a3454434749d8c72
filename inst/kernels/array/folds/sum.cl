typedef struct {
  value_t sum, error;
} State;
typedef value_t result_t;

#undef COPY_STATE
#define COPY_STATE(to, from) ((to).sum = (from).sum, (to).error = (from).error)

HELPER void start(State* s) { s->sum = s->error = 0; }

HELPER void add(State* s, value_t x, UNUSED i64 position) { add_term(&s->sum, &s->error, x); }

HELPER void merge(State* s, const State* other) {
  s->error += other->error;
  add_term(&s->sum, &s->error, other->sum);
}

HELPER result_t finish(const State* s) {
  return fabs(s->sum) < FLOAT_INFINITY ? s->sum + s->error : s->sum;
}
