#include "array/saved_array.h"

#include <algorithm>
#include <array>

#include "runtime/error.h"
#include "runtime/registry.h"

namespace gpubase {
namespace {

constexpr std::uint32_t kFormatVersion = 1;
using Magic = std::array<char, 8>;
constexpr Magic kArrayMagic = {'g', 'p', 'u', 'b', 'a', 's', 'e', '\0'};
constexpr Magic kSparseMagic = {'g', 'p', 'u', 'b', 'a', 's', 'e', 'S'};
constexpr DType kIndices = DType::kInteger;

struct Header {
  Magic magic;
  std::uint32_t version;
  std::uint32_t type;
  Size length;
  std::array<char, 40> device;
};

constexpr Size kHeaderBytes = 64;
static_assert(sizeof(Header) == kHeaderBytes);
static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "The saved format is little-endian.");

Backend& choose_device(const std::string& saved, DType type) {
  for (const std::string& id : {saved, find_device(saved) ? saved : default_device()}) {
    const DeviceInfo* info = find_device(id);
    if (info != nullptr && (info->has_doubles || type != DType::kDouble)) return open_device(id);
  }
  return open_device(providers().back().name);
}

void write_header(const Magic& magic, const Backend& backend, DType type, Size length,
                  unsigned char* bytes) {
  Header header{magic, kFormatVersion, static_cast<std::uint32_t>(type), length, {}};
  backend.info().id.copy(header.device.data(), header.device.size() - 1);
  std::memcpy(bytes, &header, kHeaderBytes);
}

void require_sound(bool is_sound, const std::string& kind) {
  if (is_sound) return;
  throw Error(ErrorKind::kInput,
              "This saved " + kind + " is damaged. Save it again from its source.");
}

Header read_header(const Magic& magic, const std::string& kind, const unsigned char* bytes,
                   Size size) {
  Header header{};
  std::memcpy(&header, bytes, std::min(size, kHeaderBytes));
  if (header.magic == magic && header.version > kFormatVersion) {
    throw Error(ErrorKind::kInput,
                "This " + kind + " was saved by a newer gpubase. Update the package.");
  }
  require_sound(header.magic == magic && header.type < kUserTypeCount && header.length >= 0 &&
                    header.length <= size,
                kind);
  header.device.back() = '\0';
  return header;
}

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

Size saved_size(DType type, Size length) { return kHeaderBytes + length * size_of(type); }

void save_array(const Array& array, unsigned char* bytes) {
  write_header(kArrayMagic, *array.backend, array.type, array.length, bytes);
  array.backend->download(bytes + kHeaderBytes, array.type, *array.buffer, array.type, 0,
                          array.length);
}

Array load_array(const unsigned char* bytes, Size size) {
  const Header header = read_header(kArrayMagic, "array", bytes, size);
  const auto type = static_cast<DType>(header.type);
  require_sound(saved_size(type, header.length) == size, "array");
  return store(choose_device(header.device.data(), type),
               host_vector(bytes + kHeaderBytes, type, header.length));
}

Size saved_size(const Sparse& matrix) {
  return SparseLayout(matrix.columns(), matrix.by_columns.entries).end;
}

void save_sparse(const Sparse& matrix, unsigned char* bytes) {
  Backend& backend = *matrix.backend;
  const Compressed& form = matrix.by_columns;
  const SparseLayout layout(matrix.columns(), form.entries);
  const SparseLayout::Extents extents = {static_cast<SparseIndex>(matrix.rows()),
                                         static_cast<SparseIndex>(matrix.columns())};
  write_header(kSparseMagic, backend, form.type, form.entries, bytes);
  std::memcpy(bytes + kHeaderBytes, extents.data(), sizeof extents);
  backend.download(bytes + SparseLayout::kValues, DType::kDouble, *form.values, form.type, 0,
                   form.entries);
  backend.download(bytes + layout.indices, kIndices, *form.indices, kIndices, 0, form.entries);
  backend.download(bytes + layout.starts, kIndices, *form.starts, kIndices, 0, form.rows + 1);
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
  return upload_sparse(choose_device(header.device.data(), type), by_columns, type);
}

}  // namespace gpubase
