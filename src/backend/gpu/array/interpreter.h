#pragma once

#include <optional>
#include <vector>

#include "array/program.h"
#include "backend/gpu/gpu_device.h"

namespace gpubase::gpu {

// Where a vector's elements from `first` on are.
struct Place {
  const Buffer* buffer = nullptr;
  Size first = 0;
};

// Computes a program with fixed kernels, so that nothing waits for a compiler. One kernel has all
// the short operations, and each long one has a kernel of its own. A stage is one launch, and
// passes its values to later stages through memory. The results have the bits of the program's own
// kernel.
class Interpreter {
 public:
  Interpreter(GpuDevice& gpu, const Program& program);

  // The elements of one work-group.
  static Size tile_length(const DriverLimits& limits);
  // The kernel for a long operation, or with null for the short ones.
  static GpuDevice::Launcher prepare(GpuDevice& gpu, const Op* op);
  static bool is_long(const Op& op);

  [[nodiscard]] Size launches() const { return static_cast<Size>(stages_.size()); }
  // What each element takes between the stages.
  [[nodiscard]] Size scratch_bytes() const;
  // The multiply-adds that an element takes beyond those of the program's own kernel.
  [[nodiscard]] Size extra_work() const;

  // Writes element `i` of a range at `offset + i`. `places` has one for each step that is a vector.
  void run(std::vector<Place> places, Size first, Size end, const Buffer& result,
           Size offset) const;

 private:
  struct Instruction {
    int step;
    int target;
  };

  struct Stage {
    int root;
    std::vector<Instruction> instructions;
  };

  // None if the step needs too many registers, inputs or words of code.
  [[nodiscard]] std::optional<Stage> allocate(int root) const;
  void store_operands(int step);
  [[nodiscard]] const Node& node(int step) const { return *program_.steps()[step].node; }
  // Whether the stage reads the step's values from memory, and does not compute them.
  [[nodiscard]] bool is_loaded(int step, int root) const;
  void launch(const Stage& stage, const std::vector<Place>& places, Size first, Size end,
              const Buffer& result, Size offset) const;

  GpuDevice& gpu_;
  const Program& program_;
  // By step.
  std::vector<bool> is_stored_;
  std::vector<Stage> stages_;
};

}  // namespace gpubase::gpu
