#pragma once

#include <type_traits>

// Whether our stand-in for a type is passed as the real one is. Handles and callbacks are `void*`
// to us, and enumerations are `int`.
template <class Ours, class Real>
constexpr bool same_type() {
  using Mine = std::remove_cv_t<Ours>;
  using Theirs = std::remove_cv_t<Real>;
  if constexpr (std::is_same_v<Mine, void*>) {
    return std::is_pointer_v<Theirs>;
  } else if constexpr (std::is_pointer_v<Mine> && std::is_pointer_v<Theirs>) {
    return same_type<std::remove_pointer_t<Mine>, std::remove_pointer_t<Theirs>>();
  } else if constexpr (std::is_integral_v<Mine> &&
                       (std::is_integral_v<Theirs> || std::is_enum_v<Theirs>)) {
    return sizeof(Mine) == sizeof(Theirs);
  } else {
    return std::is_same_v<Mine, Theirs>;
  }
}

template <class Ours, class Real>
struct SameFunction;

template <class OurResult, class... Ours, class RealResult, class... Real>
struct SameFunction<OurResult(Ours...), RealResult(Real...)>
    : std::bool_constant<same_type<OurResult, RealResult>() && (same_type<Ours, Real>() && ...)> {};

static_assert(!SameFunction<int(int), int(long long)>::value);
static_assert(!SameFunction<int(int*), int(long long*)>::value);
static_assert(!SameFunction<int(void*), int(long long)>::value);
static_assert(!SameFunction<int(const float*), int(const double*)>::value);

#define CHECK_FUNCTION(symbol, ...) \
  static_assert(SameFunction<__VA_ARGS__, decltype(::symbol)>::value, #symbol);
#define CHECK_CONSTANT(name, official, value) \
  static_assert((value) == static_cast<long long>(official), #official);
