#include "backend/gpu/array/feed.h"
#include "backend/gpu/array/gpu_arrays.h"

namespace gpubase::gpu {
namespace {

// Loads that a work-item has in flight.
constexpr Size kLoads = 8;

// Enough that a work-item's start, which loads the generator's constants, counts for little.
constexpr Size kDraws = 16;

}  // namespace

void GpuArrays::evaluate(const Expr& expression, Buffer& result, Size offset) {
  if (expression->length == 0) return;
  Size batch = 0;
  const Describe kernel = [&](Size group, const Program& form) {
    const bool in_pairs = offset % 2 == 0 && gains_from_pairs(form, form.length());
    batch = in_pairs ? kDraws : batch_length(form, kLoads);
    return KernelSpec{in_pairs ? "array/evaluate_pairs" : "array/evaluate", group,
                      define({{"BATCH", batch}})};
  };
  Feed feed(gpu_, expression, Feed::Reach::kAny, {kernel});
  if (feed.is_interpreted()) {
    feed.store(result, offset);
  } else {
    const GpuDevice::Launcher launch = feed.prepare(kernel);
    const Tiling tiling{1, expression->length, launch.group_size * batch};
    feed.launch_over_tiles(launch, tiling, 0, tiling.count(), [&](Size first, Size end) {
      return Arguments()
          .add(result, offset, tiling.start(first), tiling.start(end))
          .moves(tiling.length(first, end) * size_of(expression->type));
    });
  }
  feed.finish();
}

}  // namespace gpubase::gpu
