// The position of the first greatest value that is not missing, or -1.

typedef struct {
  value_t value;
  i64 position;
} State;
typedef i64 result_t;

#undef COPY_STATE
#define COPY_STATE(to, from) ((to).value = (from).value, (to).position = (from).position)

HELPER void start(State* s) {
  s->value = 0;
  s->position = -1;
}

HELPER void add(State* s, value_t x, i64 position) {
  if (position < 0 || is_missing(x)) return;
  if (s->position < 0 || x > s->value || (x == s->value && position < s->position)) {
    s->value = x;
    s->position = position;
  }
}

HELPER void merge(State* s, const State* other) { add(s, other->value, other->position); }

HELPER result_t finish(const State* s) { return s->position; }
