#include "backend/cpu/simd/simd.h"

#include "runtime/host.h"

#define GPUBASE_SIMD_WIDTH 2
#include "backend/cpu/simd/loops.h"

namespace gpubase::cpu {

#ifdef __aarch64__
Simd baseline_simd() { return loops("NEON"); }
#else
Simd baseline_simd() { return loops("128-bit vectors"); }
#endif

const Simd& simd() {
  static const Simd chosen = [] {
#ifdef GPUBASE_WIDE_SIMD
    const std::string widest = environment("GPUBASE_SIMD");
    if (widest != "baseline" && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
      return widest != "avx2" && __builtin_cpu_supports("avx512f") ? avx512_simd() : avx2_simd();
    }
#endif
    return baseline_simd();
  }();
  return chosen;
}

}  // namespace gpubase::cpu
