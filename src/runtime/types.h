#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <string_view>
#include <tuple>
#include <type_traits>

namespace gpubase {

// Every count of elements or bytes.
using Size = std::int64_t;

constexpr Size kKiB = 1024;
constexpr Size kMiB = 1024 * kKiB;

constexpr Size ceil_div(Size a, Size b) { return (a + b - 1) / b; }
constexpr Size round_up(Size a, Size step) { return ceil_div(a, step) * step; }

// The largest power of two that is at most `limit`, and at least 1.
constexpr Size floor_power_of_two(Size limit) {
  Size power = 1;
  while (power <= limit / 2) power *= 2;
  return power;
}

// The exponent of the least power of two that is at least `count`.
constexpr int bits_to_hold(Size count) {
  int bits = 0;
  while ((Size{1} << bits) < count) ++bits;
  return bits;
}

// Saved arrays hold these numbers: never change them.
enum class DType : std::uint8_t {
  kDouble = 0,
  kFloat = 1,
  kInteger = 2,
  kLogical = 3,
  kRaw = 4,
  // A Size that counts from 0, where any negative value means none. Users never see one.
  kIndex = 5,
};

// The type in which models are fitted.
constexpr DType kDouble = DType::kDouble;
constexpr int kUserTypeCount = 5;
constexpr int kTypeCount = 6;

constexpr Size size_of(DType type) {
  if (type == DType::kDouble || type == DType::kIndex) return 8;
  return type == DType::kRaw ? 1 : 4;
}

constexpr bool is_real(DType type) { return type == DType::kDouble || type == DType::kFloat; }

constexpr std::string_view type_name(DType type) {
  constexpr std::string_view kNames[kTypeCount] = {"double",  "float", "integer",
                                                   "logical", "raw",   "index"};
  return kNames[static_cast<int>(type)];
}

template <class To, class From>
To bit_cast(const From& from) noexcept {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  std::memcpy(&to, &from, sizeof to);
  return to;
}

// R marks NA as a NaN whose low word is 1954. Floats carry the same number in their payload.
constexpr std::uint32_t kNaPayload = 1954;
constexpr std::int32_t kIntegerNa = std::numeric_limits<std::int32_t>::min();

inline double double_na() noexcept { return bit_cast<double>(0x7FF0000000000000ULL | kNaPayload); }
inline float float_na() noexcept { return bit_cast<float>(0x7FC00000U | kNaPayload); }

inline bool is_na(double x) {
  return x != x && static_cast<std::uint32_t>(bit_cast<std::uint64_t>(x)) == kNaPayload;
}
inline bool is_na(float x) {
  return x != x && (bit_cast<std::uint32_t>(x) & 0x3FFFFFU) == kNaPayload;
}

inline bool is_na(std::int32_t x) { return x == kIntegerNa; }

// As R's is.na(): NA or NaN.
template <class Value>
bool is_missing(Value x) {
  if constexpr (std::is_floating_point_v<Value>) return std::isnan(x);
  return std::is_same_v<Value, std::int32_t> && static_cast<Size>(x) == kIntegerNa;
}

// What an element that does not exist reads as.
template <class Value>
Value na_of() {
  if constexpr (std::is_same_v<Value, double>) return double_na();
  if constexpr (std::is_same_v<Value, float>) return float_na();
  if constexpr (std::is_same_v<Value, std::int32_t>) return kIntegerNa;
  return static_cast<Value>(std::is_signed_v<Value> ? -1 : 0);
}

template <DType type>
using Element =
    std::tuple_element_t<static_cast<int>(type),
                         std::tuple<double, float, std::int32_t, std::int32_t, std::uint8_t, Size>>;

// Calls `use` with a zero of the type's C++ type.
template <class Use>
void with_element(DType type, const Use& use) {
  switch (type) {
    case DType::kDouble:
      return use(double{});
    case DType::kFloat:
      return use(float{});
    case DType::kRaw:
      return use(std::uint8_t{});
    case DType::kIndex:
      return use(Size{});
    default:
      return use(std::int32_t{});
  }
}

}  // namespace gpubase
