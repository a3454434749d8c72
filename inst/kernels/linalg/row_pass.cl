// The SUMS of a formula of src/linalg/row_pass.h, which ADD_ROW computes for `row`. A group takes
// one tile of rows at one point. The groups of a tile are neighbours, so all but the first find its
// rows in the cache.

__kernel void GROUP_SIZE(GROUP)
    row_pass(__global const double* restrict all_numbers, __global double* restrict partials,
             i64 rows, i64 tile_length, i64 points, i64 first_group SOURCES) {
  // As ordinary values they would all be loaded before the loop, and fill the registers.
  volatile __local double numbers[NUMBERS];
  __local double shares[CHUNK][GROUP];
  const int me = get_local_id(0);
  const i64 group = first_group + get_group_id(0);
  for (int k = me; k < NUMBERS; k += GROUP) numbers[k] = all_numbers[group % points * NUMBERS + k];
  barrier(CLK_LOCAL_MEM_FENCE);

  double sums[SUMS];
  UNROLLED for (int k = 0; k < SUMS; ++k) sums[k] = 0;
  const i64 start = group / points * tile_length, end = min(rows, start + tile_length);
  _Pragma("unroll 1") for (i64 row = start + me; row < end; row += GROUP){ADD_ROW}

  _Pragma("unroll 1") for (int first = 0; first < SUMS; first += CHUNK) {
    // Only constant indices leave the sums in registers.
    UNROLLED for (int k = 0; k < (SUMS + CHUNK - 1) / CHUNK * CHUNK; ++k) {
      if (k - k % CHUNK == first) shares[k % CHUNK][me] = sums[k < SUMS ? k : 0];
    }
    WRITE_SHARES(shares, me, SUMS - first, partials + group * SUMS + first)
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}
