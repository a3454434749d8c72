#include "core/saved_array.h"

#include <algorithm>
#include <array>

#include "core/error.h"
#include "core/registry.h"

namespace gpubase {
namespace {

constexpr std::uint32_t kFormatVersion = 1;
constexpr std::array<char, 8> kMagic = {'g', 'p', 'u', 'b', 'a', 's', 'e', '\0'};

struct Header {
  std::array<char, 8> magic;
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

}  // namespace

Size saved_size(DType type, Size length) { return kHeaderBytes + length * size_of(type); }

void save_array(const Array& array, unsigned char* bytes) {
  Header header{kMagic, kFormatVersion, static_cast<std::uint32_t>(array.type), array.length, {}};
  array.backend->info().id.copy(header.device.data(), header.device.size() - 1);
  std::memcpy(bytes, &header, kHeaderBytes);
  array.backend->download(bytes + kHeaderBytes, array.type, *array.buffer, array.type, 0,
                          array.length);
}

Array load_array(const unsigned char* bytes, Size size) {
  Header header{};
  std::memcpy(&header, bytes, std::min(size, kHeaderBytes));
  if (header.magic == kMagic && header.version > kFormatVersion) {
    throw Error(ErrorKind::kInput, "This array was saved by a newer gpubase. Update the package.");
  }
  const auto type = static_cast<DType>(header.type);
  if (header.magic != kMagic || header.type >= kUserTypeCount || header.length < 0 ||
      header.length > size || header.length * size_of(type) != size - kHeaderBytes) {
    throw Error(ErrorKind::kInput, "This saved array is damaged. Save it again from its source.");
  }
  header.device.back() = '\0';
  return store(choose_device(header.device.data(), type),
               host_vector(bytes + kHeaderBytes, type, header.length));
}

}  // namespace gpubase
