// Each group counts the digits at `shift` in one chunk. A digit's counts lie together, so a scan of
// all of them gives each chunk's place for each digit.

__kernel void GROUP_SIZE(GROUP)
    count_by_digit(__global const value_t* restrict values, i64 length, i64 chunk, i64 first_chunk,
                   int shift, ORDER_PARAMETERS, __global int* restrict counts) {
  __local int mine[DIGITS];
  const int me = get_local_id(0);
  const i64 number = first_chunk + get_group_id(0), chunks = (length + chunk - 1) / chunk;
  const int count = (int)min(chunk, length - number * chunk);
  values += number * chunk;
  for (int digit = me; digit < DIGITS; digit += GROUP) mine[digit] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int at = me; at < count; at += 8 * GROUP) {
    value_t some[8];
    UNROLLED for (int k = 0; k < 8; ++k) some[k] = values[min(at + k * GROUP, count - 1)];
    UNROLLED for (int k = 0; k < 8; ++k) {
      if (at + k * GROUP < count) atomic_add(&mine[DIGIT_OF(some[k])], 1);
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int digit = me; digit < DIGITS; digit += GROUP)
    counts[digit * chunks + number] = mine[digit];
}
