#pragma once

#include <string>

#include "linalg/row_pass.h"

namespace gpubase::gpu {

// The functions and macros that make row_pass.cl the kernel of this formula.
std::string generate_row_code(const RowFormula& formula);

}  // namespace gpubase::gpu
