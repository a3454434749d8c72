#pragma once

#include "array/array.h"
#include "models/query.h"

// The families that have a remainder for floats. Each is a logistic, Poisson or normal model of
// other rows, up to terms that need no pass.
namespace gpubase {

bool has_remainder(const Family& family);
// What the canonical model's coefficients are times the family's own: 1 or -1.
double canonical_sign(const Family& family);

// A column of the matrix, to be evaluated while its buffer lasts.
Expr column_of(const MatrixView& matrix, Size column = 0);

// `weights` and `offset` may be null.
struct Canonical {
  Family family;
  Expr y;
  Expr weights;
  Expr offset;
};

// See Query::is_theta_term.
Canonical canonical_form(const LikelihoodData& rows, bool is_theta_term);

// The answer to Query::kAnchor.
NewtonSums expand_at_anchor(Device& device, const LikelihoodData& rows, const Query& query,
                            const std::function<void()>& meanwhile);

}  // namespace gpubase
