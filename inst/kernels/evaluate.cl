// Stores an expression. The generated text before this gives value_t, element(), and the
// PARAMETERS and ARGUMENTS that element() takes. A group does GROUP * BATCH elements.

__kernel void GROUP_SIZE(GROUP) evaluate(__global value_t* result, i64 first, i64 end PARAMETERS) {
  const i64 start = first + (i64)get_group_id(0) * (GROUP * BATCH) + get_local_id(0);
  // All loads come before the first store, so that they are in flight together.
  value_t values[BATCH];
  UNROLLED for (int k = 0; k < BATCH; ++k) {
    if (start + k * GROUP < end) values[k] = element(start + k * GROUP ARGUMENTS);
  }
  UNROLLED for (int k = 0; k < BATCH; ++k) {
    if (start + k * GROUP < end) result[start + k * GROUP] = values[k];
  }
}
