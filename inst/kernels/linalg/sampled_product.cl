// A sparse matrix times a symmetric one, at the sparse one's own entries. A work-item takes one
// entry. Only the lower triangle of the symmetric matrix is read.

__kernel void GROUP_SIZE(GROUP)
    sampled_product(int first_row, int end_row, __global const int* restrict starts,
                    __global const int* restrict indices, __global const double* restrict values,
                    __global const double* restrict lower, i64 order,
                    __global double* restrict result) {
  const i64 entry = starts[first_row] + (i64)get_group_id(0) * GROUP + get_local_id(0);
  if (entry >= starts[end_row]) return;
  while (end_row - first_row > 1) {
    const int middle = first_row + (end_row - first_row) / 2;
    if (starts[middle] <= entry) {
      first_row = middle;
    } else {
      end_row = middle;
    }
  }
  const int own = indices[entry], end = starts[end_row];
  double sum = 0;
  _Pragma("unroll 4") for (int k = starts[first_row]; k < end; ++k) {
    const int other = indices[k];
    sum = fma(values[k], lower[min(own, other) * order + max(own, other)], sum);
  }
  result[entry] = sum;
}
