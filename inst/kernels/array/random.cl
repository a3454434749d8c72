// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011), and number `index` of the uniforms and
// normals of a seed. Users' kernels and src/runtime/random.h include this too, so it needs few
// macros, and its names have prefixes.

typedef struct {
  unsigned a, b, c, d;
} gpubase_words;

HELPER void gpubase_philox(gpubase_words* x, unsigned key0, unsigned key1) {
  UNROLLED for (int turn = 0; turn < 10; ++turn) {
    const unsigned first = 0xD2511F53U, second = 0xCD9E8D57U, a = x->a, c = x->c;
    x->a = mul_hi(second, c) ^ x->b ^ key0;
    x->b = second * c;
    x->c = mul_hi(first, a) ^ x->d ^ key1;
    x->d = first * a;
    key0 += 0x9E3779B9U;
    key1 += 0xBB67AE85U;
  }
}

// A block gives two neighbours. Uniforms are of kind 0 and normals of kind 1, so that one seed can
// serve both.
HELPER void gpubase_block(gpubase_words* x, u64 seed, u64 index, unsigned kind) {
  const u64 number = index >> 1;
  x->a = (unsigned)number;
  x->b = (unsigned)(number >> 32);
  x->c = kind;
  x->d = 0;
  gpubase_philox(x, (unsigned)seed, (unsigned)(seed >> 32));
}

// The middle of one of 2^23 equal steps, so never 0 or 1.
HELPER float gpubase_unit_float(unsigned word) { return ((float)(word >> 9) + 0.5F) * 0x1p-23F; }

HELPER float gpu_runif_float(u64 seed, u64 index) {
  gpubase_words x;
  gpubase_block(&x, seed, index, 0);
  return gpubase_unit_float(index & 1 ? x.c : x.a);
}

// Box and Muller's method gives a pair of normals. The angle is within 45 degrees of an axis, which
// two spare bits choose.
HELPER float gpu_rnorm_float(u64 seed, u64 index) {
  gpubase_words x;
  gpubase_block(&x, seed, index, 1);
  const float radius = sqrt(-2 * log(((float)x.a + 0.5F) * 0x1p-32F));
  const float angle = (gpubase_unit_float(x.c) - 0.5F) * 1.5707963F;
  const float coordinate = (x.d ^ (unsigned)index) & 1 ? sin(angle) : cos(angle);
  return (x.d & 2 ? -radius : radius) * coordinate;
}

#if HAS_DOUBLES
// The same with 2^52 steps.
HELPER double gpubase_unit(unsigned high, unsigned low) {
  const u64 steps = ((u64)high << 32 | low) >> 12;
  return as_double((u64)0x3FF << 52 | steps) - (1 - 0x1p-53);
}

HELPER double gpu_runif(u64 seed, u64 index) {
  gpubase_words x;
  gpubase_block(&x, seed, index, 0);
  return gpubase_unit(index & 1 ? x.c : x.a, index & 1 ? x.d : x.b);
}

// These three Taylor series are good to the last digit or so. Unlike the library's functions they
// have no branches, so the compiler computes them once for both normals of a pair.
#define GPUBASE_TERM(coefficient) series = MULTIPLY_ADD(series, square, coefficient)

// For a normal, positive x.
HELPER double gpubase_log(double x) {
  const u64 bits = (u64)as_long(x);
  const int exponent = (int)((bits + ((u64)0x95F62 << 32)) >> 52) - 1023;
  const double near_one = as_double(bits - ((u64)exponent << 52));
  const double ratio = (near_one - 1) / (near_one + 1), square = ratio * ratio;
  double series = 2.0 / 19;
  GPUBASE_TERM(2.0 / 17), GPUBASE_TERM(2.0 / 15), GPUBASE_TERM(2.0 / 13), GPUBASE_TERM(2.0 / 11);
  GPUBASE_TERM(2.0 / 9), GPUBASE_TERM(2.0 / 7), GPUBASE_TERM(2.0 / 5), GPUBASE_TERM(2.0 / 3);
  GPUBASE_TERM(2.0);
  return MULTIPLY_ADD(series, ratio, exponent * 0.6931471805599453);
}

HELPER double gpubase_sin(double angle) {
  const double square = angle * angle;
  double series = -1 / 1307674368000.0;
  GPUBASE_TERM(1 / 6227020800.0), GPUBASE_TERM(-1 / 39916800.0), GPUBASE_TERM(1 / 362880.0);
  GPUBASE_TERM(-1 / 5040.0), GPUBASE_TERM(1 / 120.0), GPUBASE_TERM(-1 / 6.0), GPUBASE_TERM(1.0);
  return series * angle;
}

HELPER double gpubase_cos(double angle) {
  const double square = angle * angle;
  double series = 1 / 20922789888000.0;
  GPUBASE_TERM(-1 / 87178291200.0), GPUBASE_TERM(1 / 479001600.0), GPUBASE_TERM(-1 / 3628800.0);
  GPUBASE_TERM(1 / 40320.0), GPUBASE_TERM(-1 / 720.0), GPUBASE_TERM(1 / 24.0), GPUBASE_TERM(-0.5);
  return GPUBASE_TERM(1.0);
}

HELPER double gpu_rnorm(u64 seed, u64 index) {
  gpubase_words x;
  gpubase_block(&x, seed, index, 1);
  const double radius = sqrt(-2 * gpubase_log(gpubase_unit(x.a, x.b)));
  const double angle = (gpubase_unit(x.c, x.d) - 0.5) * 1.5707963267948966;
  const double sine = gpubase_sin(angle), cosine = gpubase_cos(angle);
  return (x.d & 2 ? -radius : radius) * ((x.d ^ (unsigned)index) & 1 ? sine : cosine);
}
#endif
