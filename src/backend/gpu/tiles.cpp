#include "backend/gpu/tiles.h"

#include <algorithm>
#include <cstddef>
#include <utility>

#include "backend/gpu/code_generation.h"
#include "core/array.h"

namespace gpubase::gpu {
namespace {

// All of a program's windows together: long enough that the launch between two is lost in the
// time of the upload.
constexpr Size kWindowBytes = 128 * kMiB;
// On a small device they take at most a quarter of the memory.
constexpr Size kWindowShare = 4;
// A batch is unrolled. Beyond this weight it costs registers and seconds of compiling.
constexpr Size kMostBatchWeight = 128;

Size tiles_per_launch(GpuBackend& gpu, const Program& program, const Tiling& tiling) {
  Size host_bytes = 0;
  for (const Program::Step& step : program.steps()) {
    if (step.node->is_host_vector()) host_bytes += size_of(step.node->type);
  }
  if (host_bytes == 0) return kMostGroups;
  const Size budget = std::min(
      {kWindowBytes, gpu.pool().capacity() / kWindowShare, gpu.limits().largest_allocation});
  const Size tile = std::min(tiling.tile_length, tiling.segment_length);
  return std::clamp<Size>(budget / (host_bytes * tile), 1, kMostGroups);
}

void add_step(Arguments& arguments, const Node& node) {
  switch (node.kind) {
    case Node::Kind::kVector:
      arguments.add(*node.source.buffer, Size{0});
      break;
    case Node::Kind::kGather:
      arguments.add(*node.source.buffer, node.source.length);
      break;
    case Node::Kind::kCounter:
      arguments.add(node.counter.each, node.counter.cycle);
      break;
    case Node::Kind::kScalar: {
      double converted = 0;
      convert(&converted, node.type, &node.scalar, DType::kDouble, 1);
      arguments.add_bytes(&converted, size_of(node.type));
      break;
    }
    case Node::Kind::kOperation:
      if (node.can_warn()) arguments.add(static_cast<int>(node.open_warning()));
      break;
  }
}

}  // namespace

KernelSpec element_kernel(const GpuBackend& gpu, const Program& program, KernelSpec spec) {
  if (program.uses_doubles()) require_doubles(gpu);
  spec.generated_key += program.key();
  spec.generate = [&program, own = std::move(spec.generate)] {
    return (own ? own() : "") + generate_element(program);
  };
  return spec;
}

Size batch_length(const Program& program, Size loads) {
  const Size vectors = std::count_if(program.steps().begin(), program.steps().end(),
                                     [](const auto& step) { return step.node->reads_memory(); });
  return floor_power_of_two(std::min(loads / std::max<Size>(vectors, 1),
                                     kMostBatchWeight / std::max<Size>(program.load().weight, 1)));
}

bool gains_from_pairs(const Program& program, Size side) {
  return side % 2 == 0 && program.is_random() && program.load().weight <= kMostBatchWeight &&
         std::none_of(program.steps().begin(), program.steps().end(),
                      [](const auto& step) { return step.node->reads_memory(); });
}

Arguments with_program(GpuBackend& gpu, Arguments leading, const Program& program) {
  for (const Program::Step& step : program.steps()) add_step(leading, *step.node);
  if (program.can_warn()) leading.add(gpu.warning_flags().buffer());
  return leading;
}

void finish_program(GpuBackend& gpu, const Program& program) {
  if (program.may_warn()) gpu.warning_flags().collect();
  program.mark_computed();
}

void launch_over_tiles(GpuBackend& gpu, const GpuBackend::Launcher& launch, const Program& program,
                       const Tiling& tiling, const std::function<Arguments(Size, Size)>& leading) {
  if (tiling.count() == 0) return;
  const Size window_tiles = std::min(tiles_per_launch(gpu, program, tiling), tiling.count());
  const Size window_length = std::min(
      window_tiles * std::min(tiling.tile_length, tiling.segment_length), program.length());
  std::vector<SharedBuffer> windows(program.steps().size());

  for (Size first = 0; first < tiling.count(); first += window_tiles) {
    const Size end = std::min(first + window_tiles, tiling.count());
    const Size start = tiling.start(first);
    Arguments arguments = leading(first, end);
    for (std::size_t i = 0; i < windows.size(); ++i) {
      const Node& node = *program.steps()[i].node;
      if (node.is_host_vector()) {
        const Size width = size_of(node.type);
        if (!windows[i]) windows[i] = gpu.pool().allocate(window_length * width);
        gpu.upload(*windows[i], node.type,
                   static_cast<const std::byte*>(node.source.host) + start * width, node.type,
                   tiling.length(first, end));
        arguments.add(*windows[i], start);
      } else {
        add_step(arguments, node);
      }
    }
    if (program.can_warn()) arguments.add(gpu.warning_flags().buffer());
    launch(end - first, arguments.moves(program.bytes_read(tiling.length(first, end))));
  }
}

}  // namespace gpubase::gpu
