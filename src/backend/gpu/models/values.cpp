#include <algorithm>

#include "backend/gpu/linalg/add_partials.h"
#include "backend/gpu/models/gpu_models.h"
#include "backend/gpu/models/likelihood_arguments.h"

namespace gpubase::gpu {
namespace {

// The macros of values.cl. The lanes of a layer read one line of the cache.
constexpr Size kLanes = 16;
constexpr Size kSpanBytes = 32;
constexpr Size kDepth = 4;
// So many that the last ones to finish leave the device idle for a small share of the time.
constexpr Size kValueGroupsPerUnit = 32;
// A group's own start and end are then a small share of its work.
constexpr Size kLeastTurns = 8;

// The padding has points of zeros, whose results are dropped.
std::vector<double> as_lines(const LikelihoodData& data, Size count, const double* points,
                             Size width) {
  std::vector<double> lines((data.x.columns + 2) * width);
  std::fill(lines.end() - width, lines.end(), data.family.theta);
  const Size first_line = data.intercept ? 0 : 1;
  for (Size k = 0; k < count; ++k) {
    for (Size j = 0; j < data.parameters(); ++j) lines[(first_line + j) * width + k] = *points++;
  }
  return lines;
}

}  // namespace

std::vector<double> GpuModels::values(const LikelihoodData& data, Size count, const double* points,
                                      const std::function<void()>& meanwhile) {
  const Size span = kSpanBytes / size_of(data.type);
  const GpuDevice::Launcher launch = gpu_.prepare([&](Size group) {
    return sampler_kernel("models/values", group,
                          define({{"LANES", kLanes}, {"SPAN", span}, {"DEPTH", kDepth}}), data);
  });
  const Size width = round_up(count, kLanes * span);
  const Size panels = width / (kLanes * span);
  const SharedBuffer lines = gpu_.upload_as(data.type, as_lines(data, count, points, width));
  const Size turns = ceil_div(data.x.rows, launch.group_size / kLanes * kDepth);
  const Size results = width * data.values_of_point();
  const Size share_bytes = results * size_of(data.type);
  const Size shares =
      std::max<Size>(1, std::min({gpu_.limits().compute_units * kValueGroupsPerUnit / panels,
                                  turns / kLeastTurns, gpu_.pool().scratch() / share_bytes}));
  const SharedBuffer partials = gpu_.pool().allocate(shares * share_bytes);
  launch(shares * panels,
         likelihood_arguments(data).add(*lines, static_cast<int>(width), *partials));
  std::vector<double> sums = read_sums(gpu_, data.type, *partials, shares, results, meanwhile);
  sums.resize(count * data.values_of_point());
  return sums;
}

}  // namespace gpubase::gpu
