#pragma once

#include <vector>

#include "core/backend.h"

namespace gpubase::cpu {

void evaluate(const Program& program, void* result);
std::vector<Summary> reduce(const std::vector<Reduction>& reductions);

}  // namespace gpubase::cpu
