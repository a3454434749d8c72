// One quantity of families.cl for each predictor. The response is recycled.

__kernel void GROUP_SIZE(GROUP)
    quantity(FAMILY_PARAMETERS, int wanted, __global const real* eta, __global const real* y,
             i64 rows, __global const real* thetas, int has_thetas, i64 first, i64 end,
             __global real* result) {
  DECLARE_FAMILY
  const i64 index = first + (i64)get_group_id(0) * GROUP + get_local_id(0);
  if (index >= end) return;
  if (has_thetas) family.theta = thetas[index / rows];
  result[index] = row_quantity(&family, (enum Quantity)wanted, eta[index],
                               y[index < rows ? index : index % rows]);
}
