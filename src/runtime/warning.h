#pragma once

#include <cstdint>
#include <set>
#include <string_view>
#include <utility>

namespace gpubase {

// Warnings that depend on values. Each means a missing result from operands that were not missing.
enum class Warning : std::uint8_t {
  kNone,
  kNanProduced,
  kIntegerOverflow,
  kBeyondIntegers,
  kBeyondDoubles
};

// A warning may come long after its call, so it has the name of the operation that caused it.
using Warnings = std::set<std::pair<Warning, std::string_view>>;

// Those that the host has not been told of yet.
inline Warnings& pending_warnings() {
  static Warnings pending;
  return pending;
}

}  // namespace gpubase
