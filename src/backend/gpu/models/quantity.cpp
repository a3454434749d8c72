#include "backend/gpu/array/tiles.h"
#include "backend/gpu/models/gpu_models.h"
#include "backend/gpu/models/likelihood_arguments.h"

namespace gpubase::gpu {
namespace {

// The dearest link's functions, in multiply-adds.
constexpr double kWorkOfRow = 400;

}  // namespace

void GpuModels::find_quantity(const Family& family, families::Quantity quantity,
                              const Array& predictors, const Array& y, const Array& thetas,
                              Buffer& result) {
  const GpuDevice::Launcher launch = gpu_.prepare([](Size group) {
    return family_kernel("models/quantity", group, "", nullptr, DType::kDouble);
  });
  const Size group = launch.group_size;
  Pace pace = pace_for(gpu_, DType::kDouble, kWorkOfRow * static_cast<double>(group),
                       gpu_.limits().compute_units);
  pace.most = kMostGroups;
  run_in_pieces(&gpu_, ceil_div(predictors.length, group), pace, [&](Size first, Size count) {
    const Size end = std::min(predictors.length, (first + count) * group);
    launch(count, family_arguments(family, DType::kDouble)
                      .add(static_cast<int>(quantity), *predictors.buffer, *y.buffer, y.length,
                           thetas.buffer ? *thetas.buffer : *y.buffer,
                           static_cast<int>(thetas.buffer != nullptr), first * group, end, result)
                      .moves(3 * (end - first * group) * size_of(DType::kDouble)));
  });
}

}  // namespace gpubase::gpu
