#include "runtime/random.h"
#include "array/ops/table.h"

namespace gpubase::ops {
namespace {

using namespace philox;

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
