#pragma once

#include <array>
#include <string>

#include "array/array.h"

// What saved arrays and sparse matrices share; see docs/saved-objects.md.
namespace gpubase {

using Magic = std::array<char, 8>;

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

void write_header(const Magic& magic, const Device& device, DType type, Size length,
                  unsigned char* bytes);
Header read_header(const Magic& magic, const std::string& kind, const unsigned char* bytes,
                   Size size);
void require_sound(bool is_sound, const std::string& kind);
void require_known(bool is_known_format, const std::string& kind);
// That device, or the default one if this machine has no such, or the CPU for want of doubles.
Device& device_for_saved(const std::string& saved, DType type);

}  // namespace gpubase
