#pragma once

#include <vector>

#include "linalg/sparse.h"
#include "r_call.h"

namespace gpubase::r {

const Sparse& sparse_in(SEXP object);

// The matrix's own, after checking that `device` and the arrays among `others` agree.
Device& device_of(const Sparse& matrix, SEXP device_id, const std::vector<SEXP>& others);

}  // namespace gpubase::r
