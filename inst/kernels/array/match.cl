// A hash table with open addressing, of 2^bits slots that hold places in `table`. With ENTERS, this
// enters the table's own values, so that each slot ends with the first place of its value. Without,
// it looks `values` up, and leaves the result of one that is absent alone unless `marks_absent`.

#define EMPTY LARGEST_INTEGER

// NA and NaN each match only themselves.
HELPER sort_key identity(value_t x) { return lacks_key(x) ? (is_na(x) ? 0 : 1) : present_key(x); }

__kernel void GROUP_SIZE(GROUP)
    match(__global const value_t* values, i64 first, i64 end, __global const value_t* table,
          __global int* slots, int bits, int marks_absent, __global int* result) {
  const i64 at = first + (i64)get_group_id(0) * GROUP + get_local_id(0);
  if (at >= end) return;
  const u64 id = identity(values[at]), last = ((u64)1 << bits) - 1;
  u64 slot = (id ^ id >> 32) * ((u64)0x9E3779B9 << 32 | 0x7F4A7C15) >> (64 - bits);
  // Mesa's rusticl loses a value that is read in the last turn, so only the slot leaves the loop.
  for (;; slot = (slot + 1) & last) {
    // What is read here may be out of date, but then it is empty or has the same value.
    int there = slots[slot];
    if (ENTERS && there == EMPTY) there = atomic_cmpxchg(slots + slot, EMPTY, (int)at);
    if (there == EMPTY || identity(table[there]) == id) break;
  }
  const int found = slots[slot];
  if (!ENTERS) {
    if (found != EMPTY || marks_absent) result[at] = found == EMPTY ? NA_INTEGER : found + 1;
  } else if (at < found) {
    atomic_min(slots + slot, (int)at);
  }
}
