#pragma once

#include "array/backend.h"

namespace gpubase {

// As in R, whose doubles count exactly up to here.
constexpr Size kLongestArray = Size{1} << 52;

// An immutable vector on a device. Its shape is the caller's business.
struct Array {
  Device* device = nullptr;
  SharedBuffer buffer;
  DType type = DType::kDouble;
  Size length = 0;

  [[nodiscard]] Expr expression() const { return device_vector(buffer, type, length); }
};

// Throws unless the device computes in double precision.
void require_doubles(const Device& device);

// Floats take the place of doubles on a device that has none.
inline DType type_on(const Device& device, DType type) {
  return type == DType::kDouble && !device.info().has_doubles ? DType::kFloat : type;
}

Array allocate_array(Device& device, DType type, Size length);

// The expression's values in an array that may outlive the call. It is not computed again.
Array store(Device& device, const Expr& expression);

// The same in memory that nothing shares, to be worked on in place.
Array copy(Device& device, const Expr& expression);

// An array on another device, or of another type. It is `from` itself if nothing changes.
Array transfer(const Array& from, Device& to, DType type);

}  // namespace gpubase
