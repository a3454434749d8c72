// The running fold of each run of `length` elements, by a work-item for each.

__kernel void GROUP_SIZE(GROUP)
    scan_runs(__global value_t* result, i64 length, i64 runs, i64 first_group PARAMETERS) {
  const i64 run = (first_group + get_group_id(0)) * GROUP + get_local_id(0);
  if (run >= runs) return;
  const i64 end = (run + 1) * length;
  State state;
  start(&state);
  for (i64 at = run * length; at < end; at += BATCH) {
    Inputs inputs[BATCH];
    UNROLLED for (int k = 0; k < BATCH; ++k) fetch(&inputs[k], min(at + k, end - 1) ARGUMENTS);
    UNROLLED for (int k = 0; k < BATCH; ++k) {
      add(&state, compute(&inputs[k] ARGUMENTS), 0);
      if (at + k < end) result[at + k] = finish(&state);
    }
  }
}
