#include "backend/gpu/array/tiles.h"

#include <algorithm>

namespace gpubase::gpu {
namespace {

// One tile on each compute unit may take this share of a launch, since their work is a guess.
constexpr double kTileShare = 0.125;
// Reading an element takes about as long as so many multiply-adds.
constexpr Size kWorkOfLoad = 8;
// A batch is unrolled. Beyond this weight it costs registers and seconds of compiling.
constexpr Size kMostBatchWeight = 128;

DType widest_type(const Program& program) {
  return program.uses_doubles() ? DType::kDouble : DType::kFloat;
}

double work_of_element(const Program& program) {
  return static_cast<double>(program.cost().weight + program.library_work() + kWorkOfLoad);
}

}  // namespace

Pace pace_of_groups(const GpuDevice& gpu, const Program& program, Size elements) {
  Pace pace =
      pace_for(gpu, widest_type(program), work_of_element(program) * static_cast<double>(elements),
               gpu.limits().compute_units);
  pace.most = kMostGroups;
  return pace;
}

Size most_group_elements(const GpuDevice& gpu, const Program& program) {
  const double work = kTileShare * gpu.fixed_launch_work(widest_type(program));
  return std::max<Size>(static_cast<Size>(work / work_of_element(program)), 1) /
         gpu.limits().compute_units;
}

Size batch_length(const Program& program, Size loads) {
  const Size vectors = std::count_if(program.steps().begin(), program.steps().end(),
                                     [](const auto& step) { return step.node->reads_memory(); });
  return floor_power_of_two(std::min(loads / std::max<Size>(vectors, 1),
                                     kMostBatchWeight / std::max<Size>(program.cost().weight, 1)));
}

bool gains_from_pairs(const Program& program, Size extent) {
  return extent % 2 == 0 && program.is_random() && program.cost().weight <= kMostBatchWeight &&
         std::none_of(program.steps().begin(), program.steps().end(),
                      [](const auto& step) { return step.node->reads_memory(); });
}

}  // namespace gpubase::gpu
