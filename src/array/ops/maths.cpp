#include <mutex>

#include "array/ops/table.h"

namespace gpubase::ops {
namespace {

using std::acos, std::acosh, std::asin, std::asinh, std::atan, std::atan2, std::atanh, std::cos,
    std::cosh, std::expm1, std::hypot, std::ldexp, std::log10, std::log2, std::logb, std::sin,
    std::sinh, std::sqrt, std::tan, std::tanh, std::tgamma, std::trunc;

// The C library's lgamma() writes the sign into a global variable.
template <class Real>
Real lgamma(Real x) {
#ifdef __GLIBC__
  int sign = 0;
  return static_cast<Real>(lgamma_r(x, &sign));
#else
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  return std::lgamma(x);
#endif
}

constexpr Traits kTotal{kLibraryCall};
// Undefined for some arguments.
constexpr Traits kPartial{kLibraryCall, Warning::kNanProduced};
constexpr Traits kLongPartial{kLongBody, Warning::kNanProduced};

void add_rounding(Table& table) {
  table.real<1>("sign", GPUBASE_VALUE(a > 0 ? 1 : a < 0 ? -1 : 0));
  table.real<1>("floor", GPUBASE_VALUE(floor(a)));
  table.real<1>("ceiling", GPUBASE_VALUE(ceil(a)));
  table.real<1>("trunc", GPUBASE_VALUE(trunc(a)));
  table.real<1>("round", GPUBASE_VALUE(rint(a)));

  // As R 4: the nearer of the two candidates as they are stored, and the even one in a tie.
  table.real<2>("round_to", GPUBASE_BODY({
    const real digits = floor(b + (real)0.5);
    const real size = fabs(a);
    if (digits == 0) return rint(a);
    if (a == 0 || isinf(a)) return a;
    if (digits + (logb(size) + (real)0.5) * (real)0.30103 > (sizeof(real) == 8 ? 15 : 8)) return a;
    real unit = fabs(digits) > 22 ? pow((real)10, fabs(digits)) : 1;
    for (int k = 0; fabs(digits) <= 22 && k < fabs(digits); ++k) unit *= 10;
    if (isinf(unit)) return digits > 0 ? a : 0;
    const real units = digits > 0 ? size * unit : size / unit;
    const real down = digits > 0 ? floor(units) / unit : floor(units) * unit;
    const real up = digits > 0 ? ceil(units) / unit : ceil(units) * unit;
    const bool is_even = fmod(floor(units), (real)2) == 0;
    return copysign(
        size - down < up - size || (size - down == up - size && is_even) ? down : up, a);
  }),
      {kLongBody});

  table.real<2>("signif", GPUBASE_BODY({
    if (a == 0 || isinf(a) || b > (sizeof(real) == 8 ? 22 : 9)) return a;
    const real places = (b < 1 ? 1 : floor(b + (real)0.5)) - 1 - floor(log10(fabs(a)));
    // The unit of a tiny number overflows, so it comes in two factors.
    const real spare = places > 30 ? (real)1e30 : 1;
    const real rest = places > 30 ? places - 30 : fabs(places);
    real unit = rest > 22 ? pow((real)10, rest) : 1;
    for (int k = 0; rest <= 22 && k < rest; ++k) unit *= 10;
    const real rounded = places > 0 ? rint(a * spare * unit) / unit / spare : rint(a / unit) * unit;
    return isinf(rounded) ? trunc(a / unit) * unit : rounded;
  }),
      {kLongBody});
}

void add_logarithms(Table& table) {
  table.real<1>("sqrt", GPUBASE_VALUE(sqrt(a)), {2, Warning::kNanProduced});
  table.real<1>("exp", GPUBASE_VALUE(exp(a)), kTotal);
  table.real<1>("expm1", GPUBASE_VALUE(expm1(a)), kTotal);
  table.real<1>("log", GPUBASE_VALUE(log(a)), kPartial);
  table.real<1>("log1p", GPUBASE_VALUE(log1p(a)), kPartial);
  table.real<1>("xlogx", GPUBASE_VALUE(a > 0 ? a * log(a) : 0), kTotal);

  // Code that counts digits needs these exact at whole powers, which a GPU does not promise.
  table.real<1>("log2", GPUBASE_BODY({
    const real power = log2(a);
    return isfinite(power) && ldexp((real)1, (int)rint(power)) == a ? rint(power) : power;
  }),
      kPartial);
  table.real<1>("log10", GPUBASE_BODY({
    const real power = log10(a);
    const real whole = rint(power);
    if (!(fabs(power - whole) < (real)1e-5) || fabs(whole) > 22) return power;
    real exact = 1;
    for (int k = 0; k < fabs(whole); ++k) exact *= 10;
    return a == (whole < 0 ? 1 / exact : exact) ? whole : power;
  }),
      kPartial);
}

void add_trigonometry(Table& table) {
  table.real<1>("cos", GPUBASE_VALUE(cos(a)), kPartial);
  table.real<1>("sin", GPUBASE_VALUE(sin(a)), kPartial);
  table.real<1>("tan", GPUBASE_VALUE(tan(a)), kPartial);
  table.real<1>("acos", GPUBASE_VALUE(acos(a)), kPartial);
  table.real<1>("asin", GPUBASE_VALUE(asin(a)), kPartial);
  table.real<1>("atan", GPUBASE_VALUE(atan(a)), kTotal);
  table.real<2>("atan2", GPUBASE_VALUE(atan2(a, b)), kTotal);
  table.real<2, Missing::kInBody>("hypot", GPUBASE_VALUE(hypot(a, b)), kTotal);
  table.real<1>("cosh", GPUBASE_VALUE(cosh(a)), kTotal);
  table.real<1>("sinh", GPUBASE_VALUE(sinh(a)), kTotal);
  table.real<1>("tanh", GPUBASE_VALUE(tanh(a)), kTotal);
  table.real<1>("acosh", GPUBASE_VALUE(a < 1 ? FLOAT_NAN : acosh(a)), kPartial);
  table.real<1>("asinh", GPUBASE_VALUE(asinh(a)), kTotal);
  table.real<1>("atanh", GPUBASE_VALUE(atanh(a)), kPartial);

  // Whole turns are taken off exactly, so the zeros and poles are where they belong.
  table.real<1>("sinpi", GPUBASE_BODY({
    const real rest = a - rint(a);
    return rest == 0 ? 0 : sin((real)PI * (fmod(rint(a), (real)2) == 0 ? rest : -rest));
  }),
      kPartial);
  table.real<1>("cospi", GPUBASE_BODY({
    const real rest = (real)0.5 - fabs(a - rint(a));
    return rest == 0 ? 0 : sin((real)PI * (fmod(rint(a), (real)2) == 0 ? rest : -rest));
  }),
      kPartial);
  table.real<1>("tanpi", GPUBASE_BODY({
    const real rest = a - rint(a);
    if (fabs(rest) == (real)0.5) return FLOAT_NAN;
    return fabs(rest) == (real)0.25 ? 4 * rest : tan((real)PI * rest);
  }),
      kPartial);
}

void add_gammas(Table& table) {
  table.real<1>(
      "lgamma", GPUBASE_VALUE(a <= 0 && a == floor(a) ? FLOAT_INFINITY : lgamma(a)), {kLongBody});

  table.real<1>("gamma", GPUBASE_BODY({
    if (a != floor(a) || a > 23) return tgamma(a);
    real factorial = a > 0 ? 1 : FLOAT_NAN;
    for (int k = 2; k < a; ++k) factorial *= k;
    return factorial;
  }),
      kLongPartial);

  // Both reflect a negative argument, step it up to 10, and there sum the asymptotic series.
  table.real<1>("digamma", GPUBASE_BODY({
    if (a <= 0 && a == floor(a)) return FLOAT_NAN;
    real x = a < 0 ? 1 - a : a;
    real sum = a < 0 ? -(real)PI / tan((real)PI * (a - rint(a))) : 0;
    while (x < 10) {
      sum -= 1 / x;
      x += 1;
    }
    const real s = 1 / (x * x);
    const real tail = (real)1 / 240 - s * ((real)1 / 132 - s * ((real)691 / 32760 - s / 12));
    const real series = (real)1 / 12 - s * ((real)1 / 120 - s * ((real)1 / 252 - s * tail));
    return sum + (log(x) - 1 / (2 * x) - s * series);
  }),
      kLongPartial);

  table.real<1>("trigamma", GPUBASE_BODY({
    if (a <= 0 && a == floor(a)) return FLOAT_INFINITY;
    real x = a < 0 ? 1 - a : a;
    real sum = 0;
    while (x < 10) {
      sum += 1 / (x * x);
      x += 1;
    }
    const real s = 1 / (x * x);
    const real tail = (real)1 / 30 - s * ((real)5 / 66 - s * ((real)691 / 2730 - s * 7 / 6));
    const real series = (real)1 / 6 - s * ((real)1 / 30 - s * ((real)1 / 42 - s * tail));
    sum += (1 + s * series) / x + s / 2;
    if (a > 0) return sum;
    const real root = (real)PI / sin((real)PI * (a - rint(a)));
    return root * root - sum;
  }),
      {kLongBody});
}

}  // namespace

void add_maths(Table& table) {
  add_rounding(table);
  add_logarithms(table);
  add_trigonometry(table);
  add_gammas(table);
}

}  // namespace gpubase::ops
