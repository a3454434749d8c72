typedef value_t State;
typedef value_t result_t;

HELPER State start(void) { return 0; }

HELPER State add(State s, value_t x, UNUSED i64 position) { return s + x; }

HELPER State merge(State s, State other) { return s + other; }

HELPER result_t finish(State s) { return s; }
