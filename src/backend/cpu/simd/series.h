#pragma once

#include "backend/cpu/simd/coefficients.h"
#include "backend/cpu/simd/instructions.h"

// Polynomials, and numbers with twice the digits of a double.
namespace gpubase::cpu::maths {

constexpr double kInfinity = __builtin_inf();
constexpr double kNan = __builtin_nan("");

// The terms from kFirst on at every kStep, by Horner's rule.
template <int kFirst, int kStep, int kTerms>
GPUBASE_STEP Vector some_terms(const double (&terms)[kTerms], Vector power) {
  if constexpr (kFirst + kStep >= kTerms) {
    return splat(terms[kFirst]);
  } else {
    return some_terms<kFirst + kStep, kStep>(terms, power) * power + terms[kFirst];
  }
}

// Several chains run side by side. The largest terms come last, which keeps the rounding small.
template <int kTerms>
GPUBASE_STEP Vector polynomial(const double (&terms)[kTerms], Vector x) {
  const Vector square = x * x;
  if constexpr (kTerms < 16) {
    return (some_terms<2, 2>(terms, square) * x + some_terms<1, 2>(terms, square)) * x + terms[0];
  } else {
    const Vector fourth = square * square;
    const Vector early = some_terms<3, 4>(terms, fourth) * x + some_terms<2, 4>(terms, fourth);
    const Vector late = some_terms<5, 4>(terms, fourth) * x + some_terms<4, 4>(terms, fourth);
    return ((late * square + early) * x + terms[1]) * x + terms[0];
  }
}

namespace {

// A sum that has not been rounded.
struct Pair {
  Vector head;
  Vector tail;
};

}  // namespace

GPUBASE_STEP Vector rounded(const Pair& x) { return x.head + x.tail; }

// The first term is 0, or has at least the exponent of the second.
GPUBASE_STEP Pair exact_sum(Vector larger, Vector smaller) {
  const Vector sum = larger + smaller;
  return {sum, (larger - sum) + smaller};
}

GPUBASE_STEP Pair exact_product(Vector a, Vector b) {
  const Vector product = a * b;
  return {product, product_error(a, b, product)};
}

// The tails must be far smaller than the heads.
GPUBASE_STEP Pair times(const Pair& x, Vector factor) {
  const Pair product = exact_product(x.head, factor);
  return {product.head, x.tail * factor + product.tail};
}

GPUBASE_STEP Pair times(const Pair& x, const double (&constant)[2]) {
  const Pair product = times(x, splat(constant[0]));
  return {product.head, x.head * constant[1] + product.tail};
}

}  // namespace gpubase::cpu::maths
