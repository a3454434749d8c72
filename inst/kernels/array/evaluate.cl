// Stores an expression, which src/backend/gpu/array/code_generation.h describes. A group does
// GROUP * BATCH elements.

__kernel void GROUP_SIZE(GROUP)
    evaluate(__global value_t* result, i64 offset, i64 first, i64 end PARAMETERS) {
  const i64 start = first + (i64)get_group_id(0) * (GROUP * BATCH) + get_local_id(0);
  if (start >= end) return;
  Inputs inputs[BATCH];
  UNROLLED for (int k = 0; k < BATCH; ++k) {
    fetch(&inputs[k], start + k * GROUP < end ? start + k * GROUP : start ARGUMENTS);
  }
  UNROLLED for (int k = 0; k < BATCH; ++k) {
    if (start + k * GROUP < end) result[offset + start + k * GROUP] = compute(&inputs[k] ARGUMENTS);
  }
}
