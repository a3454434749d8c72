// One Newton pass over a narrow design, reading it once. A group puts ROWS weighted rows into local
// memory at a time. Their columns form SETS interleaved sets of WORK, and a work-item keeps the
// products of one pair of sets in registers. Where there are fewer pairs than items, the rows are
// split among SPLITS items.
//
// `given` holds a scale, a shift and a coefficient for each of WIDTH columns. Each split of each
// group writes WORK * WORK * PAIRS products and then a log-likelihood.

#define WIDTH (SETS * WORK)
#define PAIRS (SETS * (SETS + 1) / 2)
#define LANES (GROUP / ROWS)
#define LOADS ((WIDTH + LANES - 1) / LANES)
#define PRODUCTS (WORK * WORK * PAIRS)

#define LOAD_ROW(row)                                                                     \
  __global const real* from = x + x_offset + (lane - intercept) * stride + (row);         \
  UNROLLED for (int q = 0; q < LOADS; ++q, from += LANES * stride) {                      \
    const int j = lane + q * LANES;                                                       \
    values[q] = (row) >= rows || j >= coefficients ? K(0) : j < intercept ? K(1) : *from; \
  }                                                                                       \
  if (lane == 0 && (row) < rows) {                                                        \
    response = RESPONSE(row);                                                             \
    weight = WEIGHT(row);                                                                 \
    offset = OFFSET(row);                                                                 \
  }

__kernel void CONCURRENT_GROUPS(GROUP, AT_ONCE)
    newton(DATA_PARAMETERS, __global const real* restrict given, int from_response,
           __global real* restrict partials) {
  // An odd row length spreads a column over the banks.
  __local real tile[ROWS][WIDTH | 1];
  __local real shares[GROUP];
  __local real roots[ROWS];
  __local real point[3 * WIDTH];
  DECLARE_FAMILY
  const int me = get_local_id(0);
  const int my_row = me % ROWS, lane = me / ROWS;
  const int pair = me % PAIRS, split = me / PAIRS;
  const int coefficients = columns + intercept;
  int set_a = 0, set_b = pair;
  while (set_b > set_a) set_b -= ++set_a;
  for (int k = me; k < 3 * WIDTH; k += GROUP) point[k] = given[k];
  barrier(CLK_LOCAL_MEM_FENCE);

  real sums[WORK][WORK];
  UNROLLED for (int a = 0; a < WORK; ++a) {
    UNROLLED for (int b = 0; b < WORK; ++b) sums[a][b] = 0;
  }
  real log_likelihood = 0;

  real values[LOADS];
  real response = 0, weight = 0, offset = 0;
  const i64 step = (i64)get_num_groups(0) * ROWS;
  i64 first = (i64)get_group_id(0) * ROWS;
  LOAD_ROW(first + my_row)
  for (; first < rows; first += step) {
    real share = 0;
    UNROLLED for (int q = 0; q < LOADS; ++q) {
      const int j = min(lane + q * LANES, WIDTH - 1);
      values[q] = MAD(values[q], point[3 * j], point[3 * j + 1]);
      share = MAD(values[q], point[3 * j + 2], share);
    }
    shares[me] = share;
    barrier(CLK_LOCAL_MEM_FENCE);

    if (lane == 0) {
      real eta = offset;
      UNROLLED for (int other = 0; other < LANES; ++other) eta += shares[other * ROWS + my_row];
      NewtonRow row;
      newton_row(&row, &family, eta, response, weight, from_response);
      const bool exists = first + my_row < rows;
      log_likelihood += exists ? row.log_likelihood : 0;
      roots[my_row] = exists ? row.root : 0;
      tile[my_row][coefficients] = exists ? row.extra : 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    const real root = roots[my_row];
    UNROLLED for (int q = 0; q < LOADS; ++q) {
      const int j = lane + q * LANES;
      if (j < WIDTH && j != coefficients) tile[my_row][j] = values[q] * root;
    }
    LOAD_ROW(first + step + my_row)
    barrier(CLK_LOCAL_MEM_FENCE);

    if (split < SPLITS) {
      for (int r = split; r < ROWS; r += SPLITS) {
        real right[WORK];
        UNROLLED for (int b = 0; b < WORK; ++b) right[b] = tile[r][set_b + b * SETS];
        UNROLLED for (int a = 0; a < WORK; ++a) {
          const real left = tile[r][set_a + a * SETS];
          UNROLLED for (int b = 0; b < WORK; ++b) sums[a][b] = MAD(left, right[b], sums[a][b]);
        }
      }
    }
  }

  shares[me] = log_likelihood;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (split < SPLITS) {
    __global real* out = partials + ((i64)get_group_id(0) * SPLITS + split) * (PRODUCTS + 1);
    UNROLLED for (int a = 0; a < WORK; ++a) {
      UNROLLED for (int b = 0; b < WORK; ++b) out[(a * WORK + b) * PAIRS + pair] = sums[a][b];
    }
    if (pair == 0) {
      real sum = 0;
      for (int r = split; r < ROWS; r += SPLITS) sum += shares[r];
      out[PRODUCTS] = sum;
    }
  }
}
