#pragma once

#include <optional>
#include <string>

namespace gpubase {

// Compiled kernels under host().cache_folder. A damaged or unwritable cache only costs time.
std::optional<std::string> read_cached(const std::string& key);
void write_cached(const std::string& key, const std::string& binary);

}  // namespace gpubase
