#pragma once

// Included once for each instruction set, with GPUBASE_SIMD_WIDTH doubles in a vector. Everything
// in these headers is static, so that the copies stay apart.

#include "backend/cpu/simd/elements.h"
#include "backend/cpu/simd/likelihood.h"
#include "backend/cpu/simd/product.h"
#include "backend/cpu/simd/remainders.h"
#include "backend/cpu/simd/summaries.h"

namespace gpubase::cpu {

static inline Simd loops(const char* name) {
  return {name,
          {total_of, moments_of, range_of},
          kElementFunctions,
          std::size(kElementFunctions),
          apply_to_doubles,
          apply_to_floats,
          weigh,
          cross,
          {{gradient<LogLikelihoods, double>, values<LogLikelihoods, double>},
           {gradient<in_floats::Remainders, float>, values<in_floats::Remainders, float>}},
          quantities,
          Product<double>::multiply,
          Product<float>::multiply};
}

}  // namespace gpubase::cpu
