#pragma once

#include <cstdint>
#include <cstring>
#include <limits>
#include <string_view>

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

// Saved arrays hold these numbers: never change them.
enum class DType : std::uint8_t { kDouble = 0, kFloat = 1, kInteger = 2, kLogical = 3, kRaw = 4 };
constexpr int kTypeCount = 5;

constexpr Size size_of(DType type) {
  if (type == DType::kDouble) return 8;
  return type == DType::kRaw ? 1 : 4;
}

constexpr bool is_real(DType type) { return type == DType::kDouble || type == DType::kFloat; }

constexpr std::string_view type_name(DType type) {
  constexpr std::string_view kNames[kTypeCount] = {"double", "float", "integer", "logical", "raw"};
  return kNames[static_cast<int>(type)];
}

template <class To, class From>
To bit_cast(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  std::memcpy(&to, &from, sizeof to);
  return to;
}

// R marks NA as a NaN whose low word is 1954. Floats carry the same number in their payload.
constexpr std::uint32_t kNaPayload = 1954;
constexpr std::int32_t kIntegerNa = std::numeric_limits<std::int32_t>::min();

inline double double_na() { return bit_cast<double>(0x7FF0000000000000ULL | kNaPayload); }
inline float float_na() { return bit_cast<float>(0x7FC00000U | kNaPayload); }

inline bool is_na(double x) {
  return x != x && static_cast<std::uint32_t>(bit_cast<std::uint64_t>(x)) == kNaPayload;
}
inline bool is_na(float x) {
  return x != x && (bit_cast<std::uint32_t>(x) & 0x3FFFFFU) == kNaPayload;
}

}  // namespace gpubase
