// One RowSum of src/linalg/row_pass.h, of values that are stored, with the bits of row_pass.cl. A
// group takes CHUNK of the `count` sums for one tile of rows.

__kernel void GROUP_SIZE(GROUP)
    row_sums(__global const double* values, __global const double* columns,
             __global const int* codes, int kind, int count, __global double* restrict partials,
             i64 offset, i64 width, i64 rows, i64 tile_length, i64 first_group) {
  __local double shares[CHUNK][GROUP];
  const int me = get_local_id(0);
  const int chunks = (count + CHUNK - 1) / CHUNK;
  const i64 group = first_group + get_group_id(0), tile = group / chunks;
  const int first = (int)(group % chunks) * CHUNK;
  const i64 end = min(rows, (tile + 1) * tile_length);
  double sums[CHUNK];
  UNROLLED for (int q = 0; q < CHUNK; ++q) sums[q] = 0;
  for (i64 row = tile * tile_length + me; row < end; row += GROUP) {
    const double value = values[row];
    if (kind == BY_COLUMN) {
      UNROLLED for (int q = 0; q < CHUNK; ++q) {
        sums[q] = MAD(columns[min(first + q, count - 1) * rows + row], value, sums[q]);
      }
    } else {
      const int code = kind == BY_GROUP ? codes[row] : 0;
      UNROLLED for (int q = 0; q < CHUNK; ++q) sums[q] += code == first + q ? value : 0;
    }
  }
  UNROLLED for (int q = 0; q < CHUNK; ++q) shares[q][me] = sums[q];
  WRITE_SHARES(shares, me, count - first, partials + tile * width + offset + first)
}
