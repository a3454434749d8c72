// The log-likelihood and gradient of CHAINS points at once. A group takes GROUP rows at a time.
// First each work-item finds one row's residuals. Then the items regroup into LANES lanes, each
// summing SPAN columns, which are now in the cache. More chains are further batches and more
// columns further panels, each with groups of its own, next to those that read the same rows.
//
// Wide rows would have left the cache by then. So with one chain and one panel, a group takes only
// HELD rows for each item of a lane, and the lanes keep their columns of those in registers.
//
// A batch's points are the intercepts, each column's coefficients and then the thetas, chain by
// chain. They travel as an argument where they fit, which saves a copy. For each chain a group
// writes LINES lines of LANES sums: the columns, and shares of the intercept, of the
// log-likelihood and of the derivatives by the SHARED parameters. With REMAINDER, these are the
// sums of remainders.cl, the response is the state, and the last line has the sizes.

#define PANEL (LANES * SPAN)
#define LANE_ITEMS (GROUP / LANES)
#define PARTS (HELD ? HELD : LANES)
#define TILE (PARTS * LANE_ITEMS)
#define LINES (SPAN + 2 + SHARED + REMAINDER)
// Columns past the end repeat the last one, with a coefficient of 0.
#define COLUMN(j) (x + x_offset + min(j, last_column) * stride)

#if POINTS_BY_VALUE
typedef struct {
  real at[(2 + PANEL) * CHAINS];
} Points;
#define POINTS_PARAMETER Points points
#define POINT(j, chain) points.at[(j)*CHAINS + chain]
#define THETA(chain) POINT(1 + PANEL, chain)
#define FOR_EACH_COLUMN(j) UNROLLED for (int j = 0; j < PANEL; ++j)
#elif POINTS_ARE_LOCAL
#define POINTS_PARAMETER __global const real* restrict points
#define POINT(j, chain) local_points[(j)*CHAINS + chain]
#define THETA(chain) POINT(1 + PANEL, chain)
#define FOR_EACH_COLUMN(j) UNROLLED for (int j = 0; j < PANEL; ++j)
#else
#define POINTS_PARAMETER __global const real* restrict points
#define POINT(j, chain) points[((i64)batch * (2 + panels * PANEL) + (j)) * CHAINS + chain]
#define THETA(chain) POINT(1 + panels * PANEL, chain)
#define FOR_EACH_COLUMN(j) _Pragma("unroll 8") for (int j = 0; j < columns; ++j)
#endif

// See ChainRows in src/models/likelihood.h.
#if CHAIN_ROWS
#define CHAIN_PARAMETERS                                                            \
  , __global const real *restrict chain_offsets, __global real *restrict residuals, \
      i64 first_chain_row, i64 chain_stride, i64 first_residual, i64 row_step, i64 chain_step
#define CHAIN_OFFSET(row, chain) \
  chain_offsets[first_chain_row + (row) + (batch * CHAINS + (chain)) * chain_stride]
#define RESIDUAL(row, chain) \
  residuals[first_residual + (row)*row_step + (batch * CHAINS + (chain)) * chain_step]
#else
#define CHAIN_PARAMETERS
#endif

// The numbers that one prefetch brings, and the prefetches for a column of a tile.
#define SECTOR (64 / (int)sizeof(real))
#define SECTORS (TILE / SECTOR)

// A product of numbers up to 2 stands in for a sum of logarithms, until it grows this large.
#define LARGEST_PRODUCT 1e300

__kernel void GROUP_SIZE(GROUP)
    gradient(DATA_PARAMETERS, POINTS_PARAMETER, int batches, int panels, int backwards,
             __global real* restrict partials CHAIN_PARAMETERS) {
  __local real shared[CHAINS > LINES ? CHAINS : LINES][GROUP + LANES];
  DECLARE_FAMILY
  const int me = get_local_id(0);
  const int lane = me / LANE_ITEMS;
  const int group = get_group_id(0);
  const int panel = group % panels, batch = group / panels % batches;
  const int last_column = max(columns - 1, 0);

#if POINTS_ARE_LOCAL
  __local real local_points[(2 + PANEL) * CHAINS] ALIGNED(16);
  for (int k = me; k < (2 + PANEL) * CHAINS; k += GROUP) local_points[k] = points[k];
  barrier(CLK_LOCAL_MEM_FENCE);
#endif

  real sums[CHAINS][LINES], products[CHAINS], errors[CHAINS];
  UNROLLED for (int c = 0; c < CHAINS; ++c) {
    products[c] = 1;
    errors[c] = 0;
    UNROLLED for (int line = 0; line < LINES; ++line) sums[c][line] = 0;
  }

  const i64 step = (i64)(get_num_groups(0) / (panels * batches)) * TILE;
  const i64 start = (i64)(group / (panels * batches)) * TILE;
  const int turns = (int)((rows - start + step - 1) / step);
  for (int done = 0; done < turns; ++done) {
    const i64 first = start + (backwards ? turns - 1 - done : done) * step;
    const int height = (int)min((i64)TILE, rows - first);
    const i64 row = first + min(me, height - 1);
    const real response = RESPONSE(row), weight = WEIGHT(row), offset = OFFSET(row);
#if HELD
    real held[HELD][SPAN];
    UNROLLED for (int part = 0; part < HELD; ++part) {
      const int r = min(me % LANE_ITEMS + part * LANE_ITEMS, height - 1);
      UNROLLED for (int q = 0; q < SPAN; ++q) held[part][q] = COLUMN(q * LANES + lane)[first + r];
    }
#endif
#if POINTS_BY_VALUE || POINTS_ARE_LOCAL || HELD
    // These have too little arithmetic to hide the next tile's latency by themselves.
    const i64 next = first + (backwards ? -step : step) + me % SECTORS * SECTOR;
    if (next >= 0 && next < rows) {
      for (int j = me / SECTORS; j < columns; j += GROUP / SECTORS)
        PREFETCH(COLUMN(j) + next, SECTOR);
    }
#endif
#if HELD
    UNROLLED for (int part = 0; part < HELD; ++part) {
      real share = 0;
      UNROLLED for (int q = 0; q < SPAN; ++q) {
        share = MAD(held[part][q], POINT(1 + q * LANES + lane, 0), share);
      }
      shared[1 + part][me] = share;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    if (me < height) {
      real eta[CHAINS];
      UNROLLED for (int c = 0; c < CHAINS; ++c) eta[c] = POINT(0, c);
#if CHAIN_ROWS
      UNROLLED for (int c = 0; c < CHAINS; ++c) eta[c] += CHAIN_OFFSET(row, c);
#endif
#if HELD
      UNROLLED for (int other = 0; other < LANES; ++other) {
        eta[0] += shared[1 + me / LANE_ITEMS][other * LANE_ITEMS + me % LANE_ITEMS];
      }
#else
      FOR_EACH_COLUMN(j) {
        const real value = COLUMN(j)[row];
        UNROLLED for (int c = 0; c < CHAINS; ++c) eta[c] = MAD(value, POINT(1 + j, c), eta[c]);
      }
#endif
#if REMAINDER
      Series series;
      find_series(&series, &family, response, weight);
      UNROLLED for (int c = 0; c < CHAINS; ++c) {
        Remainder remainder;
        find_near_remainder(&remainder, &series, eta[c]);
        mend_if_far(&remainder, &series, &family, eta[c]);
#if CHAIN_ROWS
        take_second_order(&remainder, &series, &family, eta[c]);
        if (panel == 0) RESIDUAL(row, c) = remainder.slope;
#endif
        sums[c][SPAN] += remainder.slope;
        KAHAN_ADD(real, sums[c][SPAN + 1], errors[c], remainder.value)
        sums[c][SPAN + 2] += remainder.size;
        shared[c][me] = remainder.slope;
      }
#else
      UNROLLED for (int c = 0; c < CHAINS; ++c) {
        if (SHARED) family.theta = THETA(c);
        Terms terms;
        find_terms(&terms, &family, eta[c] + offset, response);
        if (WEIGHTED) weigh_terms(&terms, &family, weight);
        if (SHARED) sums[c][LINES - 1] += terms.theta_score;
        sums[c][SPAN + 1] += terms.linear;
        if (!WEIGHTED) products[c] *= 1 + terms.tail;
        sums[c][SPAN] += terms.score;
        shared[c][me] = terms.score;
#if CHAIN_ROWS
        if (panel == 0) RESIDUAL(row, c) = terms.score;
#endif
      }
#endif
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    UNROLLED for (int part = 0; part < PARTS; ++part) {
      const int r = me % LANE_ITEMS + part * LANE_ITEMS;
      if (r < height) {
        UNROLLED for (int q = 0; q < SPAN; ++q) {
#if HELD
          const real value = held[part][q];
#else
          const real value = COLUMN(panel * PANEL + q * LANES + lane)[first + r];
#endif
          UNROLLED for (int c = 0; c < CHAINS; ++c) {
            sums[c][q] = MAD(value, shared[c][r], sums[c][q]);
          }
        }
      }
    }
#if !REMAINDER
    UNROLLED for (int c = 0; c < CHAINS; ++c) {
      if (products[c] > LARGEST_PRODUCT || done == turns - 1) {
        sums[c][SPAN + 1] -= log(products[c]);
        products[c] = 1;
      }
    }
#endif
    barrier(CLK_LOCAL_MEM_FENCE);
  }

  UNROLLED for (int c = 0; c < CHAINS; ++c) {
    if (REMAINDER) sums[c][SPAN + 1] += errors[c];
    UNROLLED for (int line = 0; line < LINES; ++line) shared[line][me + lane] = sums[c][line];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int out = me; out < LINES * LANES; out += GROUP) {
      const int line = out / LANES, from = out % LANES * (LANE_ITEMS + 1);
      real even = 0, odd = 0;
      UNROLLED for (int k = 0; k < LANE_ITEMS; k += 2) {
        even += shared[line][from + k];
        odd += shared[line][from + k + 1];
      }
      partials[((i64)group * CHAINS + c) * (LINES * LANES) + out] = even + odd;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}
