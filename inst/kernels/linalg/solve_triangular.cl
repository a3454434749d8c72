// Solves t x = b in place, for a lower triangle of at most WIDTH rows; an upper one is walked
// backwards. A work-item does one column of b.

__kernel void GROUP_SIZE(GROUP)
    solve_triangular(__global const real* t, i64 t_offset, i64 t_row_step, i64 t_column_step,
                     __global real* b, i64 b_offset, i64 b_row_step, i64 b_column_step, int n,
                     i64 columns, int is_unit) {
  __local real triangle[WIDTH][WIDTH];
  for (int at = get_local_id(0); at < n * n; at += GROUP) {
    const int row = at % n, column = at / n;
    if (row >= column) {
      const i64 index = t_offset + row * t_row_step + column * t_column_step;
      triangle[row][column] = is_unit && row == column ? 1 : t[index];
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  const i64 column = (i64)get_group_id(0) * GROUP + get_local_id(0);
  if (column >= columns) return;
  const i64 first = b_offset + column * b_column_step;
  real x[WIDTH];
  for (int i = 0; i < n; ++i) x[i] = b[first + i * b_row_step];
  for (int i = 0; i < n; ++i) {
    real rest = x[i];
    for (int j = 0; j < i; ++j) rest = fma(-triangle[i][j], x[j], rest);
    b[first + i * b_row_step] = x[i] = rest / triangle[i][i];
  }
}
