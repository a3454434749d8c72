// A sparse matrix as in src/linalg/compressed.h, and the tile of one work-group.

#define SPARSE_PARAMETERS                                                                  \
  __global const int *restrict tiles, int first_tile, __global const int *restrict starts, \
      __global const int *restrict indices, __global const real *restrict values

typedef struct {
  int number, first_row, rows, first_entry, entries, has_long_row;
} Tile;

HELPER void find_tile(Tile* tile, __global const int* restrict tiles, int first_tile) {
  tile->number = first_tile + get_group_id(0);
  tiles += 3 * tile->number;
  tile->first_row = tiles[0];
  tile->rows = tiles[3] - tile->first_row;
  tile->first_entry = tiles[1];
  tile->entries = tiles[4] - tile->first_entry;
  tile->has_long_row = tiles[2];
}

// Rows and entries count from the tile's first. Row `tile.rows` is the one that goes on.
HELPER int row_start(const Tile* tile, __global const int* restrict starts, int row) {
  return max(starts[tile->first_row + row] - tile->first_entry, 0);
}

HELPER int row_end(const Tile* tile, __global const int* restrict starts, int row) {
  return row < tile->rows ? starts[tile->first_row + row + 1] - tile->first_entry : tile->entries;
}
