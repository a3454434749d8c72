// OpenCL C's mathematical functions on CUDA. Each is one line for scalars, and takes vectors too.

#define GPUBASE_ON_VECTORS(name, type, sign)                      \
  template <class... A, int N = kWidest<A...>, When<(N > 1)> = 0> \
  auto name(A... a) {                                             \
    using Scalar = decltype(name(component(a, 0)...));            \
    GPUBASE_EACH(type, N, sign name(component(a, at)...))         \
  }
#define GPUBASE_FOR(real, type, name, parameters, ...) \
  HELPER type name parameters {                        \
    using T = real;                                    \
    return __VA_ARGS__;                                \
  }

// What follows `name` is the body, in which T is float or double.
#define GPUBASE_REAL(name, parameters, ...)                          \
  GPUBASE_FOR(float, float, name, parameters(float), __VA_ARGS__)    \
  GPUBASE_FOR(double, double, name, parameters(double), __VA_ARGS__) \
  GPUBASE_ON_VECTORS(name, Scalar, +)
#define GPUBASE_TEST(name, parameters, ...)                             \
  GPUBASE_FOR(float, int, name, parameters(float), bool(__VA_ARGS__))   \
  GPUBASE_FOR(double, int, name, parameters(double), bool(__VA_ARGS__)) \
  GPUBASE_ON_VECTORS(name, Signed<Element<A...>>, -)
// For whole numbers too. T is the first argument's type if all are of one size, as with two chars.
#define GPUBASE_NUMBER(name, type, parameters, ...)                                           \
  template <class A, class B = A, class C = A, When<kWidest<A, B, C> == 1> = 0,               \
            class T =                                                                         \
                Either<sizeof(A) + sizeof(B) + sizeof(C) <= 6, A, decltype(A() + B() + C())>> \
  type name parameters {                                                                      \
    return __VA_ARGS__;                                                                       \
  }                                                                                           \
  GPUBASE_ON_VECTORS(name, Scalar, +)

#define GPUBASE_X(T) (T x)
#define GPUBASE_XY(T) (T x, T y)
#define GPUBASE_XYZ(T) (T x, T y, T z)
#define GPUBASE_XN(T) (T x, int n)
#define GPUBASE_1(name, ...) GPUBASE_REAL(name, GPUBASE_X, __VA_ARGS__)
#define GPUBASE_2(name, ...) GPUBASE_REAL(name, GPUBASE_XY, __VA_ARGS__)
#define GPUBASE_3(name, ...) GPUBASE_REAL(name, GPUBASE_XYZ, __VA_ARGS__)
#define GPUBASE_CUDA(name, ...) \
  (sizeof(T) == 4 ? T(::name##f(__VA_ARGS__)) : T(::name(__VA_ARGS__)))
#define GPUBASE_SAME_1(name) GPUBASE_1(name, GPUBASE_CUDA(name, x))
#define GPUBASE_SAME_2(name) GPUBASE_2(name, GPUBASE_CUDA(name, x, y))
#define GPUBASE_ROUGH(name, parameters, ...)           \
  GPUBASE_REAL(native_##name, parameters, __VA_ARGS__) \
  GPUBASE_REAL(half_##name, parameters, __VA_ARGS__)
#define GPUBASE_FAST(name) GPUBASE_ROUGH(name, GPUBASE_X, sizeof(T) == 4 ? __##name##f(x) : name(x))

// clang-format off
GPUBASE_SAME_1(acos) GPUBASE_SAME_1(acosh) GPUBASE_SAME_1(asin) GPUBASE_SAME_1(asinh)
GPUBASE_SAME_1(atan) GPUBASE_SAME_1(atanh) GPUBASE_SAME_1(cbrt) GPUBASE_SAME_1(ceil)
GPUBASE_SAME_1(cos) GPUBASE_SAME_1(cosh) GPUBASE_SAME_1(cospi) GPUBASE_SAME_1(erf)
GPUBASE_SAME_1(erfc) GPUBASE_SAME_1(exp) GPUBASE_SAME_1(exp2) GPUBASE_SAME_1(exp10)
GPUBASE_SAME_1(expm1) GPUBASE_SAME_1(fabs) GPUBASE_SAME_1(floor) GPUBASE_SAME_1(lgamma)
GPUBASE_SAME_1(log) GPUBASE_SAME_1(log2) GPUBASE_SAME_1(log10) GPUBASE_SAME_1(log1p)
GPUBASE_SAME_1(logb) GPUBASE_SAME_1(rint) GPUBASE_SAME_1(round) GPUBASE_SAME_1(rsqrt)
GPUBASE_SAME_1(sin) GPUBASE_SAME_1(sinh) GPUBASE_SAME_1(sinpi) GPUBASE_SAME_1(sqrt)
GPUBASE_SAME_1(tan) GPUBASE_SAME_1(tanh) GPUBASE_SAME_1(tgamma) GPUBASE_SAME_1(trunc)
GPUBASE_SAME_2(atan2) GPUBASE_SAME_2(copysign) GPUBASE_SAME_2(fdim) GPUBASE_SAME_2(fmax)
GPUBASE_SAME_2(fmin) GPUBASE_SAME_2(fmod) GPUBASE_SAME_2(hypot) GPUBASE_SAME_2(nextafter)
GPUBASE_SAME_2(pow) GPUBASE_SAME_2(remainder)

GPUBASE_TEST(isequal, GPUBASE_XY, x == y)
GPUBASE_TEST(isnotequal, GPUBASE_XY, x != y)
GPUBASE_TEST(isgreater, GPUBASE_XY, x > y)
GPUBASE_TEST(isgreaterequal, GPUBASE_XY, x >= y)
GPUBASE_TEST(isless, GPUBASE_XY, x < y)
GPUBASE_TEST(islessequal, GPUBASE_XY, x <= y)
GPUBASE_TEST(islessgreater, GPUBASE_XY, x < y || x > y)
GPUBASE_TEST(isordered, GPUBASE_XY, x == x && y == y)
GPUBASE_TEST(isunordered, GPUBASE_XY, x != x || y != y)
GPUBASE_TEST(isnan, GPUBASE_X, x != x)
GPUBASE_TEST(isinf, GPUBASE_X, fabs(x) == INFINITY)
GPUBASE_TEST(isfinite, GPUBASE_X, fabs(x) < INFINITY)
GPUBASE_TEST(isnormal, GPUBASE_X, isfinite(x) && fabs(x) >= T(sizeof(T) == 4 ? FLT_MIN : DBL_MIN))
GPUBASE_TEST(signbit, GPUBASE_X, reinterpret<Signed<T>>(x) < 0)

GPUBASE_1(acospi, acos(x) / T(M_PI))
GPUBASE_1(asinpi, asin(x) / T(M_PI))
GPUBASE_1(atanpi, atan(x) / T(M_PI))
GPUBASE_2(atan2pi, atan2(x, y) / T(M_PI))
GPUBASE_1(tanpi, sinpi(x) / cospi(x))
GPUBASE_1(degrees, x * T(180 / M_PI))
GPUBASE_1(radians, x * T(M_PI / 180))
GPUBASE_1(sign, x != x ? 0 : x == 0 ? x : copysign(T(1), x))
GPUBASE_2(maxmag, fabs(x) > fabs(y) ? x : fabs(y) > fabs(x) ? y : fmax(x, y))
GPUBASE_2(minmag, fabs(x) < fabs(y) ? x : fabs(y) < fabs(x) ? y : fmin(x, y))
GPUBASE_2(step, y < x ? 0 : 1)
GPUBASE_2(powr, x < 0 || isnan(y * log(x)) ? T(NAN) : pow(fabs(x), y))
GPUBASE_3(fma, GPUBASE_CUDA(fma, x, y, z))
GPUBASE_3(mad, fma(x, y, z))
GPUBASE_3(mix, x + (y - x) * z)
GPUBASE_3(smoothstep, z = fmin(fmax((z - x) / (y - x), T(0)), T(1)), z * z * (3 - 2 * z))
GPUBASE_REAL(ldexp, GPUBASE_XN, GPUBASE_CUDA(ldexp, x, n))
GPUBASE_REAL(pown, GPUBASE_XN, pow(double(x), double(n)))

// 1 / n is rounded, which a step of Newton's method makes up for.
HELPER double positive_root(double x, int n) {
  const double root = pow(x, 1.0 / n), excess = pown(root, n) / x - 1;
  return isnormal(x) && isfinite(excess) ? root - root * excess / n : root;
}
GPUBASE_REAL(rootn, GPUBASE_XN, n == 0 || (x < 0 && n % 2 == 0)
    ? T(NAN) : copysign(T(positive_root(fabs(x), n)), n % 2 == 0 ? T(1) : x))

GPUBASE_FAST(cos) GPUBASE_FAST(sin) GPUBASE_FAST(tan) GPUBASE_FAST(exp) GPUBASE_FAST(exp10)
GPUBASE_FAST(log) GPUBASE_FAST(log2) GPUBASE_FAST(log10)
GPUBASE_ROUGH(exp2, GPUBASE_X, exp2(x)) GPUBASE_ROUGH(sqrt, GPUBASE_X, sqrt(x))
GPUBASE_ROUGH(rsqrt, GPUBASE_X, rsqrt(x)) GPUBASE_ROUGH(recip, GPUBASE_X, 1 / x)
GPUBASE_ROUGH(divide, GPUBASE_XY, x / y) GPUBASE_ROUGH(powr, GPUBASE_XY, powr(x, y))

template <class T> T upper_half(T x, T y) {
  constexpr bool kIsSigned = T(-1) < 0;
  if constexpr (sizeof(T) == 8) return kIsSigned ? __mul64hi(x, y) : __umul64hi(x, y);
  else if constexpr (sizeof(T) == 4) return kIsSigned ? __mulhi(x, y) : __umulhi(x, y);
  else return Either<kIsSigned, long long, ulong>(x) * y >> 8 * sizeof(T);
}
template <class T> T rotated(Unsigned<T> x, uint by) {
  constexpr uint kLast = 8 * sizeof(T) - 1;
  return x << (by & kLast) | x >> (-by & kLast);
}
template <class T> Unsigned<T> distance_between(T x, T y) {
  static_assert(kIsWhole<T>, "abs() is for whole numbers; use fabs()");
  return x > y ? Unsigned<T>(x) - Unsigned<T>(y) : Unsigned<T>(y) - Unsigned<T>(x);
}

GPUBASE_NUMBER(min, T, (A x, B y), T(y) < T(x) || x != x ? T(y) : T(x))
GPUBASE_NUMBER(max, T, (A x, B y), T(x) < T(y) || x != x ? T(y) : T(x))
GPUBASE_NUMBER(clamp, T, (A x, B low, C high), min(max(T(x), T(low)), T(high)))
GPUBASE_NUMBER(abs, Unsigned<T>, (A x), distance_between<T>(x, 0))
GPUBASE_NUMBER(abs_diff, Unsigned<T>, (A x, B y), distance_between<T>(x, y))
GPUBASE_NUMBER(hadd, T, (A x, B y), (x >> 1) + (y >> 1) + (x & y & 1))
GPUBASE_NUMBER(rhadd, T, (A x, B y), (x >> 1) + (y >> 1) + ((x | y) & 1))
GPUBASE_NUMBER(mul_hi, T, (A x, B y), upper_half<T>(x, y))
GPUBASE_NUMBER(mad_hi, T, (A x, B y, C z), upper_half<T>(x, y) + z)
GPUBASE_NUMBER(mul24, T, (A x, B y), x * y)
GPUBASE_NUMBER(mad24, T, (A x, B y, C z), x * y + z)
GPUBASE_NUMBER(rotate, A, (A x, B by), rotated<A>(x, by))
GPUBASE_NUMBER(clz, A, (A x), __clzll(Unsigned<A>(x)) - 64 + 8 * sizeof(A))
GPUBASE_NUMBER(popcount, A, (A x), __popcll(Unsigned<A>(x)))
GPUBASE_NUMBER(ilogb, int, (A x), x != x ? INT_MAX : ::ilogb(double(x)))
GPUBASE_NUMBER(bitselect, A, (A x, B y, C mask), reinterpret<A>(Unsigned<A>(
    (reinterpret<Unsigned<A>>(x) & ~reinterpret<Unsigned<A>>(mask)) |
    (reinterpret<Unsigned<A>>(y) & reinterpret<Unsigned<A>>(mask)))))

// These have a second result, and take scalars alone.
#define GPUBASE_TWO_RESULTS(T) \
  HELPER T sincos(T x, T* cosine) { return *cosine = cos(x), sin(x); } \
  HELPER T frexp(T x, int* exponent) { return ::frexp(double(x), exponent); } \
  HELPER T remquo(T x, T y, int* quotient) { return ::remquo(double(x), double(y), quotient); } \
  HELPER T modf(T x, T* whole) { return *whole = trunc(x), copysign(isinf(x) ? 0 : x - *whole, x); } \
  HELPER T lgamma_r(T x, int* sign) { return *sign = signbit(tgamma(x)) ? -1 : 1, lgamma(x); } \
  HELPER T fract(T x, T* whole) { \
    *whole = floor(x); \
    return isinf(x) ? copysign(T(0), x) : x == 0 || x != x ? x : fmin(x - *whole, nextafter(T(1), T(0))); \
  }
GPUBASE_TWO_RESULTS(float) GPUBASE_TWO_RESULTS(double)
    // clang-format on

    HELPER float nan(uint) {
  return NAN;
}
HELPER double nan(ulong) { return NAN; }

// A scalar is true unless it is 0, and a vector's component if its highest bit is set.
template <class A, class B, class Test>
auto select(A no, B yes, Test test) {
  if constexpr (kWidth<Test> == 1) {
    return test ? yes : no;
  } else {
    GPUBASE_EACH(Element<A>, kWidth<A>, Signed<Element<Test>>(test[at]) < 0 ? yes[at] : no[at])
  }
}

template <class A>
int any(A x) {
  int found = 0;
  for (int at = 0; at < kWidth<A>; ++at) found |= component(x, at) < 0;
  return found;
}
template <class A>
int all(A x) {
  return !any(A(~x));
}

template <class A>
Element<A> dot(A x, A y) {
  Element<A> total = 0;
  for (int at = 0; at < kWidth<A>; ++at) total += component(x, at) * component(y, at);
  return total;
}
template <class T, int N>
Vector<T, N> cross(Vector<T, N> x, Vector<T, N> y) {
  GPUBASE_EACH(T, N,
               at == 3 ? 0 : x[(at + 1) % 3] * y[(at + 2) % 3] - x[(at + 2) % 3] * y[(at + 1) % 3])
}

#define GPUBASE_GEOMETRY(prefix, size)          \
  template <class A>                            \
  Element<A> prefix##length(A x) {              \
    return size;                                \
  }                                             \
  template <class A>                            \
  Element<A> prefix##distance(A x, A y) {       \
    return prefix##length(x - y);               \
  }                                             \
  template <class A>                            \
  A prefix##normalize(A x) {                    \
    const Element<A> whole = prefix##length(x); \
    return whole == 0 ? x : x / whole;          \
  }

// Without overflow in the squares.
template <class A>
Element<A> careful_length(A x) {
  const auto part = [&](int at) { return at < kWidth<A> ? component(x, at) : 0; };
  using T = Element<A>;
  return GPUBASE_CUDA(norm4d, part(0), part(1), part(2), part(3));
}
GPUBASE_GEOMETRY(, careful_length(x))
GPUBASE_GEOMETRY(fast_, sqrt(dot(x, x)))
