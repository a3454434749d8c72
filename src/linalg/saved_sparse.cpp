#include "linalg/saved_sparse.h"

#include "array/saved_array.h"

namespace gpubase {
namespace {

constexpr Magic kSparseMagic = {'g', 'p', 'u', 'b', 'a', 's', 'e', 'S'};
constexpr DType kIndices = DType::kInteger;

// Where the parts of a sparse matrix begin. Its two extents follow the header.
struct SparseLayout {
  using Extents = std::array<SparseIndex, 2>;
  static constexpr Size kValues = kHeaderBytes + sizeof(Extents);
  Size indices;
  Size starts;
  Size end;

  SparseLayout(Size columns, Size entries)
      : indices(kValues + entries * size_of(DType::kDouble)),
        starts(indices + entries * size_of(kIndices)),
        end(starts + (columns + 1) * size_of(kIndices)) {}
};

}  // namespace

Size saved_size(const Sparse& matrix) {
  return SparseLayout(matrix.columns(), matrix.by_columns.entries).end;
}

void save_sparse(const Sparse& matrix, unsigned char* bytes) {
  Device& device = *matrix.device;
  const Compressed& form = matrix.by_columns;
  const SparseLayout layout(matrix.columns(), form.entries);
  const SparseLayout::Extents extents = {static_cast<SparseIndex>(matrix.rows()),
                                         static_cast<SparseIndex>(matrix.columns())};
  write_header(kSparseMagic, device, form.type, form.entries, bytes);
  std::memcpy(bytes + kHeaderBytes, extents.data(), sizeof extents);
  device.download(bytes + SparseLayout::kValues, DType::kDouble, *form.values, form.type, 0,
                  form.entries);
  device.download(bytes + layout.indices, kIndices, *form.indices, kIndices, 0, form.entries);
  device.download(bytes + layout.starts, kIndices, *form.starts, kIndices, 0, form.rows + 1);
}

Sparse load_sparse(const unsigned char* bytes, Size size) {
  const std::string kind = "sparse matrix";
  const Header header = read_header(kSparseMagic, kind, bytes, size);
  const auto type = static_cast<DType>(header.type);
  require_sound(is_real(type) && size >= SparseLayout::kValues, kind);
  SparseLayout::Extents extents{};
  std::memcpy(extents.data(), bytes + kHeaderBytes, sizeof extents);
  const SparseLayout layout(extents[1], header.length);
  require_sound(extents[0] >= 0 && extents[1] >= 0 && layout.end == size, kind);
  const HostSparse by_columns{extents[1],
                              extents[0],
                              header.length,
                              reinterpret_cast<const SparseIndex*>(bytes + layout.starts),
                              reinterpret_cast<const SparseIndex*>(bytes + layout.indices),
                              reinterpret_cast<const double*>(bytes + SparseLayout::kValues)};
  require_sound(is_valid(by_columns), kind);
  return upload_sparse(device_for_saved(header.device.data(), type), by_columns, type);
}

}  // namespace gpubase
