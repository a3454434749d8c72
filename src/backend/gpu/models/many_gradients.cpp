#include <algorithm>

#include "backend/gpu/models/laid_out_pass.h"
#include "backend/gpu/models/likelihood_arguments.h"

namespace gpubase::gpu {
namespace {

constexpr Size kLeastChains = 16;
constexpr Size kMostLanes = 32;
// A work-item has twice as many doubles in registers, and then a compute unit holds one group.
constexpr Size kMostColumns = 48;
constexpr Size kMostColumnsOfTwoGroups = 20;
constexpr Size kColumnMultiple = 4;
constexpr Size kDepth = 2;
constexpr Size kMostTile = 128;
// As ROW in the kernel.
constexpr Size kFurtherNumbers = 6;

class ManyGradients final : public LaidOutPass {
 public:
  ManyGradients(GpuDevice& gpu, const LikelihoodData& data, int chains)
      : LaidOutPass(gpu, data, chains) {}

 private:
  Plan prepare(bool /*is_resident*/) override {
    const Size columns = round_up(data_.x.columns, kColumnMultiple);
    const Size shared = data_.family.shared_count;
    const Size resident = columns <= kMostColumnsOfTwoGroups ? 2 : 1;
    const Size row_bytes = (columns + kFurtherNumbers) * size_of(data_.type);
    const Size tile =
        std::min(kMostTile, floor_power_of_two(gpu_.limits().local_memory / row_bytes));
    Size lanes = 0;
    launch_ = gpu_.prepare([&](Size group) {
      lanes = std::min({kMostLanes, group, floor_power_of_two(chains_)});
      return sampler_kernel("models/many_gradients", group,
                            define({{"LANES", lanes},
                                    {"COLUMNS", columns},
                                    {"TILE", tile},
                                    {"DEPTH", kDepth},
                                    {"RESIDENT", resident},
                                    {"SHARED", shared}}),
                            data_);
    });
    const Size wanted = gpu_.limits().compute_units * resident / ceil_div(chains_, lanes);
    row_groups_ = std::clamp<Size>(wanted, 1, ceil_div(data_.x.rows, tile));
    const Size lines = columns + 2 + shared;
    const Size given = data_.x.columns;
    return {lanes,
            (columns + 2) * lanes,
            lines * lanes,
            row_groups_,
            false,
            [=](Size chain, Size column) {
              return (1 + (column < given ? column : columns)) * lanes + chain;
            },
            [=](Size chain, Size column) {
              const Size line = column < given ? 1 + column : columns + (column == given ? 2 : 1);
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
  const bool suits = chains >= kLeastChains && data.x.columns <= kMostColumns &&
                     !data.is_remainder() && !data.chain_rows.are_given();
  return suits ? std::make_unique<ManyGradients>(gpu, data, chains) : nullptr;
}

}  // namespace gpubase::gpu
