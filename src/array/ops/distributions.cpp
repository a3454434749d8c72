#include "array/ops/table.h"

namespace gpubase::ops {

// The densities take a quantile, a location and a scale. The distribution functions take what
// "<name>_quantile" makes of those three, which is negated for the upper tail.
void add_distributions(Table& table) {
  constexpr Traits kChecksScale{kLibraryCall, Warning::kNanProduced};

  table.real<3>("plogis_quantile", GPUBASE_VALUE(c > 0 ? (a - b) / c : FLOAT_NAN), kChecksScale);
  table.real<1>("plogis", GPUBASE_VALUE(1 / (1 + exp(-a))), {kLibraryCall});
  table.real<1>(
      "log_plogis", GPUBASE_VALUE((a < 0 ? a : 0) - log1p(exp(-fabs(a)))), {2 * kLibraryCall});

  table.real<3>("pnorm_quantile", GPUBASE_BODY({
    if (c < 0 || (isinf(a) && a == b)) return FLOAT_NAN;
    const real z = (a - b) / c;
    if (isfinite(z)) return z;
    return a < b ? -FLOAT_INFINITY : FLOAT_INFINITY;
  }),
      kChecksScale);
  table.real<1>("pnorm", GPUBASE_VALUE(erfc(-a * (real)0.7071067811865476) / 2), {kLongBody});

  // Where erfc() underflows, the series of Mills' ratio takes over.
  table.real<1>("log_pnorm", GPUBASE_BODY({
    if (a > (sizeof(real) == 8 ? -35 : -12)) {
      const real tail = erfc(fabs(a) * (real)0.7071067811865476) / 2;
      return a > 0 ? log1p(-tail) : log(tail);
    }
    const real s = 1 / (a * a);
    const real series = -s * (1 - 3 * s * (1 - 5 * s * (1 - 7 * s * (1 - 9 * s))));
    return -(a / 2) * a - log(-a) - (real)0.9189385332046728 + log1p(series);
  }),
      {kLongBody});

  // The square's rounding error would grow with the exponent, so it is put back.
  table.real<3>("dnorm", GPUBASE_BODY({
    if (c < 0 || (isinf(a) && a == b && isfinite(c))) return FLOAT_NAN;
    if (c == 0) return a == b ? FLOAT_INFINITY : 0;
    const real z = (a - b) / c;
    if (!(fabs(z) < 40)) return 0;
    const real square = z * z;
    return (real)0.3989422804014327 * exp(-square / 2) * (1 - fma(z, z, -square) / 2) / c;
  }),
      {2 * kLibraryCall, Warning::kNanProduced});

  table.real<3>("log_dnorm", GPUBASE_BODY({
    if (c < 0 || (isinf(a) && a == b && isfinite(c))) return FLOAT_NAN;
    if (c == 0) return a == b ? FLOAT_INFINITY : -FLOAT_INFINITY;
    const real z = (a - b) / c;
    return isfinite(z) ? -((real)0.9189385332046728 + z / 2 * z + log(c)) : -FLOAT_INFINITY;
  }),
      {2 * kLibraryCall, Warning::kNanProduced});
}

}  // namespace gpubase::ops
