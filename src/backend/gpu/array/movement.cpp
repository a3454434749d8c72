#include <algorithm>

#include "backend/gpu/array/feed.h"
#include "backend/gpu/array/gpu_arrays.h"
#include "backend/gpu/kernel_types.h"

namespace gpubase::gpu {
namespace {

// Loads that a work-item has in flight. With 256 work-items, a tile is then 32 by 64.
constexpr Size kMoveLoads = 8;

}  // namespace

void GpuArrays::transpose(const Expr& values, Size rows, Buffer& result) {
  Size batch = 0;
  const Describe kernel = [&](Size group, const Program& form) {
    batch = batch_length(form, kMoveLoads);
    const auto bytes = [&] { return group * batch * size_of(form.type()) * 17 / 16; };
    while (batch > 1 && bytes() > gpu_.limits().local_memory) batch /= 2;
    return KernelSpec{"array/transpose", group, define({{"BATCH", batch}})};
  };
  Feed feed(gpu_, values, Feed::Reach::kWhole, {kernel});
  const GpuDevice::Launcher launch = feed.prepare(kernel);
  const Program& program = feed.program();
  const Size columns = program.length() / rows;
  const int bits = bits_to_hold(launch.group_size * batch);
  const int row_bits =
      std::min(bits_to_hold(rows), std::max(bits / 2, bits - bits_to_hold(columns)));
  const int column_bits = bits - row_bits;
  const Size tiles_down = ceil_div(rows, Size{1} << row_bits);
  const Size tiles = tiles_down * ceil_div(columns, Size{1} << column_bits);
  const Pace pace = pace_of_groups(gpu_, program, launch.group_size * batch);
  run_in_pieces(&gpu_, tiles, pace, [&](Size first, Size count) {
    Arguments leading;
    leading.add(result, rows, columns, row_bits, column_bits, static_cast<unsigned>(tiles_down),
                static_cast<unsigned>(first));
    if (first == 0) leading.moves(program.bytes_read() + program.result_bytes());
    launch(count, feed.whole(leading));
  });
  feed.finish();
}

void GpuArrays::scatter(const Expr& positions, DType type, Buffer& result) {
  const Describe kernel = [type](Size group, const Program&) {
    return KernelSpec{"array/scatter", group,
                      define("result_t", kernel_type(type)) +
                          define({{"MAY_REPEAT", type == DType::kInteger ? 1 : 0}})};
  };
  Feed feed(gpu_, positions, Feed::Reach::kAny, {kernel});
  const GpuDevice::Launcher launch = feed.prepare(kernel);
  const Tiling tiling{1, positions->length, launch.group_size};
  feed.launch_over_tiles(launch, tiling, 0, tiling.count(), [&](Size first, Size end) {
    return Arguments()
        .add(result, tiling.start(first), tiling.start(end))
        .moves(tiling.length(first, end) * size_of(type));
  });
  feed.finish();
}

void GpuArrays::put(const Expr& positions, const Expr& values, Buffer& result) {
  const Describe kernel = [&](Size group, const Program&) {
    return KernelSpec{"array/put", group, define("result_t", kernel_type(values->type))};
  };
  Feed feed(gpu_, positions, Feed::Reach::kAny, {kernel});
  const GpuDevice::Launcher launch = feed.prepare(kernel);
  const Tiling tiling{1, positions->length, launch.group_size};
  feed.launch_over_tiles(launch, tiling, 0, tiling.count(), [&](Size first, Size end) {
    return Arguments()
        .add(result, *values->source.buffer, values->length, tiling.start(first), tiling.start(end))
        .moves(2 * tiling.length(first, end) * size_of(values->type));
  });
  feed.finish();
}

}  // namespace gpubase::gpu
