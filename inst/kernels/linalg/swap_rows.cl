// Repeats the swaps of `count` pivots on other columns, of which a group takes COLUMNS. It does
// SWAPS of them at once: each work-item traces one of their rows back to where it came from.

#define COLUMNS 4
#define SWAPS (GROUP / 2)

__kernel void GROUP_SIZE(GROUP) swap_rows(__global real* a, i64 offset, i64 stride, i64 columns,
                                          __global const int* pivots, int first, int count) {
  __local int others[SWAPS];
  const int me = get_local_id(0);
  const i64 column = (i64)get_group_id(0) * COLUMNS;
  a += offset + column * stride;
  for (int top = 0; top < count; top += SWAPS) {
    const int some = min(SWAPS, count - top);
    if (me < some) others[me] = pivots[first + top + me] - 1 - first;
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    const int own = min(me % SWAPS, some - 1), to = me < SWAPS ? top + own : others[own];
    int from = to;
    for (int k = some - 1; k >= 0; --k) {
      from = from == top + k ? others[k] : from == others[k] ? top + k : from;
    }
    real values[COLUMNS];
    UNROLLED for (int k = 0; k < COLUMNS; ++k) values[k] =
        column + k < columns ? a[k * stride + from] : 0;
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    UNROLLED for (int k = 0; k < COLUMNS; ++k) {
      if (column + k < columns) a[k * stride + to] = values[k];
    }
  }
}
