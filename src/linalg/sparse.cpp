#include "linalg/sparse.h"

#include <algorithm>
#include <cstring>
#include <functional>

#include "exec/pieces.h"

namespace gpubase {
namespace {

// Columns of a dense factor that are put side by side, so that one read of memory serves them all.
constexpr Size kWidestPanel = 64;
// Their copy may take this share of the compressed matrix's bytes.
constexpr Size kPanelShare = 4;

template <class Record>
SharedBuffer upload_any(Device& device, const std::vector<Record>& records) {
  if (records.empty()) return nullptr;
  return upload_indices(device, records.data(), static_cast<Size>(records.size()));
}

SharedBuffer upload_values(Device& device, const HostSparse& matrix, DType type) {
  return store(device, cast(host_vector(matrix.values, DType::kDouble, matrix.entries), type))
      .buffer;
}

template <class Value>
bool same_bits(const Value* a, const Value* b, Size count) {
  return count == 0 || std::memcmp(a, b, count * sizeof(Value)) == 0;
}

Compressed with_values(Device& device, Compressed matrix, const Expr& values) {
  matrix.type = values->type;
  matrix.values = matrix.entries > 0 ? store(device, values).buffer
                                     : allocate_array(device, matrix.type, 0).buffer;
  return matrix;
}

Sparse map_values(Sparse matrix, const std::function<Expr(const Expr&)>& map) {
  const bool shares = matrix.shares_values();
  matrix.by_rows = with_values(*matrix.device, matrix.by_rows, map(values_of(matrix.by_rows)));
  matrix.by_columns =
      shares ? matrix.by_rows
             : with_values(*matrix.device, matrix.by_columns, map(values_of(matrix.by_columns)));
  return matrix;
}

Expr positions_in(const SharedBuffer& indices, Size count) {
  return cast(device_vector(indices, DType::kInteger, count), DType::kIndex);
}

// Each row marks its first entry, and a running maximum spreads the marks.
Expr rows_of_entries(Device& device, const Compressed& matrix) {
  const Array marks = copy(device, scalar(-1, DType::kInteger, matrix.entries + 1));
  device.arrays().scatter(positions_in(matrix.starts, matrix.rows), DType::kInteger, *marks.buffer);
  const Array rows = allocate_array(device, DType::kInteger, marks.length);
  device.arrays().scan(marks.expression(), Fold::kGreatest, *rows.buffer);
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

void multiply_by_panels(Device& device, const Compressed& a, const MatrixView& b,
                        const MatrixView& c) {
  const Size room = std::min(a.bytes() / kPanelShare, device.pool().scratch());
  const Size width =
      std::min({b.columns, kWidestPanel, floor_power_of_two(room / (b.rows * size_of(a.type)))});
  const Array panel = allocate_array(device, a.type, width > 1 ? b.rows * width : 0);
  Backlog backlog(device, a.type);
  for (Size first = 0; first < b.columns; first += width) {
    const Size count = std::min(width, b.columns - first);
    backlog.add(kWorkOfEntry * static_cast<double>(a.entries * count));
    MatrixView some = b.middle_columns(first, count);
    if (count > 1) {
      device.arrays().evaluate(by_rows(some, a.type), *panel.buffer);
      some = MatrixView::dense(*panel.buffer, count, b.rows).transpose();
    }
    device.linalg().multiply_sparse(a, some, c.middle_columns(first, count));
  }
}

}  // namespace

Compressed upload_rows(Device& device, const HostSparse& matrix, DType type) {
  const Tiling tiling = cut_into_tiles(matrix);
  return {type,
          matrix.rows,
          matrix.columns,
          matrix.entries,
          upload_indices(device, matrix.starts, matrix.rows + 1),
          upload_indices(device, matrix.indices, matrix.entries),
          upload_values(device, matrix, type),
          upload_any(device, tiling.tiles),
          static_cast<Size>(tiling.tiles.size()) - 1,
          upload_any(device, tiling.split_rows),
          static_cast<Size>(tiling.split_rows.size()),
          is_scattered(matrix)};
}

Sparse upload_sparse(Device& device, const HostSparse& by_columns, DType type) {
  Sparse matrix;
  matrix.device = &device;
  matrix.by_columns = upload_rows(device, by_columns, type);
  matrix.diagonal_by_columns = upload_any(device, diagonal_entries(by_columns));

  const HostSparseStore turned = transposed(by_columns);
  const HostSparse rows = turned.view();
  if (rows.rows == rows.columns && same_bits(rows.starts, by_columns.starts, rows.rows + 1) &&
      same_bits(rows.indices, by_columns.indices, rows.entries)) {
    matrix.by_rows = matrix.by_columns;
    matrix.diagonal_by_rows = matrix.diagonal_by_columns;
    if (!same_bits(rows.values, by_columns.values, rows.entries)) {
      matrix.by_rows.values = upload_values(device, rows, type);
    }
  } else {
    matrix.by_rows = upload_rows(device, rows, type);
    matrix.diagonal_by_rows = upload_any(device, diagonal_entries(rows));
  }
  return matrix;
}

HostSparseStore download_sparse(Device& device, const Compressed& matrix) {
  constexpr DType kIndices = DType::kInteger;
  HostSparseStore store(matrix.rows, matrix.columns, matrix.entries);
  device.download(store.starts.get(), kIndices, *matrix.starts, kIndices, 0, matrix.rows + 1);
  device.download(store.indices.get(), kIndices, *matrix.indices, kIndices, 0, matrix.entries);
  device.download(store.values.get(), DType::kDouble, *matrix.values, matrix.type, 0,
                  matrix.entries);
  return store;
}

Sparse transfer(const Sparse& from, Device& to, DType type) {
  if (from.device != &to) {
    return upload_sparse(to, download_sparse(*from.device, from.by_columns).view(), type);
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
  Device& device = *matrix.device;
  const auto combined = [&](const Compressed& form, const Expr& rows) {
    return with_values(device, form, operation(name, {values_of(form), gather(operands, rows)}));
  };
  Sparse result = matrix;
  result.by_rows = combined(matrix.by_rows, rows_of_entries(device, matrix.by_rows));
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

void multiply_sparse(Device& device, const Compressed& a, const MatrixView& b,
                     const MatrixView& c) {
  if (c.rows == 0 || c.columns == 0) return;
  // A copy pays only if each of its elements is read several times.
  if (b.columns > 1 && !b.transposed && a.is_scattered && a.entries > 2 * b.rows) {
    multiply_by_panels(device, a, b, c);
  } else {
    device.linalg().multiply_sparse(a, b, c);
  }
}

}  // namespace gpubase
