#include <algorithm>

#include "backend/gpu/linalg/add_partials.h"
#include "backend/gpu/models/gpu_models.h"
#include "backend/gpu/models/likelihood_arguments.h"

namespace gpubase::gpu {
namespace {

constexpr Size kDouble = size_of(DType::kDouble);
// The macros of score.cl. The lanes of a layer read one line of the cache.
constexpr Size kLanes = 16;
constexpr Size kSpan = 4;
constexpr Size kDepth = 4;
constexpr Size kPanel = kLanes * kSpan;
// So many that the last ones to finish leave the device idle for a small share of the time.
constexpr Size kGroupsPerUnit = 32;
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

std::vector<double> GpuModels::score(const LikelihoodData& data, Size count, const double* points,
                                     const std::function<void()>& meanwhile) {
  const GpuDevice::Launcher launch = gpu_.prepare([&](Size group) {
    return family_kernel("models/score", group,
                         define({{"LANES", kLanes},
                                 {"SPAN", kSpan},
                                 {"DEPTH", kDepth},
                                 {"WEIGHTED", data.has_weights() ? 1 : 0}}),
                         &data.family);
  });
  const Size width = round_up(count, kPanel);
  const SharedBuffer lines = gpu_.upload_doubles(as_lines(data, count, points, width));
  const Size turns = ceil_div(data.x.rows, launch.group_size / kLanes * kDepth);
  const Size shares =
      std::max<Size>(1, std::min({gpu_.limits().compute_units * kGroupsPerUnit * kPanel / width,
                                  turns / kLeastTurns, gpu_.pool().scratch() / (width * kDouble)}));
  const SharedBuffer partials = gpu_.pool().allocate(shares * width * kDouble);
  launch(shares * width / kPanel,
         likelihood_arguments(data).add(*lines, static_cast<int>(width), *partials));
  const SharedBuffer sums = gpu_.mailbox().open(gpu_.pool(), width * kDouble);
  add_partials(gpu_, DType::kDouble, *partials, shares, width, *sums);
  const auto* values = static_cast<const double*>(gpu_.mailbox().read(*sums, meanwhile));
  return {values, values + count};
}

}  // namespace gpubase::gpu
