// A sparse matrix times several columns. A team of LANES work-items goes through entries together,
// each with DEPTH columns. Teams take turns at short rows. In a tile with a long one each takes an
// equal share of the entries, and leaves what it has of an unfinished row to the team that ends it.

#define TEAMS (GROUP / LANES)
#define SHARE (TILE / TEAMS)

// A work-item's columns of a dense matrix.
typedef struct {
  i64 first, row_step, column_step;
  int count;
} Columns;

HELPER void find_columns(Columns* mine, i64 offset, i64 row_step, i64 column_step, int first,
                         int count) {
  mine->first = offset + first * column_step;
  mine->row_step = row_step;
  mine->column_step = LANES * column_step;
  mine->count = (count - first + LANES - 1) / LANES;
}

HELPER void add_entries(real* sums, LOCAL const int* index, LOCAL const real* value, int from,
                        int to, __global const real* restrict b, const Columns* mine) {
  UNROLLED for (int d = 0; d < DEPTH; ++d) sums[d] = 0;
  _Pragma("unroll 4") for (int k = from; k < to; ++k) {
    const i64 at = mine->first + index[k] * mine->row_step;
    UNROLLED for (int d = 0; d < DEPTH; ++d) {
      if (d < mine->count) sums[d] = fma(value[k], b[at + d * mine->column_step], sums[d]);
    }
  }
}

HELPER void write_row(const real* sums, __global real* restrict c, const Columns* mine, int row) {
  UNROLLED for (int d = 0; d < DEPTH; ++d) {
    if (d < mine->count) c[mine->first + row * mine->row_step + d * mine->column_step] = sums[d];
  }
}

// The rows that end within the first so many teams' shares. The last team ends them all.
HELPER int rows_ended(const Tile* tile, __global const int* restrict starts, int teams) {
  if (teams == 0) return 0;
  if (teams == TEAMS) return tile->rows + 1;
  int low = 0;
  for (int high = tile->rows; low < high;) {
    const int middle = (low + high) / 2;
    if (row_end(tile, starts, middle) <= teams * SHARE) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

__kernel void GROUP_SIZE(GROUP)
    sparse_matrix(SPARSE_PARAMETERS, __global const real* restrict b, i64 b_offset, i64 b_row_step,
                  i64 b_column_step, __global real* restrict c, i64 c_offset, i64 c_row_step,
                  i64 c_column_step, int columns, __global real* restrict carries) {
  __local int index[TILE];
  __local real value[TILE];
  __local real unfinished[DEPTH][GROUP];
  const int me = get_local_id(0);
  const int team = me / LANES;
  Tile tile;
  find_tile(&tile, tiles, first_tile);
  UNROLLED for (int k = me; k < TILE; k += GROUP) {
    index[k] = k < tile.entries ? READ_ONCE(indices + tile.first_entry + k) : 0;
    value[k] = k < tile.entries ? READ_ONCE(values + tile.first_entry + k) : 0;
  }
  const bool shares = tile.has_long_row;
  const int first_row = shares ? rows_ended(&tile, starts, team) : team;
  const int end_row = shares ? rows_ended(&tile, starts, team + 1) : tile.rows;
  const int low = shares ? team * SHARE : 0;
  const int high = min(low + SHARE, tile.entries);

  for (int first = 0; first < columns; first += LANES * DEPTH) {
    const int column = first + me % LANES;
    Columns in_b, in_c, in_carries;
    find_columns(&in_b, b_offset, b_row_step, b_column_step, column, columns);
    find_columns(&in_c, c_offset, c_row_step, c_column_step, column, columns);
    find_columns(&in_carries, 0, columns, 1, column, columns);
    real sums[DEPTH];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (shares && team + 1 < TEAMS) {
      const int from = max(row_start(&tile, starts, end_row), low);
      add_entries(sums, index, value, from, high, b, &in_b);
      UNROLLED for (int d = 0; d < DEPTH; ++d) unfinished[d][me] = sums[d];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int row = first_row; row < end_row; row += shares ? 1 : TEAMS) {
      const int from = row_start(&tile, starts, row);
      add_entries(sums, index, value, max(from, low), row_end(&tile, starts, row), b, &in_b);
      for (int other = from / SHARE; other < (shares ? team : 0); ++other) {
        UNROLLED for (int d = 0; d < DEPTH; ++d) {
          sums[d] += unfinished[d][other * LANES + me % LANES];
        }
      }
      if (row < tile.rows) {
        write_row(sums, c, &in_c, tile.first_row + row);
      } else {
        write_row(sums, carries, &in_carries, tile.number);
      }
    }
  }
}
