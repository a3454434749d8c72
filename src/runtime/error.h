#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

#include "runtime/types.h"

namespace gpubase {

enum class ErrorKind : std::uint8_t { kInput, kDevice, kMemory, kCompile };

// Reaches R as a condition of class gpubase_<kind>_error. The message says what to do.
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
  [[nodiscard]] ErrorKind kind() const { return kind_; }

 private:
  ErrorKind kind_;
};

inline std::string in_quotes(const std::string& text) { return '"' + text + '"'; }

inline std::string format_bytes(Size bytes) {
  if (bytes < 10'000) return std::to_string(bytes) + " bytes";
  if (bytes < 10'000'000) return std::to_string(bytes / 1000) + " kB";
  return std::to_string(bytes / 1'000'000) + " MB";
}

}  // namespace gpubase
