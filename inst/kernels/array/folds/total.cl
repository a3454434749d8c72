// A fold has a State, and says how to start one, add a value, merge two and finish. The files in
// this folder are also compiled as C++, by src/backend/cpu/array/folds.h.

// A sum with the rounding errors of its additions beside it.
typedef struct {
  value_t sum, error;
} Compensated;

HELPER Compensated add_exactly(Compensated total, value_t x) {
  const value_t next = total.sum + x;
  const value_t part = next - total.sum;
  total.error += (total.sum - (next - part)) + (x - part);
  // Without a branch.
  const bool was_na = is_na(total.sum), adds_na = is_na(x);
  total.sum = (was_na | adds_na) ? NA_VALUE : next;
  return total;
}

HELPER Compensated merge_exactly(Compensated total, Compensated other) {
  total.error += other.error;
  return add_exactly(total, other.sum);
}
