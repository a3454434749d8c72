#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>
#include <iterator>
#include <tuple>
#include <utility>

#include "array/ops.h"
#include "array/summary.h"
#include "backend/cpu/simd/product_tile.h"
#include "models/family.h"
#include "runtime/types.h"

// MinGW does not align the stack for spills of AVX registers. So Windows keeps to SSE2, unless
// configure has found that the assembler can make every move an unaligned one.
#if defined(__x86_64__) && (!defined(_WIN32) || defined(GPUBASE_UNALIGNED_MOVES))
#define GPUBASE_WIDE_SIMD 1
#endif

namespace gpubase::cpu {

// The likelihood loops take rows in blocks of this many, a multiple of every vector's width.
constexpr Size kRowBlock = 256;
// The most chains whose predictors and gradients one loop keeps in registers.
constexpr int kChainBatch = 4;
// The cross-product takes columns in groups of this many.
constexpr Size kColumnGroup = 4;

// kRowBlock rows of a regression. Rows past the end of the data have weight 0.
template <class Real>
struct RowBlockOf {
  const Real* x;
  Size stride;
  Size columns;
  bool intercept;
  const Real* y;
  const Real* weights;  // all 1 if null
  const Real* offset;   // all 0 if null
  const Family* family;
  // Null, or as in ChainRows, from the first of the chains at hand on.
  const Real* chain_offsets = nullptr;
  Real* residuals = nullptr;
  Size chain_stride = 0;

  [[nodiscard]] Size coefficients() const { return (intercept ? 1 : 0) + columns; }
  [[nodiscard]] Size parameters() const { return coefficients() + family->shared_count; }
};

using RowBlock = RowBlockOf<double>;

// For log-likelihoods in doubles, and remainders in floats. Both add to `results`.
template <class Real>
struct SamplerLoops {
  // As GradientPass::run(), for at most kChainBatch chains.
  void (*gradient)(const RowBlockOf<Real>& block, int chains, const Real* points, double* results);
  // As ModelBackend::values().
  void (*values)(const RowBlockOf<Real>& block, Size count, const Real* points, double* results);
};

struct Standardisation {
  const double* scale;
  const double* shift;
  const double* coefficients;
  bool from_response;
};

// The vector form of a row of array/ops/. It gives NaN for each element that it leaves to that row.
struct ElementFunction {
  const char* name;
  int arity;
  // Takes whole vectors, and says whether it gave any NaN.
  bool (*loop)(const double* const* operands, double* result, Size count);
  // Whether its result, once rounded, is also that of the row for floats.
  bool serves_floats;
};

// As a Loop of array/ops.h, but it says whether it gave any NaN.
using ElementLoop = bool (*)(const ElementFunction& function, const void* const* operands,
                             void* result, Size count);

// The inner loops, compiled once for each instruction set.
struct Simd {
  const char* name;
  // By Statistic. A missing value makes the total or the squares NaN. `count` is positive.
  Summary (*summarise[3])(const double* values, Size count);
  const ElementFunction* functions;
  Size function_count;
  ElementLoop apply_to_doubles;
  ElementLoop apply_to_floats;
  // Writes the standardised columns times the root of the curvature, and then the residual over
  // that root, as columns of kRowBlock. Returns the log-likelihood.
  double (*weigh)(const RowBlock& block, const Standardisation& point, double* weighted);
  // Adds to the lower triangle of `product`. `width` is a multiple of kColumnGroup.
  void (*cross)(const double* weighted, Size width, double* product);
  std::tuple<SamplerLoops<double>, SamplerLoops<float>> samplers;
  // As ModelBackend::find_quantity(), but with a response for each predictor.
  void (*quantities)(const Family& family, families::Quantity quantity, const double* eta,
                     const double* y, Size count, double* result);
  void (*multiply_doubles)(const ProductTile<double>& tile, double* scratch);
  void (*multiply_floats)(const ProductTile<float>& tile, float* scratch);
};

// The widest set that the processor has and GPUBASE_SIMD allows.
const Simd& simd();

Simd baseline_simd();
Simd avx2_simd();
Simd avx512_simd();

}  // namespace gpubase::cpu
