// Adds each value to its group's state, as fixed_point.cl describes.

#define ADD_VALUE(words, step, group_scale)           \
  {                                                   \
    const unsigned scale = group_scale;               \
    if (scale != NOT_FINITE) {                        \
      u64 low;                                        \
      unsigned high;                                  \
      to_fixed_point(x, scale, lift, &low, &high);    \
      ADD_FIXED_POINT(words, step, low, high)         \
    } else if (flag_of(x) != 0) {                     \
      atomic_or(states + 4 * (i64)group, flag_of(x)); \
    }                                                 \
  }

__kernel void GROUP_SIZE(GROUP)
    add_to_groups(ROW_PARAMETERS, __global const value_t* restrict values, i64 first_column,
                  __global unsigned* states, int lift) {
  const int me = get_local_id(0);
  values += (first_column + COLUMN) * length;
  states += 4 * COLUMN * groups;
#if IS_LOCAL
  __local unsigned bins[3 * BINS], scales[BINS];
  for (int bin = me; bin < 3 * BINS; bin += GROUP) bins[bin] = 0;
  for (int group = me; group < groups; group += GROUP) scales[group] = states[4 * group + 3];
  barrier(CLK_LOCAL_MEM_FENCE);
  FOR_EACH_ROW(value_t, READ_ONCE(values + row), ADD_VALUE(bins + BIN(group), BINS, scales[group]))
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int group = me; group < groups; group += GROUP) {
    u64 low = 0;
    unsigned high = 0;
    for (int bin = group * copies; bin < (group + 1) * copies; ++bin) {
      const u64 more = (u64)bins[BINS + bin] << 32 | bins[bin];
      low += more;
      high += bins[2 * BINS + bin] + (low < more ? 1 : 0);
    }
    ADD_FIXED_POINT(states + 4 * group, 1, low, high)
  }
#else
  FOR_EACH_ROW(value_t, READ_ONCE(values + row),
               ADD_VALUE(states + 4 * (i64)group, 1, states[4 * (i64)group + 3]))
#endif
}
