// Adds the number of rows in each group to `counts`.

__kernel void GROUP_SIZE(GROUP) count_groups(ROW_PARAMETERS, __global int* counts) {
  const int me = get_local_id(0);
#if IS_LOCAL
  __local int bins[BINS];
  for (int bin = me; bin < groups * copies; bin += GROUP) bins[bin] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  FOR_EACH_ROW(int, 1, atomic_add(&bins[BIN(group)], x);)
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int group = me; group < groups; group += GROUP) {
    int count = 0;
    for (int copy = 0; copy < copies; ++copy) count += bins[group * copies + copy];
    if (count > 0) atomic_add(counts + group, count);
  }
#else
  FOR_EACH_ROW(int, 1, atomic_add(counts + group, x);)
#endif
}
