#include "backend/cpu/simd/simd.h"

#ifdef GPUBASE_WIDE_SIMD

#include <immintrin.h>

// The target is set after the shared headers, so that none of their inline code needs it.
#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx2,fma"))), apply_to = function)
#else
#pragma GCC push_options
#pragma GCC target("avx2,fma")
#endif

#define GPUBASE_SIMD_WIDTH 4
#include "backend/cpu/simd/loops.h"

#ifdef __clang__
#pragma clang attribute pop
#else
#pragma GCC pop_options
#endif

gpubase::cpu::Simd gpubase::cpu::avx2_simd() { return loops("AVX2"); }

#endif
