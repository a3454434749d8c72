#pragma once

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "backend/cpu/simd/vector.h"

// The few steps of the vector maths that each instruction set takes in its own way. AVX-512's are
// the masked forms, because GCC 12 warns of an undefined value in the others.
namespace gpubase::cpu::maths {

#define GPUBASE_STEP static inline __attribute__((always_inline))

using Mask = decltype(Vector{} < Vector{});

constexpr std::uint64_t kSignBit = std::uint64_t{1} << 63;
// Adding this rounds a number to a whole one, which is then in the low bits of the sum.
constexpr double kRounder = 0x1.8p52;

GPUBASE_STEP Bits bits_of(Vector x) { return reinterpret_cast<Bits>(x); }
GPUBASE_STEP Vector from_bits(Bits bits) { return reinterpret_cast<Vector>(bits); }
GPUBASE_STEP Vector fabs(Vector x) { return from_bits(bits_of(x) & ~kSignBit); }

// x, negated where `other` has a minus sign.
GPUBASE_STEP Vector times_sign(Vector x, Vector other) {
  return from_bits(bits_of(x) ^ (bits_of(other) & kSignBit));
}

// SSE2 cannot compare whole numbers of 64 bits.
GPUBASE_STEP Mask has_low_bit(Bits bits) { return times_sign(splat(1), from_bits(bits << 63)) < 0; }

GPUBASE_STEP Mask is_nan(Vector x) { return x != x; }  // NOLINT(misc-redundant-expression)
GPUBASE_STEP Mask both(Mask first, Mask second) { return first & second; }

GPUBASE_STEP bool any_lane(Mask holds) {
#if GPUBASE_SIMD_WIDTH == 8
  const auto lanes = reinterpret_cast<__m512i>(holds);
  return _mm512_test_epi64_mask(lanes, lanes) != 0;
#elif GPUBASE_SIMD_WIDTH == 4
  return _mm256_movemask_pd(reinterpret_cast<Vector>(holds)) != 0;
#elif defined(__SSE2__)
  return _mm_movemask_pd(reinterpret_cast<Vector>(holds)) != 0;
#else
  return (holds[0] | holds[1]) != 0;
#endif
}

GPUBASE_STEP bool all_lanes(Mask holds) { return !any_lane(~holds); }

GPUBASE_STEP Vector sqrt(Vector x) {
#if GPUBASE_SIMD_WIDTH == 8
  return _mm512_maskz_sqrt_pd(0xFF, x);
#elif GPUBASE_SIMD_WIDTH == 4
  return _mm256_sqrt_pd(x);
#elif defined(__SSE2__)
  return _mm_sqrt_pd(x);
#elif defined(__aarch64__)
  // The compiler's own would call the C library to set errno.
  asm("fsqrt %0.2d, %0.2d" : "+w"(x));
  return x;
#else
  return Vector{__builtin_sqrt(x[0]), __builtin_sqrt(x[1])};
#endif
}

// The nearest whole number, and the even one in a tie.
GPUBASE_STEP Vector rint(Vector x) {
#if GPUBASE_SIMD_WIDTH == 8
  return _mm512_maskz_roundscale_pd(0xFF, x, _MM_FROUND_TO_NEAREST_INT);
#elif GPUBASE_SIMD_WIDTH == 4
  return _mm256_round_pd(x, _MM_FROUND_TO_NEAREST_INT);
#elif defined(__SSE2__) && !defined(__SSE4_1__)
  const Vector size = fabs(x);
  return size < 0x1p52 ? times_sign(size + 0x1p52 - 0x1p52, x) : x;
#else
  return Vector{__builtin_rint(x[0]), __builtin_rint(x[1])};
#endif
}

// a b - product without a rounding, where `product` is the rounded a b.
GPUBASE_STEP Vector product_error(Vector a, Vector b, Vector product) {
#if GPUBASE_SIMD_WIDTH == 8
  return _mm512_fmsub_pd(a, b, product);
#elif GPUBASE_SIMD_WIDTH == 4
  return _mm256_fmsub_pd(a, b, product);
#elif defined(__FP_FAST_FMA) || defined(__FMA__) || defined(__aarch64__)
  return Vector{__builtin_fma(a[0], b[0], -product[0]), __builtin_fma(a[1], b[1], -product[1])};
#else
  constexpr std::uint64_t kUpperHalf = ~std::uint64_t{0} << 27;
  const Vector a_high = from_bits(bits_of(a) & kUpperHalf), a_low = a - a_high;
  const Vector b_high = from_bits(bits_of(b) & kUpperHalf), b_low = b - b_high;
  return a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low;
#endif
}

// x 2^power, for an x near 1 and a whole power of up to 2,000 in size. It may overflow or
// underflow.
GPUBASE_STEP Vector ldexp(Vector x, Vector power) {
#if GPUBASE_SIMD_WIDTH == 8
  return _mm512_maskz_scalef_pd(0xFF, x, power);
#else
  const Bits both_exponents = bits_of(power + (kRounder + 2 * 1023));
  const Bits first = both_exponents >> 1;
  return x * from_bits(first << 52) * from_bits((both_exponents - first) << 52);
#endif
}

}  // namespace gpubase::cpu::maths
