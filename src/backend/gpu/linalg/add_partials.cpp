#include "backend/gpu/linalg/add_partials.h"

#include <algorithm>

#include "backend/gpu/kernel_types.h"

namespace gpubase::gpu {
namespace {

// Partials for each lane to add, and columns that make a full memory sector.
constexpr Size kPartialsPerLane = 4;
constexpr Size kLeastColumns = 4;

}  // namespace

void add_partials(GpuDevice& gpu, DType type, const Buffer& partials, Size count,
                  const MatrixView& sums, int sign) {
  const Size width = sums.rows * sums.columns;
  const GpuDevice::Launcher launch = gpu.prepare([&](Size group) {
    return KernelSpec{"linalg/add_partials", group, define("real", kernel_type(type))};
  });
  const Size lanes =
      std::min(floor_power_of_two(count / kPartialsPerLane), launch.group_size / kLeastColumns);
  launch(ceil_div(width, launch.group_size / lanes),
         Arguments()
             .add(partials, count, width, static_cast<int>(lanes), *sums.buffer, sums.offset,
                  sums.rows, sums.stride, sign)
             .moves((count + 1) * width * size_of(type)));
}

std::vector<double> read_sums(GpuDevice& gpu, DType type, const Buffer& partials, Size count,
                              Size width, const std::function<void()>& meanwhile) {
  const SharedBuffer sums = gpu.mailbox().open(gpu.pool(), width * size_of(type));
  add_partials(gpu, type, partials, count, MatrixView::dense(*sums, width, 1));
  std::vector<double> values(width);
  convert(values.data(), DType::kDouble, gpu.mailbox().read(*sums, meanwhile), type, width);
  return values;
}

}  // namespace gpubase::gpu
