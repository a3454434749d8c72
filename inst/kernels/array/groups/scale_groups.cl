// Finds the scale of each group, as fixed_point.cl describes.

__kernel void GROUP_SIZE(GROUP)
    scale_groups(ROW_PARAMETERS, __global const value_t* restrict values, i64 first_column,
                 __global unsigned* states) {
  const int me = get_local_id(0);
  values += (first_column + COLUMN) * length;
  states += 4 * COLUMN * groups;
#if IS_LOCAL
  __local unsigned bins[BINS];
  for (int bin = me; bin < groups * copies; bin += GROUP) bins[bin] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  FOR_EACH_ROW(value_t, READ_ONCE(values + row), atomic_max(&bins[BIN(group)], exponent_of(x));)
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int group = me; group < groups; group += GROUP) {
    unsigned scale = 0;
    for (int copy = 0; copy < copies; ++copy) scale = max(scale, bins[group * copies + copy]);
    atomic_max(states + 4 * group + 3, scale);
  }
#else
  FOR_EACH_ROW(value_t, READ_ONCE(values + row),
               atomic_max(states + 4 * (i64)group + 3, exponent_of(x));)
#endif
}
