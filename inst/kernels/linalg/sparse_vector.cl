// A sparse matrix times a vector. The group multiplies its tile's entries side by side, and then
// each row adds up its products, a long one mostly from the sums of whole runs.

#define EACH (TILE / GROUP)
#define RUN 16
// A gap after each run puts the runs in different banks of the local memory.
#define PLACE(entry) ((entry) + ((entry) >> 4))

HELPER real add_products(LOCAL const real* products, int from, int to) {
  real sum = 0;
  _Pragma("unroll 1") for (int k = from; k < to; ++k) sum += products[PLACE(k)];
  return sum;
}

// With WITH_DOT, `dots` gets each tile's share of x' A x.
__kernel void GROUP_SIZE(GROUP)
    sparse_vector(SPARSE_PARAMETERS, __global const real* restrict x, i64 x_offset, i64 x_step,
                  __global real* restrict y, i64 y_offset, i64 y_step,
                  __global real* restrict carries, __global real* restrict dots) {
  __local real products[PLACE(TILE)];
  __local real runs[TILE / RUN];
  const int me = get_local_id(0);
  Tile tile;
  find_tile(&tile, tiles, first_tile);
  x += x_offset;
  indices += tile.first_entry;
  values += tile.first_entry;

  int index[EACH];
  real value[EACH];
  UNROLLED for (int i = 0; i < EACH; ++i) {
    const int k = me + i * GROUP;
    index[i] = k < tile.entries ? READ_ONCE(indices + k) : -1;
    value[i] = k < tile.entries ? READ_ONCE(values + k) : 0;
  }
  // These reads overlap with the others here, and would be waited for after the barriers.
  const int first_from = me <= tile.rows ? row_start(&tile, starts, me) : 0;
  const int first_to = me <= tile.rows ? row_end(&tile, starts, me) : 0;
  UNROLLED for (int i = 0; i < EACH; ++i) value[i] *= index[i] >= 0 ? x[index[i] * x_step] : 0;
  UNROLLED for (int i = 0; i < EACH; ++i) products[PLACE(me + i * GROUP)] = value[i];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int run = me; run < (tile.has_long_row ? TILE / RUN : 0); run += GROUP) {
    real sum = 0;
    UNROLLED for (int k = 0; k < RUN; ++k) sum += products[run * (RUN + 1) + k];
    runs[run] = sum;
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  real dot = 0;
  for (int row = me; row < tile.rows + tile.has_long_row; row += GROUP) {
    int from = row == me ? first_from : row_start(&tile, starts, row);
    const int to = row == me ? first_to : row_end(&tile, starts, row);
    real sum = 0;
    if (tile.has_long_row && to - from >= 2 * RUN) {
      const int first_run = (from + RUN - 1) / RUN;
      sum = add_products(products, from, first_run * RUN);
      for (int run = first_run; run < to / RUN; ++run) sum += runs[run];
      from = to / RUN * RUN;
    }
    sum += add_products(products, from, to);
    if (row < tile.rows) {
      y[y_offset + (tile.first_row + row) * y_step] = sum;
    } else {
      carries[tile.number] = sum;
    }
    if (WITH_DOT && sum != 0) dot += sum * x[(tile.first_row + row) * x_step];
  }

#if WITH_DOT
  barrier(CLK_LOCAL_MEM_FENCE);
  products[PLACE(me)] = dot;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (me < GROUP / RUN) {
    real sum = 0;
    UNROLLED for (int k = 0; k < RUN; ++k) sum += products[me * (RUN + 1) + k];
    runs[me] = sum;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (me == 0) {
    real sum = 0;
    UNROLLED for (int run = 0; run < GROUP / RUN; ++run) sum += runs[run];
    dots[tile.number] = sum;
  }
#endif
}
