#include "array/array.h"
#include "backend/gpu/array/feed.h"
#include "backend/gpu/array/gpu_arrays.h"
#include "backend/gpu/array/keys.h"

namespace gpubase::gpu {
namespace {

// A read from a random place costs as much as so many that are side by side.
constexpr Size kScatteredRead = 4;

}  // namespace

void GpuArrays::search(const Expr& values, const Runs& sorted, bool counts_equal, Buffer& result) {
  const Describe kernel = [](Size group, const Program&) {
    return KernelSpec{"array/search", group, ""};
  };
  Feed feed(gpu_, values, Feed::Reach::kWhole, {kernel});
  const GpuDevice::Launcher launch = feed.prepare(kernel);
  const Program& program = feed.program();
  const Size group = launch.group_size;
  const Size steps = bits_to_hold(sorted.length) + 1;
  run_in_pieces(&gpu_, ceil_div(program.length(), group),
                pace_of_groups(gpu_, program, group * steps * kScatteredRead),
                [&](Size first, Size count) {
                  Arguments leading;
                  leading.add(result, *sorted.buffer, static_cast<int>(sorted.length),
                              counts_equal ? 1 : 0, first * group, program.length());
                  if (first == 0) leading.moves(program.bytes_read());
                  launch(count, feed.whole(leading));
                });
  feed.finish();
}

// A table whose slots exceed the largest block goes in parts, from the last, so that the first
// place of a value is the one that stays.
void GpuArrays::match(const Runs& values, const Runs& table, Buffer& result) {
  const Size part = floor_power_of_two(gpu_.pool().largest_block() / size_of(DType::kInteger)) / 2;
  for (Size end = table.length; end > 0; end -= part) {
    const Size start = std::max<Size>(end - part, 0);
    const int bits = bits_to_hold(2 * (end - start));
    const Array slots = copy(
        gpu_, scalar(std::numeric_limits<std::int32_t>::max(), DType::kInteger, Size{1} << bits));
    const auto visit = [&](const Runs& keys, Size from, Size to, bool enters) {
      const GpuDevice::Launcher launch =
          key_kernel(gpu_, "array/match", keys.type, define({{"ENTERS", enters ? 1 : 0}}));
      launch_groups(gpu_, launch, ceil_div(to - from, launch.group_size),
                    launch.group_size * kScatteredRead, (to - from) * size_of(keys.type),
                    [&](Size first) {
                      return Arguments().add(*keys.buffer, from + first * launch.group_size, to,
                                             *table.buffer, *slots.buffer, bits,
                                             end == table.length ? 1 : 0, result);
                    });
    };
    visit(table, start, end, true);
    visit(values, 0, values.length, false);
  }
}

}  // namespace gpubase::gpu
