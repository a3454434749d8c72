// One group adds the partial sums of the kernel before it: those of d' A d, which give the step's
// length, or the residual's two, which give the share of the direction that stays.

__kernel void GROUP_SIZE(GROUP) conjugate_scalars(__global const real* restrict partials, int count,
                                                  int is_residual, __global real* restrict state) {
  __local real shares[2][GROUP];
  const int me = get_local_id(0);
  real first = 0;
  real second = 0;
  _Pragma("unroll 16") for (int k = me; k < count; k += GROUP) first += partials[k];
  for (int k = me; k < (is_residual ? count : 0); k += GROUP) second += partials[count + k];
  first = group_sum(shares[0], first);
  second = group_sum(shares[1], second);
  if (me > 0) return;

  if (!is_residual) {
    const bool goes_on = state[IS_INDEFINITE] == 0 && state[SQUARES] > state[TARGET];
    const real length = state[WEIGHTED_SQUARES] / first;
    const bool is_sound = length > 0 && isfinite(length);
    if (goes_on && !is_sound) state[IS_INDEFINITE] = 1;
    state[LENGTH] = goes_on && is_sound ? length : 0;
  } else if (state[LENGTH] != 0) {
    state[MOMENTUM] = first / state[WEIGHTED_SQUARES];
    state[WEIGHTED_SQUARES] = first;
    state[SQUARES] = second;
    state[STEPS] += 1;
  }
}
