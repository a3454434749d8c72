#pragma once

#include "array/array.h"
#include "linalg/backend.h"
#include "linalg/host_sparse.h"

namespace gpubase {

// The time of an entry in a product, in multiply-adds: it reads from anywhere in the memory.
constexpr double kWorkOfEntry = 40;

// An immutable sparse matrix on a device. It is held both ways round, so that every product reads
// rows and needs no atomic additions. A symmetric one shares the two.
struct Sparse {
  Device* device = nullptr;
  Compressed by_rows;
  // The rows of the transpose.
  Compressed by_columns;
  // diagonal_entries() of each, or null.
  SharedBuffer diagonal_by_rows;
  SharedBuffer diagonal_by_columns;

  [[nodiscard]] DType type() const { return by_rows.type; }
  [[nodiscard]] Size rows() const { return by_rows.rows; }
  [[nodiscard]] Size columns() const { return by_rows.columns; }
  [[nodiscard]] bool shares_values() const { return by_rows.values == by_columns.values; }
  [[nodiscard]] Sparse transpose() const {
    return {device, by_columns, by_rows, diagonal_by_columns, diagonal_by_rows};
  }
};

inline Expr values_of(const Compressed& matrix) {
  return device_vector(matrix.values, matrix.type, matrix.entries);
}

// A record is made of indices alone.
template <class Record>
SharedBuffer upload_indices(Device& device, const Record* records, Size count) {
  const Size numbers = count * Size{sizeof(Record)} / Size{sizeof(SparseIndex)};
  return store(device, host_vector(records, DType::kInteger, numbers)).buffer;
}

// The matrices are valid.
Compressed upload_rows(Device& device, const HostSparse& matrix, DType type);
Sparse upload_sparse(Device& device, const HostSparse& by_columns, DType type);
HostSparseStore download_sparse(Device& device, const Compressed& matrix);

// It is `from` itself if nothing changes.
Sparse transfer(const Sparse& from, Device& to, DType type);

// Applies a row of the table of operations to each entry and its operand, which is a scalar or a
// device vector with an element for each row.
Sparse combine_by_rows(const Sparse& matrix, std::string_view name, const Expr& operands);

// With 0 for each NA and NaN, or if it `counts` them, with 1 for those and 0 for the others.
Sparse replace_missing(const Sparse& matrix, bool counts);

// a * b into `c`. Any extent may be 0.
void multiply_sparse(Device& device, const Compressed& a, const MatrixView& b, const MatrixView& c);

}  // namespace gpubase
