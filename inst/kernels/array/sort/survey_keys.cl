// For one chunk, each group finds the least and the greatest key of the values that are present,
// all their bits together, and whether any value is missing.

__kernel void GROUP_SIZE(GROUP) survey_keys(__global const value_t* restrict values, i64 length,
                                            i64 chunk, i64 first_chunk, __global u64* found) {
  __local sort_key shares[4][GROUP];
  const int me = get_local_id(0);
  const i64 number = first_chunk + get_group_id(0);
  const int count = (int)min(chunk, length - number * chunk);
  values += number * chunk;
  sort_key least = ~(sort_key)0, greatest = 0, bits = 0, missing = 0;
  _Pragma("unroll 8") for (int i = me; i < count; i += GROUP) {
    const value_t x = values[i];
    const sort_key key = lacks_key(x) ? 0 : present_key(x);
    least = min(least, key_of(x));
    greatest = max(greatest, key);
    bits |= key;
    missing |= lacks_key(x) ? 1 : 0;
  }
  for (int apart = GROUP / 2; apart > 0; apart /= 2) {
    if (me >= apart && me < 2 * apart) {
      shares[0][me] = least;
      shares[1][me] = greatest;
      shares[2][me] = bits;
      shares[3][me] = missing;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (me < apart) {
      least = min(least, shares[0][me + apart]);
      greatest = max(greatest, shares[1][me + apart]);
      bits |= shares[2][me + apart];
      missing |= shares[3][me + apart];
    }
  }
  if (me == 0) {
    found[4 * number] = least;
    found[4 * number + 1] = greatest;
    found[4 * number + 2] = bits;
    found[4 * number + 3] = missing;
  }
}
