// One window of one GramPiece of src/linalg/compressed.h. The group adds the rows that the piece
// meets one after another: a row names no column twice, so its entries can go side by side.

// Rows whose entries are fetched together.
#define BATCH 8

__kernel void GROUP_SIZE(GROUP)
    sparse_gram(__global const int* restrict pieces, int first_piece, int windows, int columns,
                __global const int* restrict rows_of_column,
                __global const double* restrict column_values, __global const int* restrict starts,
                __global const int* restrict indices, __global const double* restrict values,
                __global const double* restrict weights, __global const double* restrict scales,
                __global double* restrict result) {
  __local double sums[WINDOW];
  __local double factors[GROUP];
  __local int firsts[GROUP];
  __local int lengths[GROUP];
  const int me = get_local_id(0);
  pieces += 4 * (first_piece + get_group_id(0) / windows);
  const int column = pieces[0];
  const int low = get_group_id(0) % windows * WINDOW;
  const int width = min(column + 1 - low, WINDOW);
  const int count = width > 0 ? pieces[2] : 0;
  for (int j = me; j < width; j += GROUP) sums[j] = 0;

  for (int done = 0; done < count; done += GROUP) {
    const bool has_row = done + me < count;
    const int entry = pieces[1] + (has_row ? done + me : 0);
    const int row = rows_of_column[entry];
    factors[me] = column_values[entry] * scales[column] * weights[row];
    firsts[me] = starts[row];
    lengths[me] = has_row ? starts[row + 1] - starts[row] : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int batch = 0; batch < GROUP; batch += BATCH) {
      int place[BATCH];
      double value[BATCH];
      UNROLLED for (int i = 0; i < BATCH; ++i) {
        const bool has_entry = me < lengths[batch + i];
        place[i] = has_entry ? indices[firsts[batch + i] + me] - low : WINDOW;
        value[i] = has_entry ? values[firsts[batch + i] + me] : 0;
      }
      UNROLLED for (int i = 0; i < BATCH; ++i) {
        for (int k = me + GROUP; place[i] < width; k += GROUP) {
          if (place[i] >= 0) sums[place[i]] = fma(factors[batch + i], value[i], sums[place[i]]);
          if (k >= lengths[batch + i]) break;
          place[i] = indices[firsts[batch + i] + k] - low;
          value[i] = values[firsts[batch + i] + k];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
      }
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int j = me; j < min(columns - low, WINDOW); j += GROUP) {
    result[(i64)pieces[3] * columns + low + j] = j < width ? sums[j] : 0;
  }
}
