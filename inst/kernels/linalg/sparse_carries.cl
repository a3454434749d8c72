// Adds the tiles' carries to the rows that they belong to. LANES work-items share each sum.

#define LANES 8

__kernel void GROUP_SIZE(GROUP)
    sparse_carries(__global const int* restrict split_rows, i64 sums, int columns,
                   __global const real* restrict carries, __global real* restrict c, i64 c_offset,
                   i64 row_step, i64 column_step) {
  __local real shares[GROUP];
  const int me = get_local_id(0);
  const int lane = me / (GROUP / LANES);
  const i64 mine = (i64)get_group_id(0) * (GROUP / LANES) + me % (GROUP / LANES);
  const int column = mine % columns;
  split_rows += mine < sums ? 3 * (mine / columns) : 0;
  const int tiles = mine < sums ? split_rows[2] : 0;
  carries += (i64)split_rows[1] * columns + column;
  real sum = 0;
  _Pragma("unroll 8") for (i64 k = lane; k < tiles; k += LANES) sum += carries[k * columns];
  shares[me] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (lane == 0 && mine < sums) {
    for (int k = 1; k < LANES; ++k) sum += shares[me + k * (GROUP / LANES)];
    c[c_offset + split_rows[0] * row_step + column * column_step] += sum;
  }
}
