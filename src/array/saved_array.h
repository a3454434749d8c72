#pragma once

#include <array>
#include <string>

#include "array/array.h"

// Arrays as bytes, in format 1, which docs/saved-objects.md describes. They
// load on the device that they were saved from, or the default one if this machine has no such.
namespace gpubase {

Size saved_size(DType type, Size length);
void save_array(const Array& array, unsigned char* bytes);
Array load_array(const unsigned char* bytes, Size size);

// The rest is shared with the other kinds of saved object.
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
Device& device_for_saved(const std::string& saved, DType type);

}  // namespace gpubase
