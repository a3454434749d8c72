// One stable pass of a radix sort. Each group takes one chunk, a tile at a time. It sorts the tile
// by the digit in local memory, so that neighbours write to neighbouring places. `ends` is the scan
// of what count_by_digit.cl found. In the first pass, a value's place is its own position.

#define TILE (GROUP * ITEMS)
// A team ranks consecutive values, one in each lane. Those with the same digit find each other by
// setting their bits in one mask.
#define LANES (GROUP < 32 ? GROUP : 32)
#define TEAMS (GROUP / LANES)
#define STRIDE 16

typedef union {
  value_t values[TILE];
  int places[TILE];
  unsigned words[2 * TEAMS * DIGITS];
} Shared;

#define COUNT(team, digit) shared.words[(team)*DIGITS + (digit)]
#define MASK(team, digit) shared.words[(TEAMS + (team)) * DIGITS + (digit)]

__kernel void GROUP_SIZE(GROUP)
    move_by_digit(__global const value_t* restrict from, i64 length, i64 chunk, i64 first_chunk,
                  int shift, ORDER_PARAMETERS, __global const int* restrict ends,
                  __global value_t* restrict to, __global const int* from_places,
                  __global int* to_places, int is_first) {
  __local Shared shared;
  __local int next[DIGITS], offsets[DIGITS], totals[DIGITS], subtotals[DIGITS / STRIDE];
  const int me = get_local_id(0), lane = me % LANES, team = me / LANES;
  const int mine = team * LANES * ITEMS + lane;
  const i64 number = first_chunk + get_group_id(0), chunks = (length + chunk - 1) / chunk;
  const i64 end = min(length, (number + 1) * chunk);
  for (int digit = me; digit < DIGITS; digit += GROUP) {
    next[digit] = digit * chunks + number > 0 ? ends[digit * chunks + number - 1] : 0;
  }

  for (i64 first = number * chunk; first < end; first += TILE) {
    const int count = (int)min((i64)TILE, end - first);
    value_t values[ITEMS];
    UNROLLED for (int k = 0; k < ITEMS; ++k) values[k] =
        from[first + min(mine + k * LANES, count - 1)];
    if (first + TILE + me * ITEMS < end) PREFETCH(from + first + TILE + me * ITEMS, ITEMS);
    if (WITH_ORDER && !is_first && me * ITEMS < count)
      PREFETCH(from_places + first + me * ITEMS, ITEMS);
    UNROLLED for (int k = 0; k < 2 * TEAMS * DIGITS / GROUP; ++k) shared.words[k * GROUP + me] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    // Each has its rank in the team, and its digit in the low bits. What is beyond the end ranks
    // last.
    int ranks[ITEMS];
    UNROLLED for (int k = 0; k < ITEMS; ++k) {
      const int digit = mine + k * LANES < count ? DIGIT_OF(values[k]) : DIGITS - 1;
      atomic_or(&MASK(team, digit), 1U << lane);
      LANE_BARRIER();
      const unsigned peers = MASK(team, digit), before = COUNT(team, digit);
      LANE_BARRIER();
      const int lower = popcount(peers & ((1U << lane) - 1));
      if (lower == 0) {
        COUNT(team, digit) = before + popcount(peers);
        MASK(team, digit) = 0;
      }
      LANE_BARRIER();
      ranks[k] = (before + lower) << DIGIT_BITS | digit;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    for (int digit = me; digit < DIGITS; digit += GROUP) {
      int total = 0;
      UNROLLED for (int other = 0; other < TEAMS; ++other) total += COUNT(other, digit);
      totals[digit] = total;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (me < DIGITS / STRIDE) {
      int total = 0;
      UNROLLED for (int k = 0; k < STRIDE; ++k) {
        offsets[me * STRIDE + k] = total;
        total += totals[me * STRIDE + k];
      }
      subtotals[me] = total;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int digit = me; digit < DIGITS; digit += GROUP) {
      int start = offsets[digit];
      UNROLLED for (int k = 0; k < DIGITS / STRIDE; ++k) start +=
          k < digit / STRIDE ? subtotals[k] : 0;
      offsets[digit] = next[digit] - start;
      next[digit] += min(totals[digit], count - start);
      UNROLLED for (int other = 0; other < TEAMS; ++other) {
        const int own = COUNT(other, digit);
        COUNT(other, digit) = start;
        start += own;
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLLED for (int k = 0; k < ITEMS; ++k) {
      ranks[k] = (ranks[k] >> DIGIT_BITS) + COUNT(team, ranks[k] & (DIGITS - 1));
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLLED for (int k = 0; k < ITEMS; ++k) shared.values[ranks[k]] = values[k];
    barrier(CLK_LOCAL_MEM_FENCE);

#if WITH_ORDER
    int places[ITEMS], targets[ITEMS];
    UNROLLED for (int k = 0; k < ITEMS; ++k) {
      const i64 at = first + min(mine + k * LANES, count - 1);
      places[k] = is_first ? (int)at + 1 : from_places[at];
    }
#endif
    UNROLLED for (int k = 0; k < ITEMS; ++k) {
      const int i = min(k * GROUP + me, count - 1);
      const value_t x = shared.values[i];
      const int target = offsets[DIGIT_OF(x)] + i;
      if (k * GROUP + me < count) to[target] = x;
#if WITH_ORDER
      targets[k] = target;
#endif
    }
    barrier(CLK_LOCAL_MEM_FENCE);
#if WITH_ORDER
    UNROLLED for (int k = 0; k < ITEMS; ++k) shared.places[ranks[k]] = places[k];
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLLED for (int k = 0; k < ITEMS; ++k) {
      if (k * GROUP + me < count) to_places[targets[k]] = shared.places[k * GROUP + me];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
  }
}
