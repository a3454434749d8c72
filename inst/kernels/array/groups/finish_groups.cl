// Turns the states of fixed_point.cl into numbers.

__kernel void GROUP_SIZE(GROUP) finish_groups(__global const unsigned* states, i64 count, int lift,
                                              __global value_t* result, i64 offset) {
  const i64 at = (i64)get_group_id(0) * GROUP + get_local_id(0);
  if (at >= count) return;
  const unsigned flags = states[4 * at], scale = states[4 * at + 3];
  u64 low = (u64)states[4 * at + 1] << 32 | flags;
  unsigned high = states[4 * at + 2];
  const bool is_below = high >> 31 != 0;
  if (is_below) negate(&low, &high);
#if IS_REAL
  const value_t whole = (value_t)((u64)high << 32 | low >> 32) * 0x1p32F + (value_t)(unsigned)low;
  const value_t size = ldexp(whole, (int)scale - (int)(NOT_FINITE / 2) - FRACTION_BITS - lift);
  const value_t special = (flags & SAW_NA) != 0 ? NA_VALUE
                          : flags == SAW_ABOVE  ? FLOAT_INFINITY
                          : flags == SAW_BELOW  ? -FLOAT_INFINITY
                                                : FLOAT_NAN;
  result[offset + at] = scale == NOT_FINITE ? special : is_below ? -size : size;
#else
  const bool is_lost = scale == NOT_FINITE || low > LARGEST_INTEGER;
  result[offset + at] = is_lost ? NA_INTEGER : is_below ? -(int)low : (int)low;
#endif
}
