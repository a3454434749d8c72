// A fold has a State, and says how to start one, add a value, merge two and finish. The files in
// this folder are also compiled as C++, by src/backend/cpu/folds.h.

// A sum with the rounding errors of its additions beside it.
typedef struct {
  value_t sum, error;
} Compensated;

HELPER Compensated add_exactly(Compensated total, value_t x) {
  value_t next = total.sum + x;
  const value_t part = next - total.sum;
  total.error += (total.sum - (next - part)) + (x - part);
  if (is_missing(next) && (is_na(total.sum) || is_na(x))) next = NA_VALUE;
  total.sum = next;
  return total;
}

HELPER Compensated merge_exactly(Compensated total, Compensated other) {
  total.error += other.error;
  return add_exactly(total, other.sum);
}
