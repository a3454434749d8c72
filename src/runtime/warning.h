#pragma once

#include <bitset>
#include <cstdint>

namespace gpubase {

// Warnings that depend on values. Each means a missing result from operands that were not missing.
enum class Warning : std::uint8_t {
  kNone,
  kNanProduced,
  kIntegerOverflow,
  kBeyondIntegers,
  kBeyondDoubles
};
constexpr int kWarningCount = 5;

using Warnings = std::bitset<kWarningCount>;

// Those that the host has not been told of yet.
inline Warnings& pending_warnings() {
  static Warnings pending;
  return pending;
}

}  // namespace gpubase
