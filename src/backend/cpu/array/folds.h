#pragma once

// The GPUs' folds as C++, so that every device follows the same rules.

#include <cmath>

#include "array/fold.h"
#include "array/summary.h"

#define HELPER static
#define UNUSED [[maybe_unused]]
#define FLOAT_INFINITY std::numeric_limits<float>::infinity()
#define HIGHEST_VALUE highest<value_t>()
#define NA_VALUE na_of<value_t>()

namespace gpubase::cpu::folds {

using i64 = Size;
using std::fabs, std::fma, std::frexp, std::ldexp;

template <class Value>
constexpr Value highest() {
  using Limits = std::numeric_limits<Value>;
  return Limits::has_infinity ? Limits::infinity() : Limits::max();
}

using gpubase::is_na;
inline bool is_na(Size /*index*/) { return false; }

template <class value_t>
struct Sum {
#include "../inst/kernels/array/folds/total.cl"

#include "../inst/kernels/array/folds/sum.cl"
};

template <class value_t>
struct WholeSum {
#include "../inst/kernels/array/folds/whole_sum.cl"
};

template <class value_t, bool VARIANT>
struct Mean {
#include "../inst/kernels/array/folds/total.cl"

#include "../inst/kernels/array/folds/mean.cl"
};

template <class value_t>
struct Product {
#include "../inst/kernels/array/folds/product.cl"
};

template <class value_t, bool VARIANT>
struct Extreme {
#include "../inst/kernels/array/folds/extreme.cl"
};

template <class value_t>
struct FirstGreatest {
#include "../inst/kernels/array/folds/first_greatest.cl"
};

// Calls `use` with the fold's struct, if it is defined for such values.
template <class Value, class Use>
void with_fold(Fold fold, const Use& use) {
  if constexpr (std::is_floating_point_v<Value>) {
    if (fold == Fold::kSum) use(Sum<Value>());
    if (fold == Fold::kMean) use(Mean<Value, false>());
    if (fold == Fold::kMeanOfPresent) use(Mean<Value, true>());
    if (fold == Fold::kProduct) use(Product<Value>());
  }
  if constexpr (std::is_signed_v<Value>) {
    if constexpr (std::is_integral_v<Value>) {
      if (fold == Fold::kSum) use(WholeSum<Value>());
    }
    if (fold == Fold::kLeast) use(Extreme<Value, false>());
    if (fold == Fold::kGreatest) use(Extreme<Value, true>());
    if (fold == Fold::kFirstGreatest) use(FirstGreatest<Value>());
  }
}

}  // namespace gpubase::cpu::folds

#undef COPY_STATE
#undef HEADROOM
#undef HELPER
#undef UNUSED
#undef FLOAT_INFINITY
#undef HIGHEST_VALUE
#undef NA_VALUE
