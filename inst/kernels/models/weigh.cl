// For designs too wide for newton.cl: writes the weighted rows (see families.cl) densely, for a
// matrix product to finish the pass. A work-item does one row.

// Column j of the design, whose intercept is not stored.
#define DESIGN(row, j) ((j) < intercept ? K(1) : x[x_offset + ((j)-intercept) * stride + (row)])

__kernel void GROUP_SIZE(GROUP) weigh(DATA_PARAMETERS, __global const real* restrict point,
                                      int from_response, __global real* restrict weighted,
                                      __global real* restrict log_likelihoods, i64 first_result) {
  DECLARE_FAMILY
  const i64 row = (i64)get_group_id(0) * GROUP + get_local_id(0);
  if (row >= rows) return;
  const int coefficients = columns + intercept;
  real eta = OFFSET(row);
  _Pragma("unroll 8") for (int j = 0; j < coefficients; ++j) {
    eta = MAD(MAD(DESIGN(row, j), point[3 * j], point[3 * j + 1]), point[3 * j + 2], eta);
  }
  NewtonRow terms;
  newton_row(&terms, &family, eta, RESPONSE(row), WEIGHT(row), from_response);
  _Pragma("unroll 8") for (int j = 0; j < coefficients; ++j) {
    weighted[j * rows + row] = MAD(DESIGN(row, j), point[3 * j], point[3 * j + 1]) * terms.root;
  }
  weighted[coefficients * rows + row] = terms.extra;
  log_likelihoods[first_result + row] = terms.log_likelihood;
}
