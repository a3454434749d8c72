#pragma once

#include <array>
#include <optional>

#include "models/mixed/float_block.h"
#include "models/rows/model_rows.h"

namespace gpubase {

// One device's share of each part. For a device without doubles, the CPU holds them.
class DeviceRows final : public Rows {
 public:
  DeviceRows(Device& device, const std::vector<ModelInput>& parts, const Share& share,
             bool must_stay);

  Answer answer(const Query& query) override;
  [[nodiscard]] bool is_resident() const override;
  std::unique_ptr<GradientPass> gradient_pass(const Regression& regression, int chains,
                                              const ChainRows& rows) override;
  std::unique_ptr<GradientPass> remainder_pass(const AnchorQuery& anchor, int chains,
                                               const ChainRows& rows) override;
  bool draw(RowSample& sample, double share) override;

 private:
  // x, y, the weights and the offset.
  static constexpr std::size_t kInputs = 4;

  struct Part {
    Size number;
    Size first_row;
    Size rows;
    std::array<std::optional<Operand>, kInputs> inputs;
    // In the place of `x`.
    std::shared_ptr<const Design> design{};
    // An `x` that is a device array is not cut.
    bool is_divisible = true;

    // Of all its copies together, and of the largest.
    [[nodiscard]] Size row_bytes() const;
    [[nodiscard]] Size widest_row_bytes() const;
  };

  struct Chunk {
    const Part* part;
    Size first;
    Size count;
    // While it is on the device.
    std::optional<ModelBlock> block;
    bool stays;
    std::unique_ptr<FloatBlock> floats{};
  };

  void plan(Size budget, bool must_stay);
  void add_chunks(const Part& part, Size first, Size end, Size most_rows, bool stays);
  void load(Chunk& chunk);
  [[nodiscard]] bool has_room_for_floats() const;
  Answer answer_for(Chunk& chunk, const Query& query, const std::function<void()>& meanwhile);
  // Calls `use` with the chunk's kept floats. False if there are none, or no room after all.
  bool with_floats(Chunk& chunk, const std::function<void(FloatBlock&)>& use);

  Device& float_device_;
  Device& device_;
  bool keeps_floats_ = false;
  // For the square matrices of a pass.
  Size fixed_scratch_ = 0;
  std::vector<Part> parts_;
  std::array<std::unique_ptr<Inlet>, kInputs> inlets_;
  std::vector<Chunk> chunks_;
};

}  // namespace gpubase
