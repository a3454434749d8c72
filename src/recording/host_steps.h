#pragma once

#include "recording/graph.h"

namespace gpubase::recording {

// Computes a step that has operands, for one point. The result is none of the operands.
void compute_on_host(const Graph& graph, const Step& step, const void* const* operands,
                     void* result);

}  // namespace gpubase::recording
