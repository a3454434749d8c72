#include <algorithm>

#include "backend/gpu/models/laid_out_pass.h"
#include "backend/gpu/models/likelihood_arguments.h"

namespace gpubase::gpu {
namespace {

constexpr Size kLeastChains = 16;
constexpr Size kMostLanes = 32;
constexpr Size kMostColumns = 48;
constexpr Size kColumnMultiple = 4;
// A point takes two numbers in registers for each column. With up to so many bytes of those in a
// work-item, a compute unit holds two groups.
constexpr Size kBytesOfTwoGroups = 320;
constexpr Size kMostTile = 128;

// ROW in the kernel. Rows that start an odd multiple of 16 bytes apart spare the banks.
Size row_length(Size columns, const LikelihoodData& data) {
  return data.is_remainder() ? (columns + 12) | 4 : columns + 6;
}

class ManyGradients final : public LaidOutPass {
 public:
  ManyGradients(GpuDevice& gpu, const LikelihoodData& data, int chains)
      : LaidOutPass(gpu, data, chains) {}

 private:
  Plan prepare(bool /*is_resident*/) override {
    const Size columns = round_up(data_.x.columns, kColumnMultiple);
    const Size point_bytes = 2 * columns * size_of(data_.type);
    const Size held = chains_ >= 2 * kLeastChains && 2 * point_bytes <= kBytesOfTwoGroups ? 2 : 1;
    const Size resident = point_bytes <= kBytesOfTwoGroups ? 2 : 1;
    const Size row = row_length(columns, data_);
    const Size tile = std::min(
        kMostTile, floor_power_of_two(gpu_.limits().local_memory / row / size_of(data_.type)));
    Size batch = 0;
    launch_ = gpu_.prepare([&](Size group) {
      const Size lanes = std::min({kMostLanes, group, floor_power_of_two(chains_) / held});
      batch = lanes * held;
      return sampler_kernel("models/many_gradients", group,
                            define({{"LANES", lanes},
                                    {"POINTS", held},
                                    {"COLUMNS", columns},
                                    {"ROW", row},
                                    {"TILE", tile},
                                    {"RESIDENT", resident},
                                    {"SHARED", data_.family.shared_count}}),
                            data_);
    });
    const Size wanted = gpu_.limits().compute_units * resident / ceil_div(chains_, batch);
    row_groups_ = std::clamp<Size>(wanted, 1, ceil_div(data_.x.rows, tile));
    const Size lines = columns + 1 + data_.family.shared_count + data_.values_of_point();
    const Size given = data_.x.columns;
    return {batch,
            (columns + 2) * batch,
            lines * batch,
            row_groups_,
            false,
            [=](Size chain, Size column) {
              return (1 + (column < given ? column : columns)) * batch + chain;
            },
            [=](Size chain, Size column) {
              const Size line =
                  column < given ? 1 + column : columns + (column == given + 1 ? 1 : 2);
              return std::pair<Size, Size>(chain * lines + line, 1);
            }};
  }

  void launch(Arguments arguments, Size batches, const Buffer& partials) override {
    launch_(row_groups_ * batches, arguments.add(static_cast<int>(batches), partials));
  }

  GpuDevice::Launcher launch_{};
  Size row_groups_ = 0;
};

}  // namespace

std::unique_ptr<GradientPass> many_gradients(GpuDevice& gpu, const LikelihoodData& data,
                                             int chains) {
  const bool suits =
      chains >= kLeastChains && data.x.columns <= kMostColumns && !data.chain_rows.are_given();
  return suits ? std::make_unique<ManyGradients>(gpu, data, chains) : nullptr;
}

}  // namespace gpubase::gpu
