#include "array/ops/table.h"

namespace gpubase::ops {
namespace {

using u64 = std::uint64_t;
using std::cos, std::sin, std::sqrt;

double as_double(u64 bits) { return bit_cast<double>(bits); }
unsigned mul_hi(unsigned a, unsigned b) { return static_cast<unsigned>(u64{a} * b >> 32); }
i64 as_long(double x) { return bit_cast<i64>(x); }

#define HELPER inline
#define HAS_DOUBLES 1
#define UNROLLED _Pragma("GCC unroll 10")
// Without the instruction, which not every CPU has, fma() is very slow.
#define MULTIPLY_ADD(a, b, c) ((a) * (b) + (c))
#include "../inst/kernels/array/random.cl"

template <DType type, class Function>
void add_draw(
    Table& table, std::string_view name, std::string_view body, Function function, int weight) {
  table.add<2, DType::kIndex, type, Missing::kInBody>(
      name, body, function, {weight, Warning::kNone, true});
}

}  // namespace

// Each takes a seed and an index.
void add_random(Table& table) {
  constexpr int kUniform = 2 * kLibraryCall;
  constexpr int kNormal = kUniform + kLongBody;
  add_draw<DType::kDouble>(table, "runif_double", GPUBASE_VALUE(gpu_runif(a, b)), kUniform);
  add_draw<DType::kFloat>(table, "runif_float", GPUBASE_VALUE(gpu_runif_float(a, b)), kUniform);
  add_draw<DType::kDouble>(table, "rnorm_double", GPUBASE_VALUE(gpu_rnorm(a, b)), kNormal);
  add_draw<DType::kFloat>(table, "rnorm_float", GPUBASE_VALUE(gpu_rnorm_float(a, b)), kNormal);
}

}  // namespace gpubase::ops
