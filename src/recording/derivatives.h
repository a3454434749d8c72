#pragma once

#include "recording/graph.h"

namespace gpubase::recording {

// Adds the steps for the gradient of one number by the `parameters`. They are steps like any
// others, so second derivatives follow.
Term gradient(Term result, Term parameters);

}  // namespace gpubase::recording
