#include "linalg/sparse.h"

#include <algorithm>
#include <cstring>
#include <functional>

#include "runtime/host.h"

namespace gpubase {
namespace {

// Columns of a dense factor that are put side by side, so that one read of memory serves them all.
constexpr Size kWidestPanel = 64;
// Their copy may take this share of the compressed matrix's bytes.
constexpr Size kPanelShare = 4;

template <class Record>
SharedBuffer upload_any(Backend& backend, const std::vector<Record>& records) {
  if (records.empty()) return nullptr;
  return upload_indices(backend, records.data(), static_cast<Size>(records.size()));
}

SharedBuffer upload_values(Backend& backend, const HostSparse& matrix, DType type) {
  return store(backend, cast(host_vector(matrix.values, DType::kDouble, matrix.entries), type))
      .buffer;
}

Compressed upload_rows(Backend& backend, const HostSparse& matrix, DType type) {
  const Tiling tiling = cut_into_tiles(matrix);
  return {type,
          matrix.rows,
          matrix.columns,
          matrix.entries,
          upload_indices(backend, matrix.starts, matrix.rows + 1),
          upload_indices(backend, matrix.indices, matrix.entries),
          upload_values(backend, matrix, type),
          upload_any(backend, tiling.tiles),
          static_cast<Size>(tiling.tiles.size()) - 1,
          upload_any(backend, tiling.split_rows),
          static_cast<Size>(tiling.split_rows.size()),
          is_scattered(matrix)};
}

template <class Value>
bool same_bits(const Value* a, const Value* b, Size count) {
  return count == 0 || std::memcmp(a, b, count * sizeof(Value)) == 0;
}

Compressed with_values(Backend& backend, Compressed matrix, const Expr& values) {
  matrix.type = values->type;
  matrix.values = matrix.entries > 0 ? store(backend, values).buffer
                                     : allocate_array(backend, matrix.type, 0).buffer;
  return matrix;
}

Sparse map_values(Sparse matrix, const std::function<Expr(const Expr&)>& map) {
  const bool shares = matrix.shares_values();
  matrix.by_rows = with_values(*matrix.backend, matrix.by_rows, map(values_of(matrix.by_rows)));
  matrix.by_columns =
      shares ? matrix.by_rows
             : with_values(*matrix.backend, matrix.by_columns, map(values_of(matrix.by_columns)));
  return matrix;
}

Expr positions_in(const SharedBuffer& indices, Size count) {
  return cast(device_vector(indices, DType::kInteger, count), DType::kIndex);
}

// Each row marks its first entry, and a running maximum spreads the marks.
Expr rows_of_entries(Backend& backend, const Compressed& matrix) {
  const Array marks = copy(backend, scalar(-1, DType::kInteger, matrix.entries + 1));
  backend.scatter(positions_in(matrix.starts, matrix.rows), DType::kInteger, *marks.buffer);
  const Array rows = allocate_array(backend, DType::kInteger, marks.length);
  backend.scan(marks.expression(), Fold::kGreatest, *rows.buffer);
  return positions_in(rows.buffer, matrix.entries);
}

// The view's elements, row after row.
Expr by_rows(const MatrixView& view, DType type) {
  const SharedBuffer borrowed(SharedBuffer(), const_cast<Buffer*>(view.buffer));
  const Size length = view.rows * view.columns;
  const auto index = [](Size value) { return scalar(static_cast<double>(value), DType::kIndex); };
  return gather(device_vector(borrowed, type, view.offset + view.stride * view.columns),
                counter(length, {view.columns, 0}) + index(view.offset) +
                    counter(length, {1, view.columns}) * index(view.stride));
}

void multiply_by_panels(Backend& backend, const Compressed& a, const MatrixView& b,
                        const MatrixView& c) {
  const Size room = std::min(a.bytes() / kPanelShare, backend.pool().scratch());
  const Size width =
      std::min({b.columns, kWidestPanel, floor_power_of_two(room / (b.rows * size_of(a.type)))});
  const Array panel = allocate_array(backend, a.type, width > 1 ? b.rows * width : 0);
  for (Size first = 0; first < b.columns; first += width) {
    if (first > 0) host().poll_interrupt();
    const Size count = std::min(width, b.columns - first);
    MatrixView some = b.middle_columns(first, count);
    if (count > 1) {
      backend.evaluate(by_rows(some, a.type), *panel.buffer);
      some = MatrixView::dense(*panel.buffer, count, b.rows).transpose();
    }
    backend.multiply_sparse(a, some, c.middle_columns(first, count));
  }
}

}  // namespace

Sparse upload_sparse(Backend& backend, const HostSparse& by_columns, DType type) {
  Sparse matrix;
  matrix.backend = &backend;
  matrix.by_columns = upload_rows(backend, by_columns, type);
  matrix.diagonal_by_columns = upload_any(backend, diagonal_entries(by_columns));

  const HostSparseStore turned = transposed(by_columns);
  const HostSparse rows = turned.view();
  if (rows.rows == rows.columns && same_bits(rows.starts, by_columns.starts, rows.rows + 1) &&
      same_bits(rows.indices, by_columns.indices, rows.entries)) {
    matrix.by_rows = matrix.by_columns;
    matrix.diagonal_by_rows = matrix.diagonal_by_columns;
    if (!same_bits(rows.values, by_columns.values, rows.entries)) {
      matrix.by_rows.values = upload_values(backend, rows, type);
    }
  } else {
    matrix.by_rows = upload_rows(backend, rows, type);
    matrix.diagonal_by_rows = upload_any(backend, diagonal_entries(rows));
  }
  return matrix;
}

HostSparseStore download_sparse(Backend& backend, const Compressed& matrix) {
  constexpr DType kIndices = DType::kInteger;
  HostSparseStore store(matrix.rows, matrix.columns, matrix.entries);
  backend.download(store.starts.get(), kIndices, *matrix.starts, kIndices, 0, matrix.rows + 1);
  backend.download(store.indices.get(), kIndices, *matrix.indices, kIndices, 0, matrix.entries);
  backend.download(store.values.get(), DType::kDouble, *matrix.values, matrix.type, 0,
                   matrix.entries);
  return store;
}

Sparse transfer(const Sparse& from, Backend& to, DType type) {
  if (from.backend != &to) {
    return upload_sparse(to, download_sparse(*from.backend, from.by_columns).view(), type);
  }
  if (from.type() == type) return from;
  return map_values(from, [&](const Expr& values) { return cast(values, type); });
}

Sparse combine_by_rows(const Sparse& matrix, std::string_view name, const Expr& operands) {
  if (matrix.by_rows.entries == 0) return matrix;
  if (operands->is_scalar()) {
    return map_values(matrix, [&](const Expr& values) {
      return operation(name, {values, operands});
    });
  }
  Backend& backend = *matrix.backend;
  const auto combined = [&](const Compressed& form, const Expr& rows) {
    return with_values(backend, form, operation(name, {values_of(form), gather(operands, rows)}));
  };
  Sparse result = matrix;
  result.by_rows = combined(matrix.by_rows, rows_of_entries(backend, matrix.by_rows));
  result.by_columns = combined(matrix.by_columns,
                               positions_in(matrix.by_columns.indices, matrix.by_columns.entries));
  return result;
}

Sparse replace_missing(const Sparse& matrix, bool counts) {
  return map_values(matrix, [&](const Expr& values) {
    const Expr is_missing = operation("is.na", {values});
    return counts ? cast(is_missing, values->type)
                  : operation("ifelse", {is_missing, scalar(0, values->type), values});
  });
}

void multiply_sparse(Backend& backend, const Compressed& a, const MatrixView& b,
                     const MatrixView& c) {
  if (c.rows == 0 || c.columns == 0) return;
  // A copy pays only if each of its elements is read several times.
  if (b.columns > 1 && !b.transposed && a.is_scattered && a.entries > 2 * b.rows) {
    multiply_by_panels(backend, a, b, c);
  } else {
    backend.multiply_sparse(a, b, c);
  }
}

}  // namespace gpubase
