#include "backend/gpu/array/tiles.h"

#include <algorithm>
#include <cstddef>
#include <utility>

#include "array/array.h"
#include "backend/gpu/array/code_generation.h"
#include "backend/gpu/array/parameters.h"
#include "exec/pieces.h"
#include "runtime/progress.h"

namespace gpubase::gpu {
namespace {

// All of a program's windows together, of which there are two sets: long enough that the launch
// between two is lost in the time of the upload.
constexpr Size kWindowBytes = 64 * kMiB;
// On a small device the two sets take at most a quarter of the memory.
constexpr Size kWindowShare = 8;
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

Size tiles_within_memory(GpuDevice& gpu, const Program& program, const Tiling& tiling) {
  Size host_bytes = 0;
  for (const Program::Step& step : program.steps()) {
    if (step.node->is_host_vector()) host_bytes += size_of(step.node->type);
  }
  if (host_bytes == 0) return kMostGroups;
  const Size budget = std::min({kWindowBytes, gpu.pool().capacity() / kWindowShare,
                                gpu.pool().room() / 2, gpu.limits().largest_allocation});
  return std::clamp<Size>(budget / (host_bytes * tiling.longest()), 1, kMostGroups);
}

// A host vector's way to the device, one stretch at a time.
class Window {
 public:
  void show(GpuDevice& gpu, const Node& node, Size start, Size length, Size longest,
            Arguments& arguments) {
    const Size width = size_of(node.type);
    const void* data = static_cast<const std::byte*>(node.source.host) + start * width;
    if (const View view = gpu.view(data, length * width); view.buffer) {
      buffer_ = view.buffer;
      return add_window(arguments, *buffer_, start - view.first_byte / width);
    }
    const HostBlock block = HostBlock::of_vector(data, node.type, length);
    if (length == node.length) {
      buffer_ = gpu.pool().allocate(length * width);
      gpu.upload(*buffer_, node.type, block);
    } else {
      if (!inlet_) inlet_ = gpu.open_inlet(node.type, longest);
      buffer_ = inlet_->load(block);
    }
    add_window(arguments, *buffer_, start);
  }

 private:
  std::unique_ptr<Inlet> inlet_;
  SharedBuffer buffer_;
};

}  // namespace

KernelSpec element_kernel(const GpuDevice& gpu, const Program& program, KernelSpec spec) {
  if (program.uses_doubles()) require_doubles(gpu);
  spec.generated_key += program.key();
  spec.generate = [&program, own = std::move(spec.generate)] {
    return (own ? own() : "") + generate_element(program);
  };
  return spec;
}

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

Arguments with_program(GpuDevice& gpu, Arguments leading, const Program& program) {
  for (const Program::Step& step : program.steps()) add_arguments(leading, *step.node);
  if (program.can_warn()) leading.add(gpu.warning_flags().buffer());
  return leading;
}

void finish_program(GpuDevice& gpu, const Program& program) {
  if (program.may_warn()) gpu.warning_flags().collect();
  program.mark_computed();
}

void launch_over_tiles(GpuDevice& gpu, const GpuDevice::Launcher& launch, const Program& program,
                       const Tiling& tiling, Size first_tile, Size tiles,
                       const std::function<Arguments(Size, Size)>& leading) {
  if (tiles == 0) return;
  Pace pace = pace_of_groups(gpu, program, tiling.longest());
  pace.most = std::min(tiles_within_memory(gpu, program, tiling), tiles);
  const Size window_length = std::min(pace.most * tiling.longest(), program.length());
  std::vector<Window> windows(program.steps().size());

  run_in_pieces(&gpu, tiles, pace, [&](Size done, Size count) {
    const Size first = first_tile + done;
    const Size length = tiling.length(first, first + count);
    Arguments arguments = leading(first, first + count);
    for (std::size_t i = 0; i < windows.size(); ++i) {
      const Node& node = *program.steps()[i].node;
      if (node.is_host_vector()) {
        windows[i].show(gpu, node, tiling.start(first), length, window_length, arguments);
      } else {
        add_arguments(arguments, node);
      }
    }
    if (program.can_warn()) arguments.add(gpu.warning_flags().buffer());
    launch(count, arguments.moves(program.bytes_read(length)));
    Progress::advance(Progress::Unit::kElements, static_cast<double>(length));
  });
}

}  // namespace gpubase::gpu
