#pragma once

#include "core/array.h"

// An array as bytes, in the format that docs/saved-objects.md describes.
namespace gpubase {

Size saved_size(DType type, Size length);
void save_array(const Array& array, unsigned char* bytes);
// On the device that it was saved from, or the default one if this machine has no such device.
Array load_array(const unsigned char* bytes, Size size);

}  // namespace gpubase
