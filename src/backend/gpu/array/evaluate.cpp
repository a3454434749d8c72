#include "backend/gpu/array/gpu_arrays.h"
#include "backend/gpu/array/tiles.h"

namespace gpubase::gpu {
namespace {

// Loads that a work-item has in flight.
constexpr Size kLoads = 8;

// Enough that a work-item's start, which loads the generator's constants, counts for little.
constexpr Size kDraws = 16;

}  // namespace

void GpuArrays::evaluate(const Expr& expression, Buffer& result, Size offset) {
  if (expression->length == 0) return;
  const Program program(expression);
  const bool in_pairs = offset % 2 == 0 && gains_from_pairs(program, program.length());
  const Size batch = in_pairs ? kDraws : batch_length(program, kLoads);
  const GpuDevice::Launcher launch = gpu_.prepare([&](Size group) {
    return element_kernel(
        gpu_, program,
        {in_pairs ? "array/evaluate_pairs" : "array/evaluate", group, define({{"BATCH", batch}})});
  });
  const Tiling tiling{1, program.length(), launch.group_size * batch};
  launch_over_tiles(gpu_, launch, program, tiling, 0, tiling.count(), [&](Size first, Size end) {
    return Arguments()
        .add(result, offset, tiling.start(first), tiling.start(end))
        .moves(tiling.length(first, end) * size_of(program.type()));
  });
  finish_program(gpu_, program);
}

}  // namespace gpubase::gpu
