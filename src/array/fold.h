#pragma once

#include <cstdint>

#include "runtime/types.h"

namespace gpubase {

// Ways to combine elements whose order does not matter; see inst/kernels/array/folds/.
enum class Fold : std::uint8_t {
  kSum,  // of integers and indices too, which must neither be missing nor overflow
  kMean,
  kMeanOfPresent,
  kProduct,
  kLeast,
  kGreatest,
  kFirstGreatest,  // its index; missing values are skipped
};

constexpr bool is_defined(Fold fold, DType type) {
  const bool needs_reals =
      fold == Fold::kMean || fold == Fold::kMeanOfPresent || fold == Fold::kProduct;
  return needs_reals ? is_real(type) : type != DType::kRaw;
}

// Whether it has a running form.
constexpr bool can_scan(Fold fold) {
  return fold == Fold::kSum || fold == Fold::kProduct || fold == Fold::kLeast ||
         fold == Fold::kGreatest;
}

constexpr DType result_type(Fold fold, DType type) {
  return fold == Fold::kFirstGreatest ? DType::kIndex : type;
}

// The middle axis of an array of inner by length by outer elements.
struct Axis {
  Size inner;
  Size length;
  Size outer;
};

}  // namespace gpubase
