// Writes each element's index at the position that the expression gives for it.

__kernel void GROUP_SIZE(GROUP) scatter(__global result_t* result, i64 first, i64 end PARAMETERS) {
  const i64 index = first + (i64)get_group_id(0) * GROUP + get_local_id(0);
  if (index >= end) return;
  const i64 position = element(index ARGUMENTS);
  if (position < 0) return;
#if MAY_REPEAT
  atomic_max(result + position, (int)index);
#else
  result[position] = index;
#endif
}
