#pragma once

#include <memory>
#include <vector>

#include "linalg/compressed.h"

// Sparse matrices in the host's memory, where they are checked, transposed and cut into tiles.
namespace gpubase {

// Borrowed, and laid out as Compressed. R's compressed columns are the rows of the transpose.
struct HostSparse {
  Size rows;
  Size columns;
  Size entries;
  const SparseIndex* starts;
  const SparseIndex* indices;
  const double* values;
};

// Owns the three vectors, which start uninitialised.
class HostSparseStore {
 public:
  HostSparseStore(Size rows, Size columns, Size entries);

  [[nodiscard]] HostSparse view() const {
    return {rows_, columns_, entries_, starts.get(), indices.get(), values.get()};
  }

  std::unique_ptr<SparseIndex[]> starts;
  std::unique_ptr<SparseIndex[]> indices;
  std::unique_ptr<double[]> values;

 private:
  Size rows_;
  Size columns_;
  Size entries_;
};

// Only a valid matrix may go to the other functions.
bool is_valid(const HostSparse& matrix);

HostSparseStore transposed(const HostSparse& matrix);

// Each row's entry on the diagonal of a square matrix. Empty unless all have one.
std::vector<SparseIndex> diagonal_entries(const HostSparse& matrix);

struct Tiling {
  std::vector<SparseTile> tiles;
  std::vector<SplitRow> split_rows;
};

Tiling cut_into_tiles(const HostSparse& matrix);

// See Compressed::is_scattered. It looks at a sample.
bool is_scattered(const HostSparse& matrix);

}  // namespace gpubase
