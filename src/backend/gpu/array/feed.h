#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "backend/gpu/array/interpreter.h"
#include "backend/gpu/array/tiles.h"

namespace gpubase::gpu {

// Describes a kernel, for a size of group, that takes the elements of `form` through the fetch()
// and compute() of code_generation.h.
using Describe = std::function<KernelSpec(Size group, const Program& form)>;

// About what a compiler takes for one kernel. Work that would lose more waits for it.
constexpr double kCompileSeconds = 0.2;

// The time of launches and multiply-adds that a kernel of its own would save.
double seconds_lost(const GpuDevice& gpu, Size launches, double work);
// Has the kernel compiled behind the program, once doing without it has cost enough.
void note_loss(GpuDevice& gpu, const KernelSpec& spec, double seconds);

// How kernels get the elements of an expression. Either it is compiled into them, or the
// interpreter stores it and they are the fixed kernels for a stored vector. A caller that adds up
// must choose its order from program(), so that both ways give the same bits.
class Feed {
 public:
  // The kernels take any few elements at a time, or up to kLongestTile, or all at once.
  enum class Reach : std::uint8_t { kAny, kTiles, kWhole };
  // The arguments before the elements' own, for a range of tiles.
  using Leading = std::function<Arguments(Size first, Size end)>;

  // Chooses the way.
  Feed(GpuDevice& gpu, Expr values, Reach reach, const std::vector<Describe>& kernels);
  Feed(const Feed&) = delete;
  Feed& operator=(const Feed&) = delete;
  ~Feed() = default;

  [[nodiscard]] const Program& program() const { return program_; }
  [[nodiscard]] bool is_interpreted() const { return interpreter_.has_value(); }
  GpuDevice::Launcher prepare(const Describe& describe);

  // `leading`, followed by the arguments for all the elements. There is no host vector.
  Arguments whole(Arguments leading);
  // Host vectors pass through the device a window of whole tiles at a time, so they may be of any
  // length and give the same bits as resident ones.
  void launch_over_tiles(const GpuDevice::Launcher& launch, const Tiling& tiling, Size first_tile,
                         Size tiles, const Leading& leading);
  // For a feed that is interpreted.
  void store(const Buffer& result, Size offset);
  // To be called when kernels have been launched for all the elements.
  void finish();

 private:
  using Use = std::function<void(Size first, Size end, const std::vector<Place>& places)>;

  [[nodiscard]] bool has_room_to_interpret(const Interpreter& interpreter, Reach reach) const;
  // `scratch` is the bytes that `use` takes for each element.
  void each_window(const Tiling& tiling, Size first_tile, Size tiles, Size scratch, const Use& use);
  Arguments& add_program(Arguments& arguments, const std::vector<Place>& places);

  GpuDevice& gpu_;
  Expr values_;
  Program program_;
  std::optional<Interpreter> interpreter_;
  SharedBuffer stored_;
};

}  // namespace gpubase::gpu
