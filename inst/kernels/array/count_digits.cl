// Each group counts the digits at `shift` in one tile of one run, among the keys that are still in
// question.

__kernel void GROUP_SIZE(GROUP)
    count_digits(__global const value_t* restrict values, i64 first_run, i64 length, i64 tile,
                 i64 first_tile, int shift, __global const u64* restrict found,
                 __global unsigned* restrict counts) {
  __local unsigned mine[DIGITS];
  const int me = get_local_id(0), tiles = (int)((length + tile - 1) / tile);
  const i64 number = first_tile + get_group_id(0);
  const i64 run = number / tiles, first = number % tiles * tile;
  const sort_key known = shift + DIGIT_BITS < KEY_BITS ? (sort_key)found[2 * run] : 0;
  for (int digit = me; digit < DIGITS; digit += GROUP) mine[digit] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  values += (first_run + run) * length + first;
  const int count = (int)min(tile, length - first);
  _Pragma("unroll 4") for (int i = me; i < count; i += GROUP) {
    const sort_key top = key_of(values[i]) >> shift;
    if (top >> DIGIT_BITS == known) atomic_add(&mine[top % DIGITS], 1U);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int digit = me; digit < DIGITS; digit += GROUP)
    counts[number * DIGITS + digit] = mine[digit];
}
