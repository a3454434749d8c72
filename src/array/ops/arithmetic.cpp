#include "array/ops/table.h"

namespace gpubase::ops {
namespace {

void add_real_arithmetic(Table& table) {
  table.real<2, Missing::kInHardware>("+", GPUBASE_VALUE(a + b));
  table.real<2, Missing::kInHardware>("-", GPUBASE_VALUE(a - b));
  table.real<2, Missing::kInHardware>("*", GPUBASE_VALUE(a * b));
  table.real<2, Missing::kInHardware>("/", GPUBASE_VALUE(a / b), {2});
  // For the chain rule, in which a branch that is not taken may hold anything.
  table.real<2, Missing::kInBody>(
      "times_or_zero", GPUBASE_VALUE(((a == 0) | (b == 0)) ? 0 : a * b));
  table.real<1, Missing::kInHardware>("square", GPUBASE_VALUE(a * a));
  table.real<1, Missing::kInHardware>("negate", GPUBASE_VALUE(-a));
  table.real<1, Missing::kInHardware>("abs", GPUBASE_VALUE(fabs(a)));

  table.real<2>("%%", GPUBASE_BODY({
    const real rest = fmod(a, b);
    if (rest == 0) return 0;
    if ((rest < 0) == (b < 0)) return rest;
    return rest + b == b && isfinite(b) ? 0 : rest + b;
  }),
      {kLibraryCall});

  table.real<2>("%/%", GPUBASE_BODY({
    const real quotient = a / b;
    if (!(fabs(quotient) < (sizeof(real) == 8 ? 0x1p52F : 0x1p23F))) return quotient;
    if (fabs(a) < fabs(b)) return a != 0 && (a < 0) != (b < 0) ? -1 : 0;
    const real whole = rint(quotient);
    const real rest = fma(-whole, b, a);
    return rest != 0 && (rest < 0) != (b < 0) ? whole - 1 : whole;
  }),
      {kLibraryCall});

  // A GPU's pow() may miss 5^3 by a rounding, so small whole powers are multiplied out.
  table.real<2, Missing::kInBody>("^", GPUBASE_BODY({
    if (a == 1 || b == 0) return 1;
    if (a != a || b != b) return a != a ? a : b;
    if (b == 2) return a * a;
    if (a == 0) return b > 0 ? 0 : FLOAT_INFINITY;
    if (a < 0 && (isinf(b) || b != floor(b))) return FLOAT_NAN;
    if (isinf(a) && b < 0) return 0;
    if (b == floor(b) && fabs(b) < 64 && (a == floor(a) || b == 1)) {
      real power = 1;
      real factor = a;
      for (int left = (int)fabs(b); left > 0; left /= 2) {
        if (left % 2 == 1) power *= factor;
        factor *= factor;
      }
      if (b == 1 || fabs(power) <= (sizeof(real) == 8 ? 0x1p53F : 0x1p24F)) {
        return b > 0 ? power : 1 / power;
      }
    }
    return pow(a, b);
  }),
      {kLongBody});
}

#define GPUBASE_UNLESS_OVERFLOWING(symbol)                                        \
  GPUBASE_BODY({                                                                  \
    const i64 wide = (i64)a symbol b;                                             \
    return wide > NA_INTEGER && wide <= LARGEST_INTEGER ? (int)wide : NA_INTEGER; \
  }),                                                                             \
  {                                                                               \
    2, Warning::kIntegerOverflow                                                  \
  }

void add_integer_arithmetic(Table& table) {
  table.add<2, DType::kInteger>("+", GPUBASE_UNLESS_OVERFLOWING(+));
  table.add<2, DType::kInteger>("-", GPUBASE_UNLESS_OVERFLOWING(-));
  table.add<2, DType::kInteger>("*", GPUBASE_UNLESS_OVERFLOWING(*));
  table.add<1, DType::kInteger>("negate", GPUBASE_VALUE(-a));
  table.add<1, DType::kInteger>("abs", GPUBASE_VALUE(a < 0 ? -a : a));

  table.add<2, DType::kInteger>("%%", GPUBASE_BODY({
    if (b == 0) return NA_INTEGER;
    return a % b != 0 && (a < 0) != (b < 0) ? a % b + b : a % b;
  }),
      {2});

  table.add<2, DType::kInteger>("%/%", GPUBASE_BODY({
    if (b == 0) return NA_INTEGER;
    return a % b != 0 && (a < 0) != (b < 0) ? a / b - 1 : a / b;
  }),
      {2});
}

// None in, none out.
void add_index_arithmetic(Table& table) {
  table.add<2, DType::kIndex>("+", GPUBASE_VALUE((a | b) < 0 ? -1 : a + b));
  table.add<2, DType::kIndex>("-", GPUBASE_VALUE((a | b) < 0 ? -1 : a - b));
  table.add<2, DType::kIndex>("*", GPUBASE_VALUE((a | b) < 0 ? -1 : a * b));
  table.add<2, DType::kIndex>("%%", GPUBASE_VALUE(a < 0 || b <= 0 ? -1 : a % b), {2});
  table.add<2, DType::kIndex>("%/%", GPUBASE_VALUE(a < 0 || b <= 0 ? -1 : a / b), {2});
  table.add<2, DType::kIndex>("if_below", GPUBASE_VALUE(a < b ? a : -1));
}

}  // namespace

void add_arithmetic(Table& table) {
  add_real_arithmetic(table);
  add_integer_arithmetic(table);
  add_index_arithmetic(table);
}

}  // namespace gpubase::ops
