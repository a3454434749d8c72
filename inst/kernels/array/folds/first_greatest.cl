// The position of the first greatest value that is not missing, or -1.

typedef struct {
  value_t value;
  i64 position;
} State;
typedef i64 result_t;

HELPER State start(void) {
  const State s = {0, -1};
  return s;
}

HELPER State merge(State s, State other) {
  if (other.position < 0) return s;
  const bool is_tied = other.value == s.value && other.position < s.position;
  return s.position < 0 || other.value > s.value || is_tied ? other : s;
}

HELPER State add(State s, value_t x, i64 position) {
  const State one = {x, is_missing(x) ? -1 : position};
  return merge(s, one);
}

HELPER result_t finish(State s) { return s.position; }
