// The Kahan sums of sum.cl and mean.cl. R's long doubles do not overflow on the way to a finite
// result. So once a `sum` is not finite, its `error` holds the sum of the terms over HEADROOM.
#define HEADROOM ((value_t)0x1p48F)

HELPER bool is_in_range(value_t sum) { return fabs(sum) < FLOAT_INFINITY; }

HELPER value_t shrunk(value_t sum, value_t error) {
  return is_in_range(sum) ? sum * (1 / HEADROOM) : error;
}

// `vast_x` stands for an x that is not in range. The hardware need not keep NA apart from NaN.
HELPER void add_term(value_t* sum, value_t* error, value_t x, value_t vast_x) {
  const value_t next = *sum + x;
  if (is_in_range(next)) {
    KAHAN_ADD(value_t, *sum, *error, x)
  } else {
    *error = shrunk(*sum, *error) + shrunk(x, vast_x);
    *sum = is_na(*sum) || is_na(x) ? NA_VALUE : next;
  }
}

HELPER void merge_sums(value_t* sum, value_t* error, value_t other_sum, value_t other_error) {
  if (is_in_range(*sum + other_sum)) *error += other_error;
  add_term(sum, error, other_sum, other_error);
}

// The quotient of a sum that is not in range.
HELPER value_t vast_quotient(value_t sum, value_t error, value_t count) {
  return is_na(sum) ? sum : error / count * HEADROOM;
}
