// The Cholesky factor of a block of at most WIDTH rows, in place in its lower triangle, by one
// group. From the first pivot that is not positive on, the diagonal is NaN.

__kernel void GROUP_SIZE(GROUP) cholesky(__global real* a, i64 offset, i64 stride, int n) {
  __local real block[WIDTH][WIDTH + 1];
  const int me = get_local_id(0);
  a += offset;
  for (int at = me; at < n * WIDTH; at += GROUP) {
    const int column = at / WIDTH, row = at % WIDTH;
    if (row >= column && row < n) block[column][row] = a[column * stride + row];
  }
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);

  for (int j = 0; j < n; ++j) {
    const real root = block[j][j] > 0 ? sqrt(block[j][j]) : FLOAT_NAN;
    if (me == 0) a[j * stride + j] = root;
    for (int i = j + 1 + me; i < n; i += GROUP) a[j * stride + i] = block[j][i] /= root;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int at = (j + 1) * WIDTH + me; at < n * WIDTH; at += GROUP) {
      const int column = at / WIDTH, row = at % WIDTH;
      if (row >= column && row < n) block[column][row] -= block[j][row] * block[j][column];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}
