// The log-likelihood and gradient of many points, bound by arithmetic. A work-item keeps one
// point's COLUMNS coefficients and sums in registers. LANES items side by side have different
// points, and read the same rows of a TILE in local memory, DEPTH rows at a time. More points are
// further batches, each with groups of its own.
//
// `points` has a line for the intercepts, for each column and for the thetas. For each point a
// group writes LINES sums: the intercept's, the columns', the log-likelihood and any derivative by
// theta.

#define LAYERS (GROUP / LANES)
#define LINES (COLUMNS + 2 + SHARED)
// A row has its columns, response, weight and offset. This length spares the banks.
#define ROW (COLUMNS + 6)
// A product of so many tiles' numbers up to 2 stands in for a sum of logarithms.
#define TILES_OF_PRODUCT (512 * LAYERS / TILE)

__kernel void CONCURRENT_GROUPS(GROUP, RESIDENT)
    many_gradients(DATA_PARAMETERS, __global const real* restrict points, int batches,
                   __global real* restrict partials) {
  __local real tile[TILE * ROW > GROUP ? TILE * ROW : GROUP] ALIGNED(16);
  DECLARE_FAMILY
  const int me = get_local_id(0), lane = me % LANES, layer = me / LANES;
  const int batch = get_group_id(0) % batches, share = get_group_id(0) / batches;
  points += (i64)batch * (COLUMNS + 2) * LANES + lane;
  if (SHARED) family.theta = points[(COLUMNS + 1) * LANES];

  real coefficients[1 + COLUMNS], sums[LINES], product = 1;
  UNROLLED for (int j = 0; j <= COLUMNS; ++j) coefficients[j] = points[j * LANES];
  UNROLLED for (int line = 0; line < LINES; ++line) sums[line] = 0;

  const i64 step = (i64)(get_num_groups(0) / batches) * TILE;
  int turn = 0;
  for (i64 first = (i64)share * TILE; first < rows; first += step) {
    // Rows past the end repeat the last one, and are not counted.
    const int height = (int)min((i64)TILE, rows - first);
    UNROLLED for (int part = 0; part < (TILE * (COLUMNS + 3) + GROUP - 1) / GROUP; ++part) {
      const int r = (me + part * GROUP) % TILE, j = (me + part * GROUP) / TILE;
      const i64 row = first + min(r, height - 1);
      if (j < COLUMNS) {
        tile[r * ROW + j] = j < columns ? x[x_offset + j * stride + row] : 0;
      } else if (j < COLUMNS + 3) {
        tile[r * ROW + j] = j == COLUMNS      ? RESPONSE(row)
                            : j > COLUMNS + 1 ? OFFSET(row)
                                              : WEIGHT(row);
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    _Pragma("unroll 1") for (int top = layer * DEPTH; top < height; top += LAYERS * DEPTH) {
      LOCAL const real* own = tile + top * ROW;
      real eta[DEPTH], scores[DEPTH];
      UNROLLED for (int r = 0; r < DEPTH; ++r) eta[r] =
          coefficients[0] + own[r * ROW + COLUMNS + 2];
      UNROLLED for (int j = 0; j < COLUMNS; ++j) {
        UNROLLED for (int r = 0; r < DEPTH; ++r) eta[r] =
            MAD(own[r * ROW + j], coefficients[1 + j], eta[r]);
      }
      UNROLLED for (int r = 0; r < DEPTH; ++r) {
        Terms terms;
        find_terms(&terms, &family, eta[r], own[r * ROW + COLUMNS]);
        if (WEIGHTED) weigh_terms(&terms, &family, own[r * ROW + COLUMNS + 1]);
        const bool counts = top + r < height;
        scores[r] = counts ? terms.score : 0;
        sums[0] += scores[r];
        sums[COLUMNS + 1] += counts ? terms.linear : 0;
        if (SHARED) sums[LINES - 1] += counts ? terms.theta_score : 0;
        if (!WEIGHTED) product = MAD(product, counts ? terms.tail : 0, product);
      }
      // Reading the rows again takes fewer registers than keeping them.
      FORGET_LOADS();
      UNROLLED for (int j = 0; j < COLUMNS; ++j) {
        UNROLLED for (int r = 0; r < DEPTH; ++r) sums[1 + j] =
            MAD(own[r * ROW + j], scores[r], sums[1 + j]);
      }
    }
    if (++turn % TILES_OF_PRODUCT == 0 || first + step >= rows) {
      sums[COLUMNS + 1] -= log(product);
      product = 1;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }

  UNROLLED for (int line = 0; line < LINES; ++line) {
    tile[me] = sums[line];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (layer == 0) {
      real sum = 0;
      for (int other = 0; other < LAYERS; ++other) sum += tile[other * LANES + lane];
      partials[((i64)get_group_id(0) * LANES + lane) * LINES + line] = sum;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}
