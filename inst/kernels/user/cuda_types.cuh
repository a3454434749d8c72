// OpenCL C's types for a user's kernel on CUDA; see docs/kernels.md. This and the other headers
// stand in a namespace, where they hide CUDA's own `int2` and `sincos`.

#define HELPER static __forceinline__
#define cl_khr_fp64 1
#define cl_khr_int64_base_atomics 1
#define cl_khr_int64_extended_atomics 1

using uchar = unsigned char;
using ushort = unsigned short;
using uint = unsigned;
using ulong = unsigned long long;
using ptrdiff_t = long long;
using intptr_t = long long;
using uintptr_t = ulong;

// NVRTC has no <type_traits>.
template <bool, class Yes, class No>
struct Choice {
  using Type = No;
};
template <class Yes, class No>
struct Choice<true, Yes, No> {
  using Type = Yes;
  using Enabled = int;
};
template <bool is_true, class Yes, class No>
using Either = typename Choice<is_true, Yes, No>::Type;
template <bool is_true>
using When = typename Choice<is_true, void, void>::Enabled;
// Takes no part in deduction.
template <class T>
using Same = Either<true, T, T>;
template <class T>
using Signed = Either<sizeof(T) == 1, char,
                      Either<sizeof(T) == 2, short, Either<sizeof(T) == 4, int, long long>>>;
template <class T>
using Unsigned = Either<sizeof(T) == 1, uchar,
                        Either<sizeof(T) == 2, ushort, Either<sizeof(T) == 4, uint, ulong>>>;
template <class T>
constexpr bool kIsWhole = T(0.5) == T(0);

// clang-format off
template <class T, int N> struct Components;
template <class T> struct alignas(2 * sizeof(T)) Components<T, 2> {
  union { T x, s0; }; union { T y, s1; };
};
template <class T> struct alignas(4 * sizeof(T)) Components<T, 3> {
  union { T x, s0; }; union { T y, s1; }; union { T z, s2; };
};
template <class T> struct alignas(4 * sizeof(T)) Components<T, 4> {
  union { T x, s0; }; union { T y, s1; }; union { T z, s2; }; union { T w, s3; };
};
// clang-format on

template <class T, int N>
struct Vector;

template <class T>
constexpr int kWidth = 1;
template <class T, int N>
constexpr int kWidth<Vector<T, N>> = N;
template <class... A>
constexpr int kWidest = ((kWidth<A> == 4) || ...)   ? 4
                        : ((kWidth<A> == 3) || ...) ? 3
                        : ((kWidth<A> == 2) || ...) ? 2
                                                    : 1;

// A scalar stands for each component.
template <class T>
constexpr T component(T scalar, int) {
  return scalar;
}
template <class T, int N>
constexpr T component(Vector<T, N> vector, int at) {
  return vector[at];
}

template <class T, int N>
struct Vector : Components<T, N> {
  Vector() = default;

  template <class Scalar, When<kWidth<Scalar> == 1> = 0, class = decltype(T(Scalar()))>
  constexpr Vector(Scalar all) : Components<T, N>{} {
    for (int at = 0; at < N; ++at) (*this)[at] = T(all);
  }

  template <class... A, When<(sizeof...(A) > 1 && (0 + ... + kWidth<A>) == N)> = 0>
  constexpr Vector(A... parts) : Components<T, N>{} {
    int filled = 0;
    (append(filled, parts), ...);
  }

  constexpr T& operator[](int at) {
    if constexpr (N > 3) {
      if (at == 3) return this->w;
    }
    if constexpr (N > 2) {
      if (at == 2) return this->z;
    }
    return at == 1 ? this->y : this->x;
  }
  constexpr T operator[](int at) const { return const_cast<Vector&>(*this)[at]; }

  // `v.zx` is rewritten as `v.pick<2, 0>()`. The results are const, so nothing is assigned to a
  // copy.
  template <int... at>
  constexpr const Either<sizeof...(at) == 1, T, Vector<T, sizeof...(at)>> pick() const {
    static_assert(((at < N) && ...), "the vector has no such component");
    return {(*this)[at]...};
  }
  template <int of_two, int first, int second>
  constexpr decltype(auto) pick_half() const {
    if constexpr (N == 2) {
      return pick<of_two>();
    } else {
      return pick<first, (second < N ? second : first)>();
    }
  }

 private:
  template <class Part>
  constexpr void append(int& filled, Part part) {
    for (int at = 0; at < kWidth<Part>; ++at) (*this)[filled++] = T(component(part, at));
  }
};

template <class T, int N>
using Widened = Either<N == 1, T, Vector<T, N>>;

// The type of the first vector's components, which scalars beside it are converted to.
template <class First, class... Rest>
constexpr auto leading_component(First first, Rest... rest) {
  if constexpr (kWidth < First >> 1 || sizeof...(Rest) == 0) {
    return component(first, 0);
  } else {
    return leading_component(rest...);
  }
}
template <class... A>
using Element = decltype(leading_component(A()...));

#define GPUBASE_EACH(type, count, value)                                   \
  Vector<type, count> result;                                              \
  _Pragma("unroll") for (int at = 0; at < count; ++at) result[at] = value; \
  return result;

#define GPUBASE_BINARY(op, type, sign)                                                           \
  template <class A, class B, int N = kWidest<A, B>, When<(N > 1)> = 0, class T = Element<A, B>> \
  auto operator op(A a, B b) {                                                                   \
    GPUBASE_EACH(type, N, sign(T(component(a, at)) op T(component(b, at))))                      \
  }
#define GPUBASE_ASSIGNING(op)                          \
  template <class T, int N, class B>                   \
  Vector<T, N>& operator op##=(Vector<T, N>& a, B b) { \
    return a = a op b;                                 \
  }
#define GPUBASE_ARITHMETIC(op) GPUBASE_BINARY(op, T, +) GPUBASE_ASSIGNING(op)
// For vectors, true is -1.
#define GPUBASE_COMPARISON(op) GPUBASE_BINARY(op, Signed<T>, -)
#define GPUBASE_UNARY(op, type, sign)     \
  template <class T, int N>               \
  auto operator op(Vector<T, N> a) {      \
    GPUBASE_EACH(type, N, sign(op a[at])) \
  }
#define GPUBASE_STEP(op, assigning)                \
  template <class T, int N>                        \
  Vector<T, N>& operator op(Vector<T, N>& a) {     \
    return a assigning 1;                          \
  }                                                \
  template <class T, int N>                        \
  Vector<T, N> operator op(Vector<T, N>& a, int) { \
    const Vector<T, N> before = a;                 \
    op a;                                          \
    return before;                                 \
  }

// clang-format off
GPUBASE_ARITHMETIC(+) GPUBASE_ARITHMETIC(-) GPUBASE_ARITHMETIC(*) GPUBASE_ARITHMETIC(/)
GPUBASE_ARITHMETIC(%) GPUBASE_ARITHMETIC(&) GPUBASE_ARITHMETIC(|) GPUBASE_ARITHMETIC(^)
GPUBASE_ARITHMETIC(<<) GPUBASE_ARITHMETIC(>>)
GPUBASE_COMPARISON(<) GPUBASE_COMPARISON(>) GPUBASE_COMPARISON(<=) GPUBASE_COMPARISON(>=)
GPUBASE_COMPARISON(==) GPUBASE_COMPARISON(!=) GPUBASE_COMPARISON(&&) GPUBASE_COMPARISON(||)
GPUBASE_UNARY(+, T, +) GPUBASE_UNARY(-, T, +) GPUBASE_UNARY(~, T, +) GPUBASE_UNARY(!, Signed<T>, -)
GPUBASE_STEP(++, +=) GPUBASE_STEP(--, -=)
    // clang-format on

    template <class To, class From>
    To reinterpret(From from) {
  static_assert(sizeof(To) == sizeof(From), "as_type() needs two types of one size");
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

#define GPUBASE_VECTOR(name, T, N)                  \
  using name##N = Vector<T, N>;                     \
  template <class From>                             \
  name##N convert_##name##N(Vector<From, N> from) { \
    GPUBASE_EACH(T, N, (T)from[at])                 \
  }                                                 \
  template <class From>                             \
  name##N as_##name##N(From from) {                 \
    return reinterpret<name##N>(from);              \
  }
#define GPUBASE_TYPE(name, T)    \
  template <class From>          \
  T convert_##name(From from) {  \
    return (T)from;              \
  }                              \
  template <class From>          \
  T as_##name(From from) {       \
    return reinterpret<T>(from); \
  }                              \
  GPUBASE_VECTOR(name, T, 2) GPUBASE_VECTOR(name, T, 3) GPUBASE_VECTOR(name, T, 4)
#define GPUBASE_TRANSFERS(N)                                         \
  template <class T>                                                 \
  Vector<T, N> vload##N(size_t offset, const T* from) {              \
    GPUBASE_EACH(T, N, from[offset * N + at])                        \
  }                                                                  \
  template <class T>                                                 \
  void vstore##N(Vector<T, N> values, size_t offset, T* to) {        \
    for (int at = 0; at < N; ++at) to[offset * N + at] = values[at]; \
  }

// clang-format off
GPUBASE_TYPE(char, char) GPUBASE_TYPE(uchar, uchar) GPUBASE_TYPE(short, short)
GPUBASE_TYPE(ushort, ushort) GPUBASE_TYPE(int, int) GPUBASE_TYPE(uint, uint)
GPUBASE_TYPE(long, long long) GPUBASE_TYPE(ulong, ulong) GPUBASE_TYPE(float, float)
GPUBASE_TYPE(double, double)
GPUBASE_TRANSFERS(2) GPUBASE_TRANSFERS(3) GPUBASE_TRANSFERS(4)
    // clang-format on
