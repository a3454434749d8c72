#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace gpubase {

// Old kernels make room for new ones. The verdicts on drivers stay.
enum class Cached : std::uint8_t { kKernel, kVerdict };

// Files under host().cache_folder. A damaged or unwritable cache only costs time.
std::optional<std::string> read_cached(Cached kind, const std::string& key);
void write_cached(Cached kind, const std::string& key, const std::string& binary);

}  // namespace gpubase
