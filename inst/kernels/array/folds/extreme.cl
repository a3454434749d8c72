// The least value, or with VARIANT the greatest. NA outranks NaN, which outranks any number.

typedef value_t State;
typedef value_t result_t;

#undef COPY_STATE
#define COPY_STATE(to, from) ((to) = (from))

HELPER void start(State* s) { *s = VARIANT ? -HIGHEST_VALUE : HIGHEST_VALUE; }

HELPER void add(State* s, value_t x, UNUSED i64 position) {
  const bool wins = is_missing(*s) ? is_na(x) : is_missing(x) || (VARIANT ? x > *s : x < *s);
  *s = wins ? x : *s;
}

HELPER void merge(State* s, const State* other) { add(s, *other, 0); }

HELPER result_t finish(const State* s) { return *s; }
