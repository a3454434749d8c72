// Stores the transpose of an expression. A group passes a tile of GROUP * BATCH elements through
// local memory. Its extents are 2^row_bits and 2^column_bits, so that it can follow a thin matrix.

// A spare element after each column, or after each 16, keeps a row in different banks.
#define SLOT(element) ((element) + ((element) >> max(row_bits, 4)))

__kernel void GROUP_SIZE(GROUP)
    transpose(__global value_t* result, i64 rows, i64 columns, int row_bits, int column_bits,
              unsigned tiles_down, unsigned first_tile PARAMETERS) {
  __local value_t tile[GROUP * BATCH + GROUP * BATCH / 16];
  const int me = get_local_id(0);
  const unsigned number = first_tile + get_group_id(0);
  const i64 top = (i64)(number % tiles_down) << row_bits;
  const i64 left = (i64)(number / tiles_down) << column_bits;
  const int height = (int)min((i64)1 << row_bits, rows - top);
  const int width = (int)min((i64)1 << column_bits, columns - left);

  Inputs inputs[BATCH];
  UNROLLED for (int k = 0; k < BATCH; ++k) {
    const int row = min((k * GROUP + me) & ((1 << row_bits) - 1), height - 1);
    const int column = min((k * GROUP + me) >> row_bits, width - 1);
    fetch(&inputs[k], (left + column) * rows + top + row ARGUMENTS);
  }
  UNROLLED for (int k = 0; k < BATCH; ++k) tile[SLOT(k * GROUP + me)] =
      compute(&inputs[k] ARGUMENTS);
  barrier(CLK_LOCAL_MEM_FENCE);

  UNROLLED for (int k = 0; k < BATCH; ++k) {
    const int column = (k * GROUP + me) & ((1 << column_bits) - 1);
    const int row = (k * GROUP + me) >> column_bits;
    if (row < height && column < width) {
      result[(top + row) * columns + left + column] = tile[SLOT((column << row_bits) + row)];
    }
  }
}
