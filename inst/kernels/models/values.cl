// The log-likelihood of many points, without gradients: a matrix product whose elements are used
// at once. A group has LANES lanes of work-items side by side, and each item takes SPAN points at
// DEPTH rows at a time. Neighbours read the same numbers, so the cache does the work of local
// memory.
//
// `points` has a line of `width` numbers for the intercept, for each column and for theta. Groups
// that read the same rows are neighbours, and each writes its points' sums. With REMAINDER, those
// are the values and the sizes of remainders.cl, in pairs, and the response is the state.

#define LAYERS (GROUP / LANES)
#define PANEL (LANES * SPAN)
// A product of so many turns' numbers up to 2 stands in for a sum of logarithms.
#define TURNS_OF_PRODUCT (512 / DEPTH)

__kernel void GROUP_SIZE(GROUP) values(DATA_PARAMETERS, __global const real* restrict points,
                                       int width, __global real* restrict partials) {
  __local real shared[LAYERS][LANES];
  DECLARE_FAMILY
  const int lane = get_local_id(0) % LANES, layer = get_local_id(0) / LANES;
  const int panels = width / PANEL, share = get_group_id(0) / panels;
  const int first_point = get_group_id(0) % panels * PANEL + lane;
  points += first_point;

  real sums[SPAN][1 + REMAINDER], products[SPAN];
  // A turn's values start from what the sum has lost so far.
  real recent[SPAN];
  UNROLLED for (int p = 0; p < SPAN; ++p) {
    sums[p][0] = sums[p][REMAINDER] = recent[p] = 0;
    products[p] = 1;
  }
  const i64 step = (i64)(get_num_groups(0) / panels) * LAYERS * DEPTH;
  int turn = 0;
  for (i64 first = ((i64)share * LAYERS + layer) * DEPTH; first < rows; first += step) {
    // Rows past the end repeat the last one, and are not counted.
    const int last = (int)min((i64)DEPTH, rows - first) - 1;
    real eta[DEPTH][SPAN];
    UNROLLED for (int r = 0; r < DEPTH; ++r) {
      const real offset = OFFSET(first + min(r, last));
      UNROLLED for (int p = 0; p < SPAN; ++p) eta[r][p] = points[p * LANES] + offset;
    }
    __global const real* column = x + x_offset + first;
    __global const real* line = points + width;
    _Pragma("unroll 2") for (int j = 0; j < columns; ++j, column += stride, line += width) {
      UNROLLED for (int r = 0; r < DEPTH; ++r) {
        const real value = column[min(r, last)];
        UNROLLED for (int p = 0; p < SPAN; ++p) eta[r][p] = MAD(value, line[p * LANES], eta[r][p]);
      }
    }
    UNROLLED for (int r = 0; r < DEPTH; ++r) {
      if (r <= last) {
        const real response = RESPONSE(first + r), weight = WEIGHT(first + r);
#if REMAINDER
        Series series;
        find_series(&series, &family, response, weight);
        UNROLLED for (int p = 0; p < SPAN; ++p) {
          Remainder remainder;
          find_near_remainder(&remainder, &series, eta[r][p]);
          mend_if_far(&remainder, &series, &family, eta[r][p]);
          recent[p] += remainder.value;
          sums[p][1] += remainder.size;
        }
#else
        UNROLLED for (int p = 0; p < SPAN; ++p) {
          family.theta = line[p * LANES];
          Terms terms;
          find_terms(&terms, &family, eta[r][p], response);
          if (WEIGHTED) weigh_terms(&terms, &family, weight);
          sums[p][0] += terms.linear;
          if (!WEIGHTED) products[p] = MAD(products[p], terms.tail, products[p]);
        }
#endif
      }
    }
    if (REMAINDER) {
      UNROLLED for (int p = 0; p < SPAN; ++p) {
        real lost = 0;
        KAHAN_ADD(real, sums[p][0], lost, recent[p])
        recent[p] = lost;
      }
    } else if (++turn % TURNS_OF_PRODUCT == 0 || first + step >= rows) {
      UNROLLED for (int p = 0; p < SPAN; ++p) {
        sums[p][0] -= log(products[p]);
        products[p] = 1;
      }
    }
  }

  UNROLLED for (int k = 0; k < SPAN * (1 + REMAINDER); ++k) {
    const int p = k % SPAN, part = k / SPAN;
    shared[layer][lane] = sums[p][part];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (layer == 0) {
      real sum = 0;
      for (int other = 0; other < LAYERS; ++other) sum += shared[other][lane];
      partials[((i64)share * width + first_point + p * LANES) * (1 + REMAINDER) + part] = sum;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}
