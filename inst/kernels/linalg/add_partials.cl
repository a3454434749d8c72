// Adds `count` vectors of `width` numbers in a fixed order. `lanes` work-items share each sum.
// The sums go to a matrix of `rows` rows, or with a sign are added to it or subtracted from it.

__kernel void GROUP_SIZE(GROUP)
    add_partials(__global const real* restrict partials, i64 count, i64 width, int lanes,
                 __global real* restrict sums, i64 offset, i64 rows, i64 stride, int sign) {
  __local real shares[GROUP];
  const int me = get_local_id(0);
  const int columns = GROUP / lanes;
  const i64 column = (i64)get_group_id(0) * columns + me % columns;
  real sum = 0;
  if (column < width) {
    _Pragma("unroll 8") for (i64 k = me / columns; k < count; k += lanes) {
      sum += partials[k * width + column];
    }
  }
  shares[me] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int apart = GROUP / 2; apart >= columns; apart /= 2) {
    if (me < apart) shares[me] += shares[me + apart];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (me < columns && column < width) {
    sums += offset + (rows == stride ? column : column / rows * stride + column % rows);
    *sums = sign != 0 ? *sums + sign * shares[me] : shares[me];
  }
}
