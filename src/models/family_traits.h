#pragma once

#include "array/expression.h"
#include "models/family.h"

// All that the host knows of a family. The mathematics of its rows is in families.cl.
namespace gpubase {

struct ResponseRange {
  double least;
  double greatest;
};

// `weights` and `offset` may be null.
struct Response {
  Family family;
  Expr y;
  Expr weights;
  Expr offset;
};

struct FamilyTraits {
  ResponseRange range{};
  // Then a Newton pass subtracts no baseline, and the saturated log-likelihood is found once.
  bool is_proportion = false;
  // Then the expected information is the observed one, and every predictor is valid, so Newton's
  // method squares its error.
  bool is_canonical = false;
  // Then there is one maximum, which no start changes, and every predictor is valid.
  bool is_concave = false;
  bool is_quadratic = false;
  // A kernel of its own would gain little for the other families, and cost a compilation for each.
  bool has_own_kernels = false;
  // For a family that is a logistic or Poisson model of other rows, up to terms that need no pass.
  // See AnchorQuery::is_theta_term.
  Response (*as_canonical)(const Response& rows, bool is_theta_term) = nullptr;
  // What that model's coefficients are times the family's own: 1 or -1.
  double canonical_sign = 1;

  // Whether remainders.cl serves it.
  [[nodiscard]] bool has_remainder() const {
    return is_canonical || is_quadratic || as_canonical != nullptr;
  }
};

FamilyTraits traits_of(const Family& family);

// Whether a predictor can run off for ever towards a response at the end of its range.
inline bool can_separate(const Family& family) {
  return has_unitless_predictor(family) && traits_of(family).range.least == 0;
}

// Whether a predictor of ordinary size can give a mean that is not valid.
inline bool has_boundary(const Family& family) {
  return !has_unitless_predictor(family) ||
         (family.link == families::LOG && traits_of(family).is_proportion);
}

}  // namespace gpubase
