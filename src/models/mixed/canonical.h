#pragma once

#include "array/array.h"
#include "models/family_traits.h"
#include "models/query.h"

// The families that have a remainder for floats. Each is a logistic, Poisson or normal model of
// other rows, up to terms that need no pass.
namespace gpubase {

// A column of the matrix, to be evaluated while its buffer lasts.
Expr column_of(const MatrixView& matrix, Size column = 0);

// See AnchorQuery::is_theta_term.
Response canonical_form(const LikelihoodData& rows, bool is_theta_term);

NewtonSums expand_at_anchor(Device& device, const LikelihoodData& rows, const AnchorQuery& query,
                            const std::function<void()>& meanwhile);

}  // namespace gpubase
