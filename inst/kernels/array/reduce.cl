// Reduces an expression to a statistic (see statistics.cl). Each group does one
// tile of one segment and writes FIELDS numbers, which the host merges in order. The last has
// the flags of missing values, which are skipped.

__kernel void GROUP_SIZE(GROUP)
    reduce(__global real* partials, i64 first_partial, i64 first_tile, i64 tiles_per_segment,
           i64 tile_length, i64 segment_length PARAMETERS) {
  __local State states[GROUP];
  __local int missing_in_group;
  const int me = get_local_id(0);
  if (me == 0) missing_in_group = 0;

  const i64 tile = first_tile + get_group_id(0);
  const i64 segment = tile / tiles_per_segment;
  const i64 skipped = (tile - segment * tiles_per_segment) * tile_length;
  const i64 first = segment * segment_length + skipped;
  const int length = (int)min(tile_length, segment_length - skipped);

  State state;
  start(&state);
  int missing = 0;
  for (int at = me; at < length; at += GROUP * BATCH) {
    Inputs inputs[BATCH];
    value_t values[BATCH];
    bool present[BATCH];
    const i64 index = first + at;
    bool is_plain = at + (BATCH - 1) * GROUP < length;
    if (is_plain) {
      UNROLLED for (int k = 0; k < BATCH; ++k) fetch(&inputs[k], index + k * GROUP ARGUMENTS);
    } else {
      UNROLLED for (int k = 0; k < BATCH; ++k) {
        fetch(&inputs[k], at + k * GROUP < length ? index + k * GROUP : index ARGUMENTS);
      }
    }
    UNROLLED for (int k = 0; k < BATCH; ++k) {
      values[k] = compute(&inputs[k] ARGUMENTS);
      is_plain &= !is_missing(values[k]);
    }
    // Nearly every batch is whole and complete, and gets code without the tests.
    if (is_plain) {
      UNROLLED for (int k = 0; k < BATCH; ++k) present[k] = true;
      add_batch(&state, values, present);
    } else {
      UNROLLED for (int k = 0; k < BATCH; ++k) {
        if (is_missing(values[k])) missing |= is_na(values[k]) ? SAW_NA : SAW_NAN;
        present[k] = !is_missing(values[k]) && at + k * GROUP < length;
      }
      add_batch(&state, values, present);
    }
  }

  COPY_STATE(states[me], state);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (missing != 0) atomic_or(&missing_in_group, missing);
  for (int apart = GROUP / 2; apart > 0; apart /= 2) {
    if (me < apart) {
      State other;
      COPY_STATE(other, states[me + apart]);
      merge(&state, &other);
      COPY_STATE(states[me], state);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (me == 0) {
    __global real* out = partials + first_partial + tile * FIELDS;
    write_state(&state, out);
    out[FIELDS - 1] = (real)missing_in_group;
  }
}
