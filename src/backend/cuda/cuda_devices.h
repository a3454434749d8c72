#pragma once

#include <optional>
#include <string>

#include "runtime/registry.h"

namespace gpubase::cuda {

Discovery discover();

// Compiles a kernel without a card, and returns the size of the binary; nothing without a toolkit.
std::optional<Size> compile_offline(const std::string& source, int architecture);

}  // namespace gpubase::cuda
