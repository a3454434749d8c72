// The step of the Kahan sums in sum.cl and mean.cl. The hardware need not keep NA apart from NaN.
HELPER void add_term(value_t* sum, value_t* error, value_t x) {
  // Without a branch.
  const bool was_na = is_na(*sum), adds_na = is_na(x);
  KAHAN_ADD(value_t, *sum, *error, x)
  *sum = (was_na | adds_na) ? NA_VALUE : *sum;
}
