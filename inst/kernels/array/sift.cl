// Adds to the four counts of a Census, and keeps the values between the limits while there is room.

#define ITEMS 16

__kernel void GROUP_SIZE(GROUP)
    sift(__global const value_t* restrict values, i64 length, i64 first_tile, value_t low,
         value_t high, __global int* census, __global value_t* restrict kept, int room) {
  __local int counts[4];
  __local int start;
  const int me = get_local_id(0);
  const i64 first = (first_tile + get_group_id(0)) * (GROUP * ITEMS) + me;
  value_t some[ITEMS];
  UNROLLED for (int k = 0; k < ITEMS; ++k) {
    some[k] = first + k * GROUP < length ? values[first + k * GROUP] : NA_VALUE;
  }
  if (me < 4) counts[me] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);

  int below = 0, at_low = 0, between = 0, at_high = 0;
  UNROLLED for (int k = 0; k < ITEMS; ++k) {
    below += some[k] < low && !is_missing(some[k]) ? 1 : 0;
    at_low += some[k] == low ? 1 : 0;
    between += some[k] > low && some[k] < high ? 1 : 0;
    at_high += some[k] == high && high != low ? 1 : 0;
  }
  if (below > 0) atomic_add(&counts[0], below);
  if (at_low > 0) atomic_add(&counts[1], at_low);
  int place = between > 0 ? atomic_add(&counts[2], between) : 0;
  if (at_high > 0) atomic_add(&counts[3], at_high);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (me < 4) {
    const int before = counts[me] > 0 ? atomic_add(&census[me], counts[me]) : 0;
    if (me == 2) start = before;
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  place += start;
  UNROLLED for (int k = 0; k < ITEMS; ++k) {
    if (some[k] > low && some[k] < high && place < room) kept[place++] = some[k];
  }
}
