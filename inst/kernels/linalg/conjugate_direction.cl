// Moves the solution along the direction, and makes the next direction.

__kernel void GROUP_SIZE(GROUP)
    conjugate_direction(__global const real* restrict state, i64 order,
                        __global real* restrict solution, __global real* restrict direction,
                        __global const real* restrict residual,
                        __global const real* restrict inverse_diagonal) {
  const i64 i = (i64)get_group_id(0) * GROUP + get_local_id(0);
  if (i >= order) return;
  const real old = direction[i];
  const real moved = fma(state[LENGTH], old, solution[i]);
  const real next = fma(state[MOMENTUM], old, residual[i] * inverse_diagonal[i]);
  if (state[LENGTH] == 0) return;
  solution[i] = moved;
  direction[i] = next;
}
