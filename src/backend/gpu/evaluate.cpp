#include "backend/gpu/tiles.h"

namespace gpubase::gpu {
namespace {

// Loads that a work-item has in flight.
constexpr Size kBatch = 4;

}  // namespace

void GpuBackend::evaluate(const Expr& expression, Buffer& result) {
  const Program program(expression);
  const Launcher launch = prepare([&](Size group) {
    return element_kernel(*this, program, "evaluate", group, define({{"BATCH", kBatch}}));
  });
  const Tiling tiling{1, program.length(), launch.group_size * kBatch};
  launch_over_tiles(*this, launch, program, tiling, [&](Size first, Size end) {
    return Arguments().add(result, tiling.start(first), tiling.start(end));
  });
}

}  // namespace gpubase::gpu
