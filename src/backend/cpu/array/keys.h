#pragma once

#include "runtime/types.h"

namespace gpubase::cpu {

// Calls `use` with a zero of the type that holds doubles, floats, or integers and logicals.
template <class Use>
void with_key_type(DType type, const Use& use) {
  if (type == DType::kDouble) return use(double{});
  if (type == DType::kFloat) return use(float{});
  use(std::int32_t{});
}

// A whole number in the order of the values that are not missing. Both zeros have the same.
template <class Value>
std::int64_t key_of(Value x) {
  if constexpr (std::is_integral_v<Value>) {
    return x;
  } else {
    using Bits = std::conditional_t<sizeof(Value) == 8, std::int64_t, std::int32_t>;
    const auto bits = bit_cast<Bits>(x);
    // A branch on the sign would be mispredicted half the time.
    const Bits sign = bits >> std::numeric_limits<Bits>::digits;
    return ((bits & std::numeric_limits<Bits>::max()) ^ sign) - sign;
  }
}

}  // namespace gpubase::cpu
