#pragma once

#include <memory>

#include "r_call.h"
#include "recording/row_function.h"

namespace gpubase::r {

std::shared_ptr<recording::RowFunction> row_function_in(SEXP pointer);

}  // namespace gpubase::r
