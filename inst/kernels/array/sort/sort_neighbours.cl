// Finishes a sort of values that are in order by their keys' bits from `shift` on. A value finds
// its place among the neighbours that share those bits, by counting. A longer stretch of them than
// REACH stays as it is, and sets `unfinished` if it is out of order.

#define ITEMS 8
#define TILE (GROUP * ITEMS)
#define REACH 16

__kernel void GROUP_SIZE(GROUP)
    sort_neighbours(__global const value_t* restrict from, i64 length, i64 first_tile, int shift,
                    ORDER_PARAMETERS, __global value_t* restrict to,
                    __global const int* from_places, __global int* to_places,
                    __global int* unfinished) {
  __local sort_key keys[TILE + 2 * REACH];
  const int me = get_local_id(0);
  const i64 first = (first_tile + get_group_id(0)) * TILE;
  value_t values[ITEMS];
  int places[ITEMS];
  UNROLLED for (int k = 0; k < ITEMS; ++k) {
    const i64 at = min(first + k * GROUP + me, length - 1);
    values[k] = from[at];
    places[k] = WITH_ORDER ? from_places[at] : 0;
  }
  for (int k = me; k < 2 * REACH; k += GROUP) {
    const int slot = k < REACH ? k : TILE + k;
    const value_t x = from[max(min(first + slot - REACH, length - 1), (i64)0)];
    keys[slot] = ORDER_KEY(x);
  }
  UNROLLED for (int k = 0; k < ITEMS; ++k) keys[REACH + k * GROUP + me] = ORDER_KEY(values[k]);
  barrier(CLK_LOCAL_MEM_FENCE);

  UNROLLED for (int k = 0; k < ITEMS; ++k) {
    const i64 at = first + k * GROUP + me;
    if (at >= length) continue;
    const int slot = REACH + k * GROUP + me;
    const int most_before = (int)min((i64)REACH, at),
              most_after = (int)min((i64)REACH, length - 1 - at);
    const sort_key key = keys[slot];
    int before = 0, after = 0, move = 0;
    for (; before < most_before && (keys[slot - before - 1] ^ key) >> shift == 0; ++before) {
      move -= keys[slot - before - 1] > key ? 1 : 0;
    }
    for (; after < most_after && before + after < REACH &&
           (keys[slot + after + 1] ^ key) >> shift == 0;
         ++after) {
      move += keys[slot + after + 1] < key ? 1 : 0;
    }
    if (before + after >= REACH) {
      move = 0;
      if (before > 0 && keys[slot - 1] > key) *unfinished = 1;
    }
    to[at + move] = values[k];
    if (WITH_ORDER) to_places[at + move] = places[k];
  }
}
