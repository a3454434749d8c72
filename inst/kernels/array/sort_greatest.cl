// Each group writes the `count` greatest values of one run, from the greatest down. `least` has the
// last of them. The others are gathered in any order, and then each finds its place by counting.

__kernel void GROUP_SIZE(GROUP)
    sort_greatest(__global const value_t* restrict values, i64 length, int count, i64 first_run,
                  __global const value_t* restrict least, __global sort_key* gathered,
                  __global value_t* restrict result) {
  __local unsigned size;
  const int me = get_local_id(0);
  const i64 run = first_run + get_group_id(0);
  values += run * length;
  gathered += (i64)get_group_id(0) * count;
  result += run * count;
  const sort_key limit = key_of(least[run]);
  if (me == 0) size = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (i64 i = me; i < length; i += GROUP) {
    const sort_key key = key_of(values[i]);
    if (key > limit) gathered[atomic_add(&size, 1U)] = key;
  }
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  const int above = size;
  for (int i = me; i < count; i += GROUP) {
    if (i >= above) {
      result[i] = value_of(limit);
      continue;
    }
    const sort_key key = gathered[i];
    int place = 0;
    for (int other = 0; other < above; ++other) {
      place += gathered[other] > key || (gathered[other] == key && other < i);
    }
    result[place] = value_of(key);
  }
}
