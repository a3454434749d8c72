// One step of the LU factorisation of a panel of at most WIDTH columns, in place with partial
// pivoting. A work-item has one row. It eliminates column j, unless that is -1, and then each group
// offers its best row as the next pivot. The next diagonal row is the last offer. An offer is a
// copy of the row and then its size, since other groups may overwrite the row itself. Two sets take
// turns.

#define OFFER (WIDTH + 1)

__kernel void GROUP_SIZE(GROUP)
    lu(__global real* a, i64 offset, i64 stride, int rows, int columns, int j, __global int* pivots,
       int first, __global real* offers, __global int* offered_places) {
  __local real sizes[GROUP];
  __local int owners[GROUP];
  const int me = get_local_id(0), group = get_group_id(0), groups = get_num_groups(0);
  const int i = group * GROUP + me;
  const int before = (j & 1) * (groups + 1), after = groups + 1 - before;
  const bool is_active = i >= j && i < rows;
  a += offset + i;
  real row[WIDTH];
  UNROLLED for (int k = 0; k < WIDTH; ++k) row[k] = is_active && k < columns ? a[k * stride] : 0;

  if (j >= 0 && is_active) {
    int best = groups;
    real size = -1;
    _Pragma("unroll 16") for (int other = 0; other < groups; ++other) {
      const real offered = offers[(before + other) * OFFER + WIDTH];
      best = offered > size ? other : best;
      size = offered > size ? offered : size;
    }
    __global const real* pivot = offers + (before + best) * OFFER;
    const int place = best < groups ? offered_places[before + best] : j;
    const bool is_swapped = i == j || i == place;
    if (i == j) pivots[first + j] = first + place + 1;
    if (is_swapped) {
      __global const real* other = i == j ? pivot : offers + (before + groups) * OFFER;
      UNROLLED for (int k = 0; k < WIDTH; ++k) row[k] = other[k];
    }
    if (i > j && pivot[j] != 0) {
      real factor = 0;
      UNROLLED for (int k = 0; k < WIDTH; ++k) factor = k == j ? row[k] : factor;
      factor /= pivot[j];
      UNROLLED for (int k = 0; k < WIDTH; ++k) {
        row[k] = k > j ? row[k] - factor * pivot[k] : k == j ? factor : row[k];
      }
    }
    UNROLLED for (int k = 0; k < WIDTH; ++k) {
      if (k < columns && (k >= j || is_swapped)) a[k * stride] = row[k];
    }
  }

  real next = 0;
  UNROLLED for (int k = 0; k < WIDTH; ++k) next = k == j + 1 ? fabs(row[k]) : next;
  sizes[me] = is_active && i > j && next == next ? next : -1;
  owners[me] = me;
  barrier(CLK_LOCAL_MEM_FENCE);
  // Neighbours meet first, so that the first of equal rows wins.
  for (int apart = 1; apart < GROUP; apart *= 4) {
    for (int other = me + apart; me % (4 * apart) == 0 && other < min(me + 4 * apart, GROUP);
         other += apart) {
      if (sizes[other] > sizes[me]) {
        sizes[me] = sizes[other];
        owners[me] = owners[other];
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (me == owners[0]) {
    UNROLLED for (int k = 0; k < WIDTH; ++k) offers[(after + group) * OFFER + k] = row[k];
    offers[(after + group) * OFFER + WIDTH] = sizes[0];
    offered_places[after + group] = i;
  }
  if (i == j + 1) {
    UNROLLED for (int k = 0; k < WIDTH; ++k) offers[(after + groups) * OFFER + k] = row[k];
  }
}
