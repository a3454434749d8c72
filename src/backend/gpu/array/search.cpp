#include "array/array.h"
#include "backend/gpu/array/gpu_arrays.h"
#include "backend/gpu/array/keys.h"

namespace gpubase::gpu {
namespace {

// A read from a random place costs as much as so many that are side by side.
constexpr Size kScatteredRead = 4;

}  // namespace

void GpuArrays::search(const Expr& values, const Runs& sorted, bool counts_equal, Buffer& result) {
  const Program program(values);
  const GpuDevice::Launcher launch = gpu_.prepare([&](Size group) {
    return element_kernel(gpu_, program, {"array/search", group, ""});
  });
  const Size group = launch.group_size;
  const Size steps = bits_to_hold(sorted.length) + 1;
  run_in_pieces(&gpu_, ceil_div(program.length(), group),
                pace_of_groups(gpu_, program, group * steps * kScatteredRead),
                [&](Size first, Size count) {
                  Arguments leading;
                  leading.add(result, *sorted.buffer, static_cast<int>(sorted.length),
                              counts_equal ? 1 : 0, first * group, program.length());
                  if (first == 0) leading.moves(program.bytes_read());
                  launch(count, with_program(gpu_, leading, program));
                });
  finish_program(gpu_, program);
}

void GpuArrays::match(const Runs& values, const Runs& table, Buffer& result) {
  const int bits = bits_to_hold(2 * table.length);
  const Array slots = copy(
      gpu_, scalar(std::numeric_limits<std::int32_t>::max(), DType::kInteger, Size{1} << bits));
  for (const bool enters : {true, false}) {
    const Runs& keys = enters ? table : values;
    const GpuDevice::Launcher launch =
        key_kernel(gpu_, "array/match", keys.type, define({{"ENTERS", enters ? 1 : 0}}));
    launch_groups(gpu_, launch, ceil_div(keys.length, launch.group_size),
                  launch.group_size * kScatteredRead, keys.length * size_of(keys.type),
                  [&](Size first) {
                    return Arguments().add(*keys.buffer, keys.length, first, *table.buffer,
                                           *slots.buffer, bits, result);
                  });
  }
}

}  // namespace gpubase::gpu
