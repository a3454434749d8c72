// Each group adds up the counts of one run's tiles, and appends the digit that holds the wanted
// rank. After the last digit it writes the value.

#define STRIDE 16

__kernel void GROUP_SIZE(GROUP) choose_digit(__global const unsigned* restrict counts, int tiles,
                                             int shift, i64 rank, __global u64* restrict found,
                                             __global value_t* restrict result, i64 first_result) {
  __local i64 totals[DIGITS];
  __local i64 subtotals[DIGITS / STRIDE];
  const int me = get_local_id(0);
  const i64 run = get_group_id(0);
  for (int digit = me; digit < DIGITS; digit += GROUP) {
    i64 total = 0;
    for (int k = 0; k < tiles; ++k) total += counts[(run * tiles + k) * DIGITS + digit];
    totals[digit] = total;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (me < DIGITS / STRIDE) {
    i64 total = 0;
    for (int k = 0; k < STRIDE; ++k) total += totals[me * STRIDE + k];
    subtotals[me] = total;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (me == 0) {
    const bool is_first = shift + DIGIT_BITS == KEY_BITS;
    i64 wanted = is_first ? rank : (i64)found[2 * run + 1];
    int digit = 0;
    for (; wanted >= subtotals[digit / STRIDE]; digit += STRIDE) {
      wanted -= subtotals[digit / STRIDE];
    }
    for (; wanted >= totals[digit]; ++digit) wanted -= totals[digit];
    const u64 known = (is_first ? 0 : found[2 * run] << DIGIT_BITS) | digit;
    found[2 * run] = known;
    found[2 * run + 1] = wanted;
    if (shift == 0) result[first_result + run] = value_of((sort_key)known);
  }
}
