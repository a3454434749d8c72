// As evaluate.cl, for an expression that reads no memory. A work-item takes neighbours, so that the
// compiler can share the work of two normals. `offset` and `first` are even.

typedef struct ALIGNED(2 * sizeof(value_t)) {
  value_t even, odd;
} Pair;

__kernel void GROUP_SIZE(GROUP)
    evaluate_pairs(__global value_t* result, i64 offset, i64 first, i64 end PARAMETERS) {
  const i64 start = first / 2 + (i64)get_group_id(0) * (GROUP * BATCH / 2) + get_local_id(0);
  UNROLLED for (int k = 0; k < BATCH / 2; ++k) {
    const i64 index = 2 * (start + k * GROUP);
    if (index >= end) return;
    Pair pair;
    pair.even = compute(fetch(index ARGUMENTS) ARGUMENTS);
    if (index + 1 < end) {
      pair.odd = compute(fetch(index + 1 ARGUMENTS) ARGUMENTS);
      *(__global Pair*)(result + offset + index) = pair;
    } else {
      result[offset + index] = pair.even;
    }
  }
}
