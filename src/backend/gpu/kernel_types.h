#pragma once

#include <string>

#include "runtime/types.h"

// How kernel source spells the types and their missing values.
namespace gpubase::gpu {

const char* kernel_type(DType type);
const char* na_text(DType type);
bool has_na(DType type);
std::string missing_test(DType type, const std::string& value);

// Defines value_t, IS_REAL, NA_VALUE, HIGHEST_VALUE, is_missing() and is_na().
std::string generate_value_type(DType type);

}  // namespace gpubase::gpu
