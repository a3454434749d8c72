// The LU factors of a panel of at most WIDTH columns, in place with partial pivoting, by one group.

__kernel void GROUP_SIZE(GROUP) lu(__global real* a, i64 offset, i64 stride, int rows, int columns,
                                   __global int* pivots, int first) {
  __local real sizes[GROUP];
  __local int places[GROUP];
  __local real pivot_row[WIDTH];
  const int me = get_local_id(0);
  a += offset;

  for (int j = 0; j < columns; ++j) {
    real size = -1;
    int place = j;
    for (int i = j + me; i < rows; i += GROUP) {
      const real candidate = fabs(a[j * stride + i]);
      place = candidate > size ? i : place;
      size = candidate > size ? candidate : size;
    }
    sizes[me] = size;
    places[me] = place;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int apart = GROUP / 2; apart > 0; apart /= 2) {
      const int other = me + apart;
      if (me < apart &&
          (sizes[other] > sizes[me] || (sizes[other] == sizes[me] && places[other] < places[me]))) {
        sizes[me] = sizes[other];
        places[me] = places[other];
      }
      barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    }

    place = places[0];
    if (me == 0) pivots[first + j] = first + place + 1;
    if (me < columns) {
      pivot_row[me] = a[me * stride + place];
      a[me * stride + place] = a[me * stride + j];
      a[me * stride + j] = pivot_row[me];
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);

    for (int i = j + 1 + me; i < rows && pivot_row[j] != 0; i += GROUP) {
      const real factor = a[j * stride + i] /= pivot_row[j];
      for (int k = j + 1; k < columns; ++k) a[k * stride + i] -= factor * pivot_row[k];
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  }
}
