typedef value_t State;
typedef value_t result_t;

#undef COPY_STATE
#define COPY_STATE(to, from) ((to) = (from))

HELPER void start(State* s) { *s = 0; }

HELPER void add(State* s, value_t x, UNUSED i64 position) { *s += x; }

HELPER void merge(State* s, const State* other) { *s += *other; }

HELPER result_t finish(const State* s) { return *s; }
