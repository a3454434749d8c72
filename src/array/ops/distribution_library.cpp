#include "array/ops/table.h"

namespace gpubase::ops {
namespace {

using std::expm1, std::fmax, std::fmin, std::hypot, std::sqrt;

#define HELPER inline
#define ROUTINE
#define HAS_DOUBLES 1
#include "../inst/kernels/array/distributions/logarithms.cl"

#include "../inst/kernels/array/distributions/tails.cl"

#include "../inst/kernels/array/distributions/inverses.cl"

#include "../inst/kernels/array/distributions/continuous.cl"

#include "../inst/kernels/array/distributions/discrete.cl"

constexpr Traits kClosedForm{3 * kLongBody, Warning::kNanProduced, false, 100};
constexpr Traits kDensity{6 * kLongBody, Warning::kNanProduced, false, 500};
constexpr Traits kTail{6 * kLongBody, Warning::kNanProduced, false, 3000};
constexpr Traits kInverse{6 * kLongBody, Warning::kNanProduced, false, 15000};

}  // namespace

// Each takes its argument, two parameters, and the flags of logarithms.cl.
#define GPUBASE_ROW(name, traits) \
  table.real<4>(#name, GPUBASE_VALUE((real)name(a, b, c, (int)d)), traits)

void add_distribution_library(Table& table) {
  GPUBASE_ROW(qnorm, kClosedForm);
  GPUBASE_ROW(dlogis, kClosedForm);
  GPUBASE_ROW(qlogis, kClosedForm);
  GPUBASE_ROW(dunif, kClosedForm);
  GPUBASE_ROW(punif, kClosedForm);
  GPUBASE_ROW(qunif, kClosedForm);
  GPUBASE_ROW(dweibull, kClosedForm);
  GPUBASE_ROW(pweibull, kClosedForm);
  GPUBASE_ROW(qweibull, kClosedForm);
  GPUBASE_ROW(dexp, kClosedForm);
  GPUBASE_ROW(pexp, kClosedForm);
  GPUBASE_ROW(qexp, kClosedForm);
  GPUBASE_ROW(dgamma, kDensity);
  GPUBASE_ROW(pgamma, kTail);
  GPUBASE_ROW(qgamma, kInverse);
  GPUBASE_ROW(dbeta, kDensity);
  GPUBASE_ROW(pbeta, kTail);
  GPUBASE_ROW(qbeta, kInverse);
  GPUBASE_ROW(dt, kDensity);
  GPUBASE_ROW(pt, kTail);
  GPUBASE_ROW(qt, kInverse);
  GPUBASE_ROW(df, kDensity);
  GPUBASE_ROW(pf, kTail);
  GPUBASE_ROW(qf, kInverse);
  GPUBASE_ROW(dpois, kDensity);
  GPUBASE_ROW(ppois, kTail);
  GPUBASE_ROW(qpois, kInverse);
  GPUBASE_ROW(dbinom, kDensity);
  GPUBASE_ROW(pbinom, kTail);
  GPUBASE_ROW(qbinom, kInverse);
  GPUBASE_ROW(dnbinom, kDensity);
  GPUBASE_ROW(pnbinom, kTail);
  GPUBASE_ROW(qnbinom, kInverse);
  GPUBASE_ROW(dnbinom_mu, kDensity);
  GPUBASE_ROW(pnbinom_mu, kTail);
  GPUBASE_ROW(qnbinom_mu, kInverse);
}

}  // namespace gpubase::ops
