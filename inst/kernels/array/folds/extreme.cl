// The least value, or with VARIANT the greatest. NA outranks NaN, which outranks any number.

typedef value_t State;
typedef value_t result_t;

HELPER State start(void) { return VARIANT ? -HIGHEST_VALUE : HIGHEST_VALUE; }

HELPER State merge(State s, State other) {
  if (is_missing(s)) return is_na(other) ? other : s;
  return is_missing(other) || (VARIANT ? other > s : other < s) ? other : s;
}

HELPER State add(State s, value_t x, UNUSED i64 position) { return merge(s, x); }

HELPER result_t finish(State s) { return s; }
