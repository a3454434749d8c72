#pragma once

#include <limits>

// The codes of the table of families, which is in inst/kernels/models/families.cl.
namespace gpubase::families {

using number = double;
#include "../inst/kernels/models/family_codes.cl"

}  // namespace gpubase::families

namespace gpubase {

using families::Family;

constexpr Family kLogistic{families::BINOMIAL, families::LOGIT, 1, 1, 0.5};

struct ResponseRange {
  double least;
  double greatest;
};

inline ResponseRange response_range(const Family& family) {
  constexpr double kLargest = std::numeric_limits<double>::max();
  switch (family.distribution) {
    case families::BINOMIAL:
      return {0, 1};
    case families::NORMAL:
      return {-kLargest, kLargest};
    case families::GAMMA:
    case families::INVERSE_GAUSSIAN:
      return {std::numeric_limits<double>::min(), kLargest};
    default:
      return {0, kLargest};
  }
}

// Otherwise the predictor has the units of the response, or of a power of it.
inline bool has_unitless_predictor(const Family& family) { return family.link <= families::LOG; }

// Whether a predictor can run off for ever towards a response at the end of its range.
inline bool can_separate(const Family& family) {
  return has_unitless_predictor(family) && response_range(family).least == 0;
}

// Then the expected information is the observed one, and Newton's method squares its error.
inline bool is_canonical(const Family& family) {
  return (family.distribution == families::BINOMIAL && family.link == families::LOGIT) ||
         (family.distribution == families::POISSON && family.link == families::LOG);
}

}  // namespace gpubase
