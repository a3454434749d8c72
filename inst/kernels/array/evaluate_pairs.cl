// As evaluate.cl, but a work-item takes neighbours, so that the compiler can share the work of two
// random numbers. `offset`, `first` and `end` are even.

typedef struct ALIGNED(2 * sizeof(value_t)) {
  value_t even, odd;
} Pair;

__kernel void GROUP_SIZE(GROUP)
    evaluate_pairs(__global value_t* result, i64 offset, i64 first, i64 end PARAMETERS) {
  i64 index = first + 2 * ((i64)get_group_id(0) * (GROUP * BATCH / 2) + get_local_id(0));
  _Pragma("unroll 1") for (int k = 0; k < BATCH / 2 && index < end; ++k, index += 2 * GROUP) {
    const value_t even = element(index & ~(i64)1 ARGUMENTS), odd = element(index | 1 ARGUMENTS);
    __global Pair* pair = (__global Pair*)(result + offset + index);
    pair->even = even;
    pair->odd = odd;
  }
}
