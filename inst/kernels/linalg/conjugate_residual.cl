// Moves the residual, and leaves each group's share of its two sums of squares.

__kernel void GROUP_SIZE(GROUP)
    conjugate_residual(__global const real* restrict state, i64 order,
                       __global real* restrict residual, __global const real* restrict image,
                       __global const real* restrict inverse_diagonal,
                       __global real* restrict partials) {
  __local real shares[2][GROUP];
  const real length = state[LENGTH];
  const i64 first = (i64)get_group_id(0) * GROUP * EACH + get_local_id(0);
  real moved[EACH];
  real weighted = 0;
  real squares = 0;
  UNROLLED for (int k = 0; k < EACH; ++k) {
    const i64 i = first + k * GROUP;
    moved[k] = i < order ? fma(-length, image[i], residual[i]) : 0;
    weighted += i < order ? moved[k] * inverse_diagonal[i] * moved[k] : 0;
    squares += moved[k] * moved[k];
  }
  UNROLLED for (int k = 0; k < EACH; ++k) {
    if (first + k * GROUP < order && length != 0) residual[first + k * GROUP] = moved[k];
  }
  weighted = group_sum(shares[0], weighted);
  squares = group_sum(shares[1], squares);
  if (get_local_id(0) == 0) {
    partials[get_group_id(0)] = weighted;
    partials[get_num_groups(0) + get_group_id(0)] = squares;
  }
}
