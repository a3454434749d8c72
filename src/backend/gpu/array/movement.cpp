#include <algorithm>

#include "backend/gpu/array/gpu_arrays.h"
#include "backend/gpu/array/tiles.h"
#include "backend/gpu/kernel_types.h"

namespace gpubase::gpu {
namespace {

// Loads that a work-item has in flight. With 256 work-items, a tile is then 32 by 64.
constexpr Size kLoads = 8;

}  // namespace

void GpuArrays::transpose(const Expr& values, Size rows, Buffer& result) {
  const Program program(values);
  const Size columns = program.length() / rows;
  Size batch = batch_length(program, kLoads);
  const GpuDevice::Launcher launch = gpu_.prepare([&](Size group) {
    const auto bytes = [&] { return group * batch * size_of(program.type()) * 17 / 16; };
    while (batch > 1 && bytes() > gpu_.limits().local_memory) batch /= 2;
    return element_kernel(gpu_, program, {"array/transpose", group, define({{"BATCH", batch}})});
  });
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
    launch(count, with_program(gpu_, leading, program));
  });
  finish_program(gpu_, program);
}

void GpuArrays::scatter(const Expr& positions, DType type, Buffer& result) {
  const Program program(positions);
  const GpuDevice::Launcher launch = gpu_.prepare([&](Size group) {
    return element_kernel(gpu_, program,
                          {"array/scatter", group,
                           define("result_t", kernel_type(type)) +
                               define({{"MAY_REPEAT", type == DType::kInteger ? 1 : 0}})});
  });
  const Tiling tiling{1, program.length(), launch.group_size};
  launch_over_tiles(gpu_, launch, program, tiling, 0, tiling.count(), [&](Size first, Size end) {
    return Arguments()
        .add(result, tiling.start(first), tiling.start(end))
        .moves(tiling.length(first, end) * size_of(type));
  });
  finish_program(gpu_, program);
}

void GpuArrays::put(const Expr& positions, const Expr& values, Buffer& result) {
  const Program program(positions);
  const GpuDevice::Launcher launch = gpu_.prepare([&](Size group) {
    return element_kernel(gpu_, program,
                          {"array/put", group, define("result_t", kernel_type(values->type))});
  });
  const Tiling tiling{1, program.length(), launch.group_size};
  launch_over_tiles(gpu_, launch, program, tiling, 0, tiling.count(), [&](Size first, Size end) {
    return Arguments()
        .add(result, *values->source.buffer, values->length, tiling.start(first), tiling.start(end))
        .moves(2 * tiling.length(first, end) * size_of(values->type));
  });
  finish_program(gpu_, program);
}

}  // namespace gpubase::gpu
