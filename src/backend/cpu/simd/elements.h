#pragma once

#include "backend/cpu/simd/gammas.h"
#include "backend/cpu/simd/logistic.h"
#include "backend/cpu/simd/normal.h"
#include "backend/cpu/simd/power.h"
#include "backend/cpu/simd/trigonometry.h"

// The vector maths as loops over the elements of arrays.
namespace gpubase::cpu {

template <class... Operands>
static constexpr int arity_of(Vector (*)(Operands...)) {
  return sizeof...(Operands);
}

// There is one copy of each function's machine code, so an element's bits depend on nothing else.
template <auto kFunction, int... kOperand>
__attribute__((flatten, noinline)) static bool over_vectors(const double* const* operands,
                                                            double* result, Size count) {
  const double* const from[] = {operands[kOperand]...};
  Vector nans{};
  for (Size at = 0; at < count; at += kWidth) {
    const Vector value = kFunction(load(from[kOperand] + at)...);
    nans = maths::is_nan(value) ? value : nans;
    store(result + at, value);
  }
  return maths::any_lane(maths::is_nan(nans));
}

// A power has so long a chain of steps that a processor overlaps more of them in two loops.
__attribute__((flatten, noinline)) static bool powers(const double* const* operands, double* result,
                                                      Size count) {
  constexpr Size kRun = 32 * kWidth;
  Vector nans{};
  for (Size first = 0; first < count; first += kRun) {
    const double* bases = operands[0] + first;
    const double* exponents = operands[1] + first;
    const Size run = std::min(kRun, count - first);
    maths::Pair logarithms[kRun / kWidth];
    maths::Pair* logarithm = logarithms;
    for (Size at = 0; at < run; at += kWidth)
      *logarithm++ = maths::log_of_power(load(bases + at), load(exponents + at));
    logarithm = logarithms;
    for (Size at = 0; at < run; at += kWidth) {
      const Vector value = maths::power(*logarithm++, load(bases + at), load(exponents + at));
      nans = maths::is_nan(value) ? value : nans;
      store(result + first + at, value);
    }
  }
  return maths::any_lane(maths::is_nan(nans));
}

template <auto kFunction, int... kOperand>
static constexpr auto loop_over(std::integer_sequence<int, kOperand...>) {
  return over_vectors<kFunction, kOperand...>;
}

template <auto kFunction>
static constexpr ElementFunction row(const char* name, bool serves_floats = true) {
  constexpr int kArity = arity_of(kFunction);
  return {name, kArity, loop_over<kFunction>(std::make_integer_sequence<int, kArity>()),
          serves_floats};
}

// Compilers leave the operation's own body as branches.
static inline Vector times_or_zero(Vector a, Vector b) {
  return a == 0 ? Vector{} : b == 0 ? Vector{} : a * b;
}

constexpr ElementFunction kElementFunctions[] = {
    row<times_or_zero>("times_or_zero", false),
    row<maths::floor>("floor"),
    row<maths::ceil>("ceiling"),
    row<maths::trunc>("trunc"),
    row<maths::rint>("round"),
    row<maths::round_to>("round_to", false),
    row<maths::sqrt>("sqrt"),
    {"^", 2, powers, true},
    row<maths::exp>("exp"),
    row<maths::expm1>("expm1"),
    row<maths::log>("log"),
    row<maths::log1p>("log1p"),
    row<maths::log2>("log2"),
    row<maths::log10>("log10"),
    row<maths::xlogx>("xlogx"),
    row<maths::sin>("sin"),
    row<maths::cos>("cos"),
    row<maths::tan>("tan"),
    row<maths::asin>("asin"),
    row<maths::acos>("acos"),
    row<maths::atan>("atan"),
    row<maths::atan2>("atan2"),
    row<maths::sinh>("sinh"),
    row<maths::cosh>("cosh"),
    row<maths::tanh>("tanh"),
    row<maths::asinh>("asinh"),
    row<maths::acosh>("acosh"),
    row<maths::atanh>("atanh"),
    row<maths::lgamma>("lgamma"),
    row<maths::digamma>("digamma"),
    row<maths::standardised>("pnorm_quantile"),
    row<maths::pnorm>("pnorm"),
    row<maths::log_pnorm>("log_pnorm"),
    row<maths::dnorm>("dnorm"),
    row<maths::log_dnorm>("log_dnorm"),
    row<maths::qnorm>("qnorm"),
    row<maths::standardised>("plogis_quantile"),
    row<maths::plogis>("plogis"),
    row<maths::log_plogis>("log_plogis"),
    row<maths::dlogis>("dlogis"),
    row<maths::qlogis>("qlogis"),
};

// Converts vectors while there are whole ones.
template <class To, class From>
static inline void copy_as(To* to, const From* from, Size count) {
  Size at = 0;
  if constexpr (!std::is_same_v<To, From>) {
    for (; at + kWidth <= count; at += kWidth) {
      HalfFloats floats;
      if constexpr (std::is_same_v<From, float>) {
        std::memcpy(&floats, from + at, sizeof floats);
        store(to + at, __builtin_convertvector(floats, Vector));
      } else {
        floats = __builtin_convertvector(load(from + at), HalfFloats);
        std::memcpy(to + at, &floats, sizeof floats);
      }
    }
  }
  for (; at < count; ++at) to[at] = static_cast<To>(from[at]);
}

// Works on copies in doubles, whose last element is repeated to fill a vector.
template <class Real>
static inline bool apply_to_copies(const ElementFunction& function, const void* const* operands,
                                   void* result, Size first, Size end) {
  constexpr Size kRun = 256;
  double copies[kMostOperands][kRun];
  double values[kRun];
  const double* from[kMostOperands];
  bool has_nan = false;
  for (Size at = first; at < end; at += kRun) {
    const Size count = std::min(kRun, end - at), padded = ceil_div(count, kWidth) * kWidth;
    for (int k = 0; k < function.arity; ++k) {
      copy_as(copies[k], static_cast<const Real*>(operands[k]) + at, count);
      for (Size i = count; i < padded; ++i) copies[k][i] = copies[k][count - 1];
      from[k] = copies[k];
    }
    has_nan |= function.loop(from, values, padded);
    copy_as(static_cast<Real*>(result) + at, values, count);
  }
  return has_nan;
}

static inline bool apply_to_doubles(const ElementFunction& function, const void* const* operands,
                                    void* result, Size count) {
  const double* from[kMostOperands];
  for (int k = 0; k < function.arity; ++k) from[k] = static_cast<const double*>(operands[k]);
  const Size whole = count / kWidth * kWidth;
  const bool has_nan = function.loop(from, static_cast<double*>(result), whole);
  if (whole == count) return has_nan;
  return apply_to_copies<double>(function, operands, result, whole, count) || has_nan;
}

static inline bool apply_to_floats(const ElementFunction& function, const void* const* operands,
                                   void* result, Size count) {
  return apply_to_copies<float>(function, operands, result, 0, count);
}

}  // namespace gpubase::cpu
