#include "backend/gpu/array/feed.h"

#include <algorithm>
#include <cstddef>
#include <utility>

#include "array/array.h"
#include "array/tier.h"
#include "backend/gpu/array/code_generation.h"
#include "backend/gpu/array/parameters.h"
#include "runtime/progress.h"

namespace gpubase::gpu {
namespace {

// All of a program's windows together, of which there are two sets: long enough that the launch
// between two is lost in the time of the upload.
constexpr Size kWindowBytes = 64 * kMiB;
// On a small device the two sets take at most a quarter of the memory.
constexpr Size kWindowShare = 8;
// For a kernel that takes all the elements at once, at most so much is stored. Beyond the second
// size, it is no more than the expression reads.
constexpr Size kMostStoredBytes = 256 * kMiB;
constexpr Size kFreelyStoredBytes = 32 * kMiB;
// The compiler has another core, so an expression gets its kernel after losing far less.
constexpr double kTolerableSeconds = 0.002;
constexpr double kLaunchSeconds = 5e-6;
// The most by which the interpreter is slower.
constexpr Size kSlowdown = 16;

KernelSpec with_elements(const Describe& describe, Size group, const Program& form) {
  KernelSpec spec = describe(group, form);
  spec.generated_key += form.key();
  spec.generate = [&form, own = std::move(spec.generate)] {
    return (own ? own() : "") + generate_element(form);
  };
  return spec;
}

Place place_of(const Node& node) { return {node.source.buffer.get(), -node.source.first}; }

// A host vector's way to the device, one stretch at a time.
class Window {
 public:
  Place show(GpuDevice& gpu, const Node& node, Size start, Size length, Size longest) {
    const Size width = size_of(node.type);
    const void* data = static_cast<const std::byte*>(node.source.host) + start * width;
    if (const View view = gpu.view(data, length * width); view.buffer) {
      buffer_ = view.buffer;
      return {buffer_.get(), start - view.first_byte / width};
    }
    const HostBlock block = HostBlock::of_vector(data, node.type, length);
    if (length == node.length) {
      buffer_ = gpu.pool().allocate(length * width);
      gpu.upload(*buffer_, node.type, block);
    } else {
      if (!inlet_) inlet_ = gpu.open_inlet(node.type, longest);
      buffer_ = inlet_->load(block);
    }
    return {buffer_.get(), start};
  }

 private:
  std::unique_ptr<Inlet> inlet_;
  SharedBuffer buffer_;
};

}  // namespace

double seconds_lost(const GpuDevice& gpu, Size launches, double work) {
  const double rate = std::max(gpu.rates().floats, gpu.limits().float_rate);
  return kLaunchSeconds * static_cast<double>(launches) + work / rate;
}

// What runs only once is never compiled, so nor are the turns of a loop whose expression grows.
void note_loss(GpuDevice& gpu, const KernelSpec& spec, double seconds) {
  const KernelCache::Losses losses = gpu.kernels().charge(spec, seconds);
  if (losses.count > 1 && losses.seconds > kTolerableSeconds) gpu.kernels().request(spec, true);
}

Feed::Feed(GpuDevice& gpu, Expr values, Reach reach, const std::vector<Describe>& kernels)
    : gpu_(gpu), values_(std::move(values)), program_(values_) {
  if (program_.uses_doubles()) require_doubles(gpu);
  if (values_->kind == Node::Kind::kVector || chosen_tier == Tier::kCompiled) return;
  const bool is_automatic = chosen_tier == Tier::kAutomatic;
  std::vector<KernelSpec> lacking;
  for (const Describe& describe : kernels) {
    KernelSpec spec = with_elements(describe, gpu.limits().group_size, program_);
    if (!is_automatic || !gpu.kernels().is_ready(spec)) lacking.push_back(std::move(spec));
  }
  if (lacking.empty()) return;

  const Interpreter& interpreter = interpreter_.emplace(gpu, program_);
  const double work =
      static_cast<double>(interpreter.extra_work()) * static_cast<double>(program_.length());
  const double loss = is_automatic ? seconds_lost(gpu, interpreter.launches(), work) : 0;
  if (loss > kCompileSeconds || !has_room_to_interpret(interpreter, reach)) {
    interpreter_.reset();
    return;
  }
  for (const KernelSpec& spec : lacking) note_loss(gpu, spec, loss);
}

bool Feed::has_room_to_interpret(const Interpreter& interpreter, Reach reach) const {
  const Size width = size_of(program_.type());
  const Size tile = std::min(program_.length(), reach == Reach::kTiles ? kLongestTile : Size{0});
  const Size whole = reach == Reach::kWhole ? program_.length() * width : 0;
  const MemoryPool& pool = gpu_.pool();
  const Size most = std::clamp(program_.bytes_read(), kFreelyStoredBytes, kMostStoredBytes);
  return whole <= std::min(most, pool.largest_block()) &&
         whole + tile * (width + interpreter.scratch_bytes()) <= pool.scratch();
}

GpuDevice::Launcher Feed::prepare(const Describe& describe) {
  if (!interpreter_)
    return gpu_.prepare([&](Size group) { return with_elements(describe, group, program_); });
  const Expr vector = host_vector(nullptr, program_.type(), program_.length());
  const Program form(vector);
  return gpu_.prepare([&](Size group) { return with_elements(describe, group, form); });
}

Arguments& Feed::add_program(Arguments& arguments, const std::vector<Place>& places) {
  for (std::size_t i = 0; i < program_.steps().size(); ++i) {
    const Node& node = *program_.steps()[i].node;
    if (node.kind == Node::Kind::kVector) {
      const Place place = node.is_host_vector() ? places[i] : place_of(node);
      arguments.add(*place.buffer, place.first);
    } else {
      add_arguments(arguments, node);
    }
  }
  return program_.can_warn() ? arguments.add(gpu_.warning_flags().buffer()) : arguments;
}

Arguments Feed::whole(Arguments leading) {
  if (!interpreter_) return std::move(add_program(leading, {}));
  if (!stored_) {
    stored_ = gpu_.pool().allocate(program_.result_bytes());
    store(*stored_, 0);
  }
  return std::move(leading.add(*stored_, Size{0}));
}

void Feed::each_window(const Tiling& tiling, Size first_tile, Size tiles, Size scratch,
                       const Use& use) {
  if (tiles == 0) return;
  Size bytes = scratch;
  for (const Program::Step& step : program_.steps()) {
    if (step.node->is_host_vector()) bytes += size_of(step.node->type);
  }
  Pace pace = pace_of_groups(gpu_, program_, tiling.longest() * (interpreter_ ? kSlowdown : 1));
  pace.most = std::min(pace.most, tiles);
  if (bytes > 0) {
    const MemoryPool& pool = gpu_.pool();
    const Size budget = std::min(
        {kWindowBytes, pool.capacity() / kWindowShare, pool.room() / 2, pool.largest_block()});
    pace.most = std::clamp<Size>(budget / (bytes * tiling.longest()), 1, pace.most);
  }
  const Size longest = std::min(pace.most * tiling.longest(), program_.length());
  std::vector<Window> windows(program_.steps().size());
  std::vector<Place> places(windows.size());

  run_in_pieces(&gpu_, tiles, pace, [&](Size done, Size count) {
    const Size first = first_tile + done;
    const Size length = tiling.length(first, first + count);
    for (std::size_t i = 0; i < windows.size(); ++i) {
      const Node& node = *program_.steps()[i].node;
      places[i] = node.is_host_vector()
                      ? windows[i].show(gpu_, node, tiling.start(first), length, longest)
                      : place_of(node);
    }
    use(first, first + count, places);
    Progress::advance(Progress::Unit::kElements, static_cast<double>(length));
  });
}

void Feed::launch_over_tiles(const GpuDevice::Launcher& launch, const Tiling& tiling,
                             Size first_tile, Size tiles, const Leading& leading) {
  const Size width = size_of(program_.type());
  const auto use = [&](Size first, Size end, const std::vector<Place>& places) {
    const Size start = tiling.start(first);
    const Size length = tiling.length(first, end);
    Arguments arguments = leading(first, end);
    if (!interpreter_)
      return launch(end - first, add_program(arguments, places).moves(program_.bytes_read(length)));
    const SharedBuffer values = gpu_.pool().allocate(length * width);
    interpreter_->run(places, start, start + length, *values, -start);
    launch(end - first, arguments.add(*values, start).moves(length * width));
  };
  each_window(tiling, first_tile, tiles, interpreter_ ? width + interpreter_->scratch_bytes() : 0,
              use);
}

void Feed::store(const Buffer& result, Size offset) {
  if (!interpreter_) return;
  const Tiling tiling{1, program_.length(), Interpreter::tile_length(gpu_.limits())};
  const auto use = [&, &interpreter = *interpreter_](Size first, Size end,
                                                     const std::vector<Place>& places) {
    interpreter.run(places, tiling.start(first), tiling.start(end), result, offset);
  };
  each_window(tiling, 0, tiling.count(), interpreter_->scratch_bytes(), use);
}

void Feed::finish() {
  if (program_.may_warn()) gpu_.warning_flags().collect();
  program_.mark_computed();
}

}  // namespace gpubase::gpu
