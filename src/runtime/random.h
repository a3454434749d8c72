#pragma once

#include <cmath>
#include <cstdint>

#include "runtime/types.h"

// The kernels' generator as C++.
namespace gpubase::philox {

using u64 = std::uint64_t;
using std::cos, std::log, std::sin, std::sqrt;

inline double as_double(u64 bits) { return bit_cast<double>(bits); }
inline unsigned mul_hi(unsigned a, unsigned b) { return static_cast<unsigned>(u64{a} * b >> 32); }
inline Size as_long(double x) { return bit_cast<Size>(x); }

#define HELPER inline
#define HAS_DOUBLES 1
#define UNROLLED _Pragma("GCC unroll 10")
// Without the instruction, which not every CPU has, fma() is very slow.
#define MULTIPLY_ADD(a, b, c) ((a) * (b) + (c))
#include "../inst/kernels/array/random.cl"
#undef HELPER
#undef HAS_DOUBLES
#undef UNROLLED
#undef MULTIPLY_ADD

}  // namespace gpubase::philox

namespace gpubase {

// Random numbers one after another. The standard library's distributions differ between compilers,
// so a seed would not give the same numbers everywhere.
class RandomStream {
 public:
  RandomStream(std::uint32_t seed, std::uint32_t stream)
      : key_(std::uint64_t{stream} << 32 | seed) {}

  // Strictly between 0 and 1.
  double uniform() { return philox::gpu_runif(key_, uniforms_++); }
  double normal() { return philox::gpu_rnorm(key_, normals_++); }
  void skip(Size uniforms, Size normals) {
    uniforms_ += uniforms;
    normals_ += normals;
  }

 private:
  std::uint64_t key_;
  std::uint64_t uniforms_ = 0;
  std::uint64_t normals_ = 0;
};

}  // namespace gpubase
