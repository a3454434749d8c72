#include "array/ops/table.h"

namespace gpubase::ops {

// The real part of the product and the quotient of a + bi and c + di. Multiplying the first number
// by -i gives the imaginary part. As in Annex G of the C standard, a number with an infinite part
// is infinite whatever the other part is, so two NaN give way to the limit where there is one.
void add_complex(Table& table) {
  table.real<4, Missing::kInBody>("complex_product", GPUBASE_BODY({
    const real part = a * c - b * d;
    if (part == part) return part;
    const real other = a * d + b * c;
    const bool is_first_vast = isinf(a) || isinf(b);
    const bool is_second_vast = isinf(c) || isinf(d);
    if (other == other || !(is_first_vast || is_second_vast)) return part;
    const real p = is_first_vast ? (isinf(a) ? copysign((real)1, a) : 0) : (a == a ? a : 0);
    const real q = is_first_vast ? (isinf(b) ? copysign((real)1, b) : 0) : (b == b ? b : 0);
    const real r = is_second_vast ? (isinf(c) ? copysign((real)1, c) : 0) : (c == c ? c : 0);
    const real s = is_second_vast ? (isinf(d) ? copysign((real)1, d) : 0) : (d == d ? d : 0);
    return FLOAT_INFINITY * (p * r - q * s);
  }),
      {2 * kLibraryCall});

  // Smith's scaling keeps the divisor's square from overflowing or vanishing.
  table.real<4, Missing::kInBody>("complex_quotient", GPUBASE_BODY({
    if (c == 0 && d == 0) return copysign((real)FLOAT_INFINITY, c) * a;
    if ((isinf(c) || isinf(d)) && isfinite(a) && isfinite(b)) return 0;
    const bool is_flat = fabs(c) >= fabs(d);
    const real ratio = is_flat ? d / c : c / d;
    const real size = is_flat ? c + d * ratio : c * ratio + d;
    const real part = (is_flat ? a + b * ratio : a * ratio + b) / size;
    if (part == part) return part;
    const real other = is_flat ? b - a * ratio : b * ratio - a;
    if (other == other || !(isinf(a) || isinf(b)) || !isfinite(c) || !isfinite(d)) return part;
    const real p = isinf(a) ? copysign((real)1, a) : 0;
    const real q = isinf(b) ? copysign((real)1, b) : 0;
    return FLOAT_INFINITY * (p * c + q * d);
  }),
      {kLongBody});
}

}  // namespace gpubase::ops
