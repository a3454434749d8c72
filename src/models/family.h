#pragma once

// The codes of the table of families, which is in inst/kernels/models/families.cl.
namespace gpubase::families {

using number = double;
#include "../inst/kernels/models/family_codes.cl"

}  // namespace gpubase::families

namespace gpubase {

using families::Family;

constexpr Family family_with(families::Distribution distribution, families::LinkName link) {
  return {distribution, link, 1, 1, 1, 1, 0};
}

constexpr Family kLogistic = family_with(families::BINOMIAL, families::LOGIT);

// Otherwise the predictor has the units of the response, or of a power of it.
inline bool has_unitless_predictor(const Family& family) { return family.link <= families::LOG; }

}  // namespace gpubase
