#pragma once

#include <optional>
#include <vector>

#include "array/matrix_view.h"

// Householder reflections of doubles, one at a time and as LINPACK stores them: vector j is below
// the diagonal of column j, and its first element is `aux[j]`.
namespace gpubase::cpu {

// Replaces `a`, which has no more columns than rows, by R and the vectors, and gives `aux`. Gives
// up at a column that is within `tolerance` of those before it, or whose squares are not safe.
std::optional<std::vector<double>> householder_qr(const MatrixView& a, double tolerance);

// Replaces `y` by Q y, or by Q' y.
void apply_reflections(const MatrixView& vectors, const std::vector<double>& aux,
                       const MatrixView& y, bool transposed);

}  // namespace gpubase::cpu
