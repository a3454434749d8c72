// Repeats the swaps of `count` pivots on other columns, a work-item for each.

__kernel void GROUP_SIZE(GROUP) swap_rows(__global real* a, i64 offset, i64 stride, i64 columns,
                                          __global const int* pivots, int first, int count) {
  const i64 column = (i64)get_group_id(0) * GROUP + get_local_id(0);
  if (column >= columns) return;
  a += offset + column * stride;
  for (int row = 0; row < count; ++row) {
    const int other = pivots[first + row] - 1 - first;
    const real value = a[other];
    a[other] = a[row];
    a[row] = value;
  }
}
