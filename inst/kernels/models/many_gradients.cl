// The log-likelihood and gradient of many points, bound by arithmetic. A work-item keeps the
// COLUMNS coefficients and sums of its POINTS in registers. LANES items side by side have different
// points, and read the same row of a TILE in local memory. More points are further batches, each
// with groups of its own.
//
// `points` has a line for the intercepts, for each column and for the thetas. For each point a
// group writes LINES sums: the intercept's, the columns', the log-likelihood and any derivative by
// theta. With REMAINDER, these are the sums of remainders.cl, and the last line has the sizes.

#define LAYERS (GROUP / LANES)
#define BATCH (LANES * POINTS)
#define LINES (COLUMNS + 2 + SHARED + REMAINDER)
#define EACH(i, count) UNROLLED for (int i = 0; i < (count); ++i)
// A product of so many tiles' numbers up to 2 stands in for a sum of logarithms.
#define TILES_OF_PRODUCT (512 * LAYERS / TILE)

// After its columns, a ROW of the tile has its response, weight and offset, or else its series.
// add_row() gives a row's score. The `carry` is that product, or the error of the remainders' sum.
#if REMAINDER
HELPER void keep_row(LOCAL real* to, const Family* family, real state, real weight, real offset) {
  Series series;
  find_series(&series, family, state, weight);
  EACH(k, SERIES_TERMS) to[k] = series.terms[k];
  to[SERIES_TERMS] = series.variance;
  to[SERIES_TERMS + 1] = state;
  to[SERIES_TERMS + 2] = weight;
}

HELPER real add_row(LOCAL const real* row, const Family* family, real move, real* sums,
                    real* carry) {
  Series series;
  Remainder remainder;
  EACH(k, SERIES_TERMS) series.terms[k] = row[k];
  series.variance = row[SERIES_TERMS];
  find_near_remainder(&remainder, &series, move);
  if (fabs(move) > K(NEAR_MOVE)) {
    series.state = row[SERIES_TERMS + 1];
    series.weight = row[SERIES_TERMS + 2];
    mend_if_far(&remainder, &series, family, move);
  }
  KAHAN_ADD(real, sums[0], *carry, remainder.value)
  sums[1] += remainder.size;
  return remainder.slope;
}
#else
HELPER void keep_row(LOCAL real* to, const Family* family, real response, real weight,
                     real offset) {
  to[0] = response;
  to[1] = offset;
  to[2] = weight;
}

HELPER real add_row(LOCAL const real* row, const Family* family, real eta, real* sums,
                    real* carry) {
  Terms terms;
  find_terms(&terms, family, eta + row[1], row[0]);
  if (WEIGHTED) weigh_terms(&terms, family, row[2]);
  sums[0] += terms.linear;
  if (SHARED) sums[SHARED] += terms.theta_score;
  if (!WEIGHTED) *carry = MAD(*carry, terms.tail, *carry);
  return terms.score;
}
#endif

__kernel void CONCURRENT_GROUPS(GROUP, RESIDENT)
    many_gradients(DATA_PARAMETERS, __global const real* restrict points, int batches,
                   __global real* restrict partials) {
  __local real tile[TILE * ROW > GROUP ? TILE * ROW : GROUP] ALIGNED(16);
  DECLARE_FAMILY
  const int me = get_local_id(0), lane = me % LANES, layer = me / LANES;
  const int batch = get_group_id(0) % batches, share = get_group_id(0) / batches;
  const int last_column = max(columns - 1, 0);
  points += (i64)batch * (COLUMNS + 2) * BATCH + lane;

  real coefficients[POINTS][2 + COLUMNS], sums[POINTS][LINES], carries[POINTS];
  EACH(p, POINTS) {
    EACH(j, COLUMNS + 1 + SHARED) coefficients[p][j] = points[j * BATCH + p * LANES];
    EACH(line, LINES) sums[p][line] = 0;
    carries[p] = REMAINDER ? 0 : 1;
  }

  const i64 step = (i64)(get_num_groups(0) / batches) * TILE;
  int turn = 0;
  for (i64 first = (i64)share * TILE; first < rows; first += step) {
    // Rows and columns past the end repeat the last one. Such a column's coefficient is 0.
    const int height = (int)min((i64)TILE, rows - first);
    _Pragma("unroll 12") for (int part = 0; part < (TILE * COLUMNS + GROUP - 1) / GROUP; ++part) {
      const int r = (me + part * GROUP) % TILE, j = (me + part * GROUP) / TILE;
      __global const real* from =
          x + x_offset + min(j, last_column) * stride + first + min(r, height - 1);
      if (TILE * COLUMNS % GROUP == 0 || j < COLUMNS) tile[r * ROW + j] = *from;
    }
    for (int r = me; r < height; r += GROUP) {
      keep_row(tile + r * ROW + COLUMNS, &family, RESPONSE(first + r), WEIGHT(first + r),
               OFFSET(first + r));
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    _Pragma("unroll 1") for (int r = layer; r < height; r += LAYERS) {
      LOCAL const real* row = tile + r * ROW;
      real halves[POINTS][2], scores[POINTS];
      EACH(p, POINTS) {
        halves[p][0] = coefficients[p][0];
        halves[p][1] = 0;
      }
      EACH(j, COLUMNS)
        EACH(p, POINTS) halves[p][j % 2] = MAD(row[j], coefficients[p][1 + j], halves[p][j % 2]);
      EACH(p, POINTS) {
        if (SHARED) family.theta = coefficients[p][COLUMNS + 1];
        scores[p] = add_row(row + COLUMNS, &family, halves[p][0] + halves[p][1],
                            sums[p] + COLUMNS + 1, carries + p);
        sums[p][0] += scores[p];
      }
      // Reading the row again takes fewer registers than keeping it.
      FORGET_LOADS();
      EACH(j, COLUMNS)
        EACH(p, POINTS) sums[p][1 + j] = MAD(row[j], scores[p], sums[p][1 + j]);
    }
    if (!REMAINDER && (++turn % TILES_OF_PRODUCT == 0 || first + step >= rows)) {
      EACH(p, POINTS) {
        sums[p][COLUMNS + 1] -= log(carries[p]);
        carries[p] = 1;
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }

  partials += ((i64)get_group_id(0) * BATCH + lane) * LINES;
  EACH(p, POINTS) {
    if (REMAINDER) sums[p][COLUMNS + 1] += carries[p];
    EACH(line, LINES) {
      tile[me] = sums[p][line];
      barrier(CLK_LOCAL_MEM_FENCE);
      if (layer == 0) {
        real sum = 0;
        for (int other = 0; other < LAYERS; ++other) sum += tile[other * LANES + lane];
        partials[p * LANES * LINES + line] = sum;
      }
      barrier(CLK_LOCAL_MEM_FENCE);
    }
  }
}
