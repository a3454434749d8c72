// c = a * b for one long column of either. Both forms read `a` once, along its stored columns.
//
// If DEEP, `a` is transposed. A group then adds one run of k_per_split elements of COLUMNS stored
// columns, and each run writes a whole c of its own. Otherwise a work-item computes one element.

__kernel void GROUP_SIZE(GROUP)
    multiply_vector(__global const real* restrict a, i64 a_offset, i64 a_stride,
                    __global const real* restrict b, i64 b_offset, i64 b_step,
                    __global real* restrict c, i64 m, i64 k, i64 k_per_split, i64 first_group) {
  const int me = get_local_id(0);
  const i64 group = first_group + get_group_id(0);
  a += a_offset;
  b += b_offset;
#if DEEP
  __local real shares[COLUMNS][GROUP];
  const i64 tiles = (m + COLUMNS - 1) / COLUMNS;
  const i64 row = group % tiles * COLUMNS, split = group / tiles;
  const i64 end = min(k, (split + 1) * k_per_split);
  real sums[COLUMNS];
  UNROLLED for (int q = 0; q < COLUMNS; ++q) sums[q] = 0;
  _Pragma("unroll 4") for (i64 at = split * k_per_split + me; at < end; at += GROUP) {
    const real factor = b[at * b_step];
    UNROLLED for (int q = 0; q < COLUMNS; ++q) {
      sums[q] = MAD(a[min(row + q, m - 1) * a_stride + at], factor, sums[q]);
    }
  }
  UNROLLED for (int q = 0; q < COLUMNS; ++q) shares[q][me] = sums[q];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int apart = GROUP / 2; apart > 0; apart /= 2) {
    if (me < apart) {
      UNROLLED for (int q = 0; q < COLUMNS; ++q) shares[q][me] += shares[q][me + apart];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (me < COLUMNS && row + me < m) c[split * m + row + me] = shares[me][0];
#else
  const i64 row = group * GROUP + me;
  if (row >= m) return;
  real sum = 0;
  _Pragma("unroll 8") for (i64 at = 0; at < k; ++at) {
    sum = MAD(a[at * a_stride + row], b[at * b_step], sum);
  }
  c[row] = sum;
#endif
}
