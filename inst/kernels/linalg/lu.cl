// One step of the LU factorisation of a panel of at most WIDTH columns, in place with partial
// pivoting. A work-item has one row. It eliminates column j, unless that is -1, and then each group
// offers its best row as the next pivot. The next diagonal row is the last offer. An offer is a
// copy of the rest of the row and then its size, since other groups may overwrite the row itself.
// Two sets take turns.
//
// A step is so short that its time is that of the reads which wait for one another.

#define OFFER (WIDTH + 1)
#define RUNS 16

// Of equal rows, the first wins.
#define KEEP_BETTER(other_size, other_owner)                                           \
  {                                                                                    \
    const real rival = other_size;                                                     \
    const int rival_owner = other_owner;                                               \
    const bool is_better = (rival > size) | ((rival == size) & (rival_owner < owner)); \
    size = is_better ? rival : size;                                                   \
    owner = is_better ? rival_owner : owner;                                           \
  }

// The owner of the group's largest size. The arrays have GROUP + RUNS elements.
HELPER int best_of_group(real size, int owner, LOCAL real* sizes, LOCAL int* owners) {
  const int me = get_local_id(0);
  sizes[me] = size;
  owners[me] = owner;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (me < RUNS) {
    UNROLLED for (int k = RUNS; k < GROUP; k += RUNS) KEEP_BETTER(sizes[me + k], owners[me + k]);
    sizes[GROUP + me] = size;
    owners[GROUP + me] = owner;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  UNROLLED for (int k = GROUP; k < GROUP + RUNS; ++k) KEEP_BETTER(sizes[k], owners[k]);
  return owner;
}

__kernel void GROUP_SIZE(GROUP)
    lu(__global real* a, i64 offset, i64 stride, int rows, int columns, int j, __global int* pivots,
       int first, __global real* offers, __global int* offered_places) {
  __local real sizes[GROUP + RUNS], pivot[OFFER], diagonal[OFFER];
  __local int owners[GROUP + RUNS];
  const int me = get_local_id(0), group = get_group_id(0), groups = get_num_groups(0);
  const int i = group * GROUP + me;
  const int before = (j & 1) * (groups + 1), after = groups + 1 - before;
  const bool is_active = i > j && i < rows;
  const int width = columns - j - 1;
  a += offset;
  // From column j + 1 on.
  real row[WIDTH];
  __global real* const own = a + i + (j + 1) * stride;
  UNROLLED for (int k = 0; k < WIDTH; ++k) row[k] = is_active && k < width ? own[k * stride] : 0;
  real factor = is_active && j >= 0 ? own[-stride] : 0;

  real size = -1;
  int owner = -1;
  for (int other = me; other < (j >= 0 ? groups : 0); other += GROUP) {
    KEEP_BETTER(offers[(before + other) * OFFER + WIDTH], other);
  }
  const int best = best_of_group(size, owner, sizes, owners);
  const int place = best >= 0 ? offered_places[before + best] : j;
  for (int k = me; k < (j >= 0 ? OFFER : 0); k += GROUP) {
    pivot[k] = k <= width ? offers[(before + (best >= 0 ? best : groups)) * OFFER + k] : 0;
    diagonal[k] = k <= width ? offers[(before + groups) * OFFER + k] : 0;
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  if (j >= 0 && is_active) {
    if (i == place) {
      factor = diagonal[0];
      UNROLLED for (int k = 0; k < WIDTH; ++k) row[k] = diagonal[k + 1];
    }
    if (pivot[0] != 0) {
      factor /= pivot[0];
      UNROLLED for (int k = 0; k < WIDTH; ++k) row[k] -= factor * pivot[k + 1];
    }
    own[-stride] = factor;
    UNROLLED for (int k = 0; k < WIDTH; ++k) {
      if (k < width) own[k * stride] = row[k];
    }
  }
  // No other group touches row j, or the columns before j.
  if (j >= 0 && group == groups - 1) {
    if (me == 0) pivots[first + j] = first + place + 1;
    for (int k = GROUP - 1 - me; k < columns; k += GROUP) {
      const real value = k < j ? a[k * stride + place] : pivot[k - j];
      if (k < j) a[k * stride + place] = a[k * stride + j];
      a[k * stride + j] = value;
    }
  }

  const real next = is_active && row[0] == row[0] ? fabs(row[0]) : -1;
  if (me == best_of_group(next, me, sizes, owners)) {
    UNROLLED for (int k = 0; k < WIDTH; ++k) offers[(after + group) * OFFER + k] = row[k];
    offers[(after + group) * OFFER + WIDTH] = next;
    offered_places[after + group] = i;
  }
  if (i == j + 1) {
    UNROLLED for (int k = 0; k < WIDTH; ++k) offers[(after + groups) * OFFER + k] = row[k];
  }
}
