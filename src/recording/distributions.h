#pragma once

#include "recording/graph.h"

// Distributions as formulas. Families and their parameters `a` and `b` are those of
// array/ops/distribution_library.cpp, and "cauchy" and "lnorm". An unknown family gives no term.
namespace gpubase::recording {

// The flags of that library.
constexpr int kUpperTail = 1;
constexpr int kLogarithm = 2;

Term log_density(std::string_view family, Term x, Term a, Term b);
Term probability(std::string_view family, Term x, Term a, Term b, int flags);
Term quantile(std::string_view family, Term p, Term a, Term b, int flags);

}  // namespace gpubase::recording
