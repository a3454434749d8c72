// The host's side of inst/kernels/models/posterior.cl.

#include "models/prior.h"

#include <numeric>

#include "models/posterior/auxiliary.h"
// It must come last.
#include "inference/team.h"

namespace gpubase::team {

using namespace families;
#include "../inst/kernels/models/posterior.cl"

}  // namespace gpubase::team

namespace gpubase {
namespace {

team::PriorParts parts_of(const Prior& prior) {
  return {prior.size(),       prior.centred,        prior.location.data(),
          prior.scale.data(), prior.freedom.data(), prior.centre.data()};
}

}  // namespace

double Prior::subject(Size j, const double* coefficients) const {
  return j == centred ? std::inner_product(centre.begin(), centre.end(), coefficients, 0.0)
                      : coefficients[j];
}

double Prior::precision(Size j, double subject) const {
  return weight * team::prior_precision(subject - location[j], scale[j], freedom[j]);
}

double Prior::add_gradient(const double* coefficients, double* gradient) const {
  const team::PriorParts parts = parts_of(*this);
  return add_prior({}, &parts, weight, coefficients, gradient);
}

team::AuxiliaryParts Auxiliary::parts(const Family& family) const {
  return {family.distribution,
          static_cast<Size>(counts.size()),
          weight,
          log_response,
          prior.location[0],
          prior.scale[0],
          prior.freedom[0],
          prior_rate,
          counts.data(),
          count_weights.data()};
}

AuxiliaryTerms Auxiliary::terms_at(const Family& family, double value) const {
  const team::AuxiliaryParts own = parts(family);
  AuxiliaryTerms terms{};
  find_auxiliary_terms({}, &own, value, &terms);
  return terms;
}

void finish_posterior(const Prior& prior, const Auxiliary* auxiliary, const Family& family,
                      const double* point, const double* passed, double* result) {
  const team::PriorParts parts = parts_of(prior);
  const team::AuxiliaryParts own =
      auxiliary != nullptr ? auxiliary->parts(family) : team::AuxiliaryParts{};
  team::finish_posterior({}, &parts, &own, auxiliary != nullptr, family.shared_count > 0, point,
                         passed, result);
}

}  // namespace gpubase
