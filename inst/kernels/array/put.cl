// Writes `count` values, recycled, at the positions that the expression gives.

__kernel void GROUP_SIZE(GROUP) put(__global result_t* result, __global const result_t* values,
                                    i64 count, i64 first, i64 end PARAMETERS) {
  const i64 index = first + (i64)get_group_id(0) * GROUP + get_local_id(0);
  if (index < end) result[element(index ARGUMENTS)] = values[index % count];
}
