#pragma once

#include <vector>

#include "array/matrix_view.h"

namespace gpubase {

// Matrix counts entries in 32 bits too.
using SparseIndex = std::int32_t;

// The most entries, and the most rows, of one tile. With its indices it takes 12 kB.
constexpr Size kTileEntries = 1024;
// A longer row is shared among work-items, and may go on in the next tile.
constexpr Size kLongestShortRow = 48;

// A work-group's share of a product. It ends where the next tile starts, and gives the rows that
// end in it. What it holds of a row that goes on is its carry.
struct SparseTile {
  SparseIndex first_row;
  SparseIndex first_entry;
  SparseIndex has_long_row;
};

// A row to which these tiles' carries belong.
struct SplitRow {
  SparseIndex row;
  SparseIndex first_tile;
  SparseIndex tiles;
};

// A sparse matrix on a device, row after row. Within a row the columns rise.
struct Compressed {
  DType type = DType::kDouble;
  Size rows = 0;
  Size columns = 0;
  Size entries = 0;
  // Each row's first entry, and then `entries`.
  SharedBuffer starts;
  SharedBuffer indices;
  SharedBuffer values;

  // One more than `tile_count`, to mark the end.
  SharedBuffer tiles;
  Size tile_count = 0;
  SharedBuffer split_rows;
  Size split_row_count = 0;
  // Whether neighbouring entries read distant parts of a dense factor.
  bool is_scattered = false;

  [[nodiscard]] Size bytes() const {
    return entries * size_of(type) + (entries + rows + 1) * Size{sizeof(SparseIndex)};
  }
};

// Some entries of one column of X, and so a share of that column of X' W X.
struct GramPiece {
  SparseIndex column;
  SparseIndex first_entry;
  SparseIndex entries;
  // The column of the result that it writes, from `columns` on a spare one.
  SparseIndex destination;
};

// The upper triangle of X' W X, with each column times its scale, in doubles. The result has a
// column for each piece.
struct WeightedGram {
  const Compressed& by_rows;
  const Compressed& by_columns;
  const Buffer& weights;
  const Buffer& scales;
  const std::vector<GramPiece>& pieces;
};

// Some consecutive rows of a Compressed, and their entries.
struct RowRange {
  Size first;
  Size end;
  Size first_entry;
  Size end_entry;
};

// The vectors of conjugate gradients with Jacobi's preconditioner, in the matrix's type.
struct ConjugateVectors {
  const Buffer& solution;
  const Buffer& residual;
  const Buffer& direction;
  // For the matrix times the direction.
  const Buffer& image;
  const Buffer& inverse_diagonal;
};

struct ConjugateState {
  // The residual's sums of squares, weighted by the preconditioner and not.
  double weighted_squares = 0;
  double squares = 0;
  // The steps stop when `squares` is down to this.
  double target = 0;
  Size steps = 0;
  // They also stop at a direction d where d' A d is not positive.
  bool is_indefinite = false;

  [[nodiscard]] bool goes_on() const { return !is_indefinite && squares > target; }
};

}  // namespace gpubase
