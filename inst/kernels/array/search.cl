// For each of the expression's values, a binary search counts the sorted ones that come before it.

__kernel void GROUP_SIZE(GROUP) search(__global int* result, __global const value_t* sorted,
                                       int count, int counts_equal, i64 first, i64 end PARAMETERS) {
  const i64 index = first + (i64)get_group_id(0) * GROUP + get_local_id(0);
  if (index >= end) return;
  const value_t x = element(index ARGUMENTS);
  int before = 0;
  for (int left = count, step; left > 0; left -= step) {
    step = max(left / 2, 1);
    const value_t other = sorted[before + step - 1];
    before += other < x || (counts_equal && other == x) ? step : 0;
  }
  result[index] = is_missing(x) ? NA_INTEGER : before;
}
