// Solves t x = b in place, for a lower triangle of at most WIDTH rows; an upper one is walked
// backwards. A work-item does one column of b.

__kernel void GROUP_SIZE(GROUP)
    solve_triangular(__global const real* t, i64 t_offset, i64 t_row_step, i64 t_column_step,
                     __global real* b, i64 b_offset, i64 b_row_step, i64 b_column_step, int n,
                     i64 columns, int is_unit) {
  // The identity fills the rest, so that the loops have fixed lengths and `x` is in registers.
  __local real triangle[WIDTH][WIDTH];
  const i64 column = (i64)get_group_id(0) * GROUP + get_local_id(0);
  const i64 first = b_offset + column * b_column_step;
  real x[WIDTH];
  UNROLLED for (int i = 0; i < WIDTH; ++i) x[i] =
      i < n && column < columns ? b[first + i * b_row_step] : 0;
  UNROLLED for (int k = 0; k < WIDTH * WIDTH / GROUP; ++k) {
    const int at = k * GROUP + get_local_id(0), i = at % WIDTH, j = at / WIDTH;
    const bool is_read = i < n && (i > j || (i == j && !is_unit));
    triangle[j][i] = is_read ? t[t_offset + i * t_row_step + j * t_column_step] : i == j ? 1 : 0;
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  if (column >= columns) return;
  UNROLLED for (int j = 0; j < WIDTH; ++j) {
    if (!is_unit) x[j] /= triangle[j][j];
    if (j < n) b[first + j * b_row_step] = x[j];
    UNROLLED for (int i = j + 1; i < WIDTH; ++i) x[i] = MAD(-triangle[j][i], x[j], x[i]);
  }
}
