// The log-likelihood of many points, without gradients: a matrix product whose elements are used
// at once. A group has LANES lanes of work-items side by side, and each item takes SPAN points at
// DEPTH rows at a time. Neighbours read the same numbers, so the cache does the work of local
// memory.
//
// `points` has a line of `width` numbers for the intercept, for each column and for theta. Groups
// that read the same rows are neighbours, and each writes its points' sums.

#define LAYERS (GROUP / LANES)
#define PANEL (LANES * SPAN)
// A product of so many turns' numbers up to 2 stands in for a sum of logarithms.
#define TURNS_OF_PRODUCT (512 / DEPTH)

__kernel void GROUP_SIZE(GROUP) score(DATA_PARAMETERS, __global const double* restrict points,
                                      int width, __global double* restrict partials) {
  __local double shared[LAYERS][LANES];
  DECLARE_FAMILY
  const int lane = get_local_id(0) % LANES, layer = get_local_id(0) / LANES;
  const int panels = width / PANEL, share = get_group_id(0) / panels;
  const int first_point = get_group_id(0) % panels * PANEL + lane;
  points += first_point;

  double sums[SPAN], products[SPAN];
  UNROLLED for (int p = 0; p < SPAN; ++p) {
    sums[p] = 0;
    products[p] = 1;
  }
  const i64 step = (i64)(get_num_groups(0) / panels) * LAYERS * DEPTH;
  int turn = 0;
  for (i64 first = ((i64)share * LAYERS + layer) * DEPTH; first < rows; first += step) {
    // Rows past the end repeat the last one, and are not counted.
    const int last = (int)min((i64)DEPTH, rows - first) - 1;
    double eta[DEPTH][SPAN];
    UNROLLED for (int r = 0; r < DEPTH; ++r) {
      const double offset = OFFSET(first + min(r, last));
      UNROLLED for (int p = 0; p < SPAN; ++p) eta[r][p] = points[p * LANES] + offset;
    }
    __global const double* column = x + x_offset + first;
    __global const double* line = points + width;
    _Pragma("unroll 2") for (int j = 0; j < columns; ++j, column += stride, line += width) {
      UNROLLED for (int r = 0; r < DEPTH; ++r) {
        const double value = column[min(r, last)];
        UNROLLED for (int p = 0; p < SPAN; ++p) eta[r][p] = fma(value, line[p * LANES], eta[r][p]);
      }
    }
    UNROLLED for (int r = 0; r < DEPTH; ++r) {
      if (r <= last) {
        const double response = RESPONSE(first + r), weight = WEIGHT(first + r);
        UNROLLED for (int p = 0; p < SPAN; ++p) {
          family.theta = line[p * LANES];
          Terms terms;
          find_terms(&terms, &family, eta[r][p], response);
#if WEIGHTED
          sums[p] += weight > 0 ? weight * log_likelihood_of(&terms, &family) : 0;
#else
          sums[p] += terms.linear;
          products[p] = fma(products[p], terms.tail, products[p]);
#endif
        }
      }
    }
    if (++turn % TURNS_OF_PRODUCT == 0 || first + step >= rows) {
      UNROLLED for (int p = 0; p < SPAN; ++p) {
        sums[p] -= log(products[p]);
        products[p] = 1;
      }
    }
  }

  UNROLLED for (int p = 0; p < SPAN; ++p) {
    shared[layer][lane] = sums[p];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (layer == 0) {
      double sum = 0;
      for (int other = 0; other < LAYERS; ++other) sum += shared[other][lane];
      partials[(i64)share * width + first_point + p * LANES] = sum;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}
