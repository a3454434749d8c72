#include "array/saved_array.h"

#include <algorithm>

#include "runtime/error.h"
#include "runtime/registry.h"

namespace gpubase {
namespace {

constexpr std::uint32_t kFormatVersion = 1;

}  // namespace

Device& device_for_saved(const std::string& saved, DType type) {
  for (const std::string& id : {saved, find_device(saved) ? saved : default_device()}) {
    const DeviceInfo* info = find_device(id);
    if (info != nullptr && (info->has_doubles || type != DType::kDouble)) return open_device(id);
  }
  return open_device(providers().back().name);
}

void write_header(const Magic& magic, const Device& device, DType type, Size length,
                  unsigned char* bytes) {
  Header header{magic, kFormatVersion, static_cast<std::uint32_t>(type), length, {}};
  device.info().id.copy(header.device.data(), header.device.size() - 1);
  std::memcpy(bytes, &header, kHeaderBytes);
}

void require_sound(bool is_sound, const std::string& kind) {
  if (is_sound) return;
  throw Error(ErrorKind::kInput,
              "This saved " + kind + " is damaged. Save it again from its source.");
}

void require_known(bool is_known_format, const std::string& kind) {
  if (is_known_format) return;
  throw Error(ErrorKind::kInput,
              "This " + kind + " was saved by a newer gpubase. Update the package.");
}

Header read_header(const Magic& magic, const std::string& kind, const unsigned char* bytes,
                   Size size) {
  Header header{};
  std::memcpy(&header, bytes, std::min(size, kHeaderBytes));
  require_known(header.magic != magic || header.version <= kFormatVersion, kind);
  require_sound(header.magic == magic && header.type < kUserTypeCount && header.length >= 0 &&
                    header.length <= size,
                kind);
  header.device.back() = '\0';
  return header;
}

}  // namespace gpubase
