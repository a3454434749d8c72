#pragma once

#include <array>
#include <optional>

#include "array/array.h"

namespace gpubase {

// The real and the imaginary parts.
using ComplexArray = std::array<Array, 2>;

// The forward transform along the middle axis, which is longer than 1. Without a buffer, the
// imaginary parts are zeros. Gives nothing if the length has too large a prime factor for the
// device.
std::optional<ComplexArray> fourier_transform(ComplexArray values, const Axis& axis);

}  // namespace gpubase
