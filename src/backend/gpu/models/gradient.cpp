#include <algorithm>

#include "backend/gpu/models/gpu_models.h"
#include "backend/gpu/models/laid_out_pass.h"
#include "backend/gpu/models/likelihood_arguments.h"

namespace gpubase::gpu {
namespace {

// Chains and columns whose sums a work-item can keep in registers.
constexpr Size kMostChains = ChainRows::kChainMultiple;
constexpr Size kMostSpan = 8;
constexpr Size kLeastLanes = 4;
// Rows whose columns a work-item can keep in registers.
constexpr Size kHeldRows = 2;
// A lane of fewer work-items than this makes no full memory transaction.
constexpr Size kLeastLaneItems = 8;
constexpr Size kGroupsPerUnit = 2;
// Floats need more to keep as many bytes on their way. Two or three at a time leave none over.
constexpr Size kFloatGroupsPerUnit = 6;
// Room for the kernel's arguments other than the points.
constexpr Size kOtherArgumentBytes = 256;

// The macros and the grid of gradient.cl.
struct GradientShape {
  Size chains;
  Size lanes;
  Size span;
  Size panels;
  // Whether one batch and one panel have all the points, and whether they fit into an argument.
  bool has_few_points;
  bool fits_argument;
  // Beside the span.
  Size further_lines;
  Size held;

  [[nodiscard]] Size panel() const { return lanes * span; }
  [[nodiscard]] Size batch_points() const { return (2 + panels * panel()) * chains; }
  // What one group writes for one chain.
  [[nodiscard]] Size sums() const { return (span + further_lines) * lanes; }
};

GradientShape choose_shape(const DriverLimits& limits, Size group, const LikelihoodData& data,
                           Size chains) {
  const Size bytes = size_of(data.type);
  GradientShape shape{};
  shape.chains = std::min(kMostChains, floor_power_of_two(2 * chains - 1));
  shape.further_lines = 1 + data.family.shared_count + data.values_of_point();
  const Size most_lanes = group / kLeastLaneItems;
  const Size most_span = std::min(
      kMostSpan, limits.local_memory / ((group + most_lanes) * bytes) - shape.further_lines);
  const Size columns = std::max<Size>(data.x.columns, 1);
  shape.lanes = std::min(kLeastLanes, most_lanes);
  while (shape.lanes < most_lanes && shape.lanes * most_span < columns) shape.lanes *= 2;
  shape.span = std::min(most_span, ceil_div(columns, shape.lanes));
  shape.panels = ceil_div(columns, shape.panel());
  const bool is_wide = shape.lanes > kLeastLanes && shape.span >= kHeldRows;
  shape.held = is_wide && chains == 1 && shape.panels == 1 ? kHeldRows : 0;
  shape.has_few_points = shape.held == 0 && shape.panels == 1 && chains <= shape.chains;
  shape.fits_argument = limits.takes_structs &&
                        shape.batch_points() * bytes + kOtherArgumentBytes <= limits.argument_bytes;
  return shape;
}

class GpuGradientPass final : public LaidOutPass {
 public:
  GpuGradientPass(GpuDevice& gpu, const LikelihoodData& data, int chains)
      : LaidOutPass(gpu, data, chains) {}

 private:
  Plan prepare(bool is_resident) override {
    bool by_value = false;
    launch_ = gpu_.prepare([&](Size group) {
      shape_ = choose_shape(gpu_.limits(), group, data_, chains_);
      by_value = shape_.has_few_points && shape_.fits_argument && !is_resident;
      return sampler_kernel(
          "models/gradient", group,
          define({{"CHAINS", shape_.chains},
                  {"LANES", shape_.lanes},
                  {"SPAN", shape_.span},
                  {"HELD", shape_.held},
                  {"SHARED", data_.family.shared_count},
                  {"CHAIN_ROWS", data_.chain_rows.are_given() ? 1 : 0},
                  {"POINTS_BY_VALUE", by_value ? 1 : 0},
                  {"POINTS_ARE_LOCAL", shape_.has_few_points && is_resident ? 1 : 0}}),
          data_);
    });
    const Size tiles = ceil_div(data_.x.rows, launch_.group_size);
    const Size per_unit = data_.type == DType::kFloat ? kFloatGroupsPerUnit : kGroupsPerUnit;
    const Size wanted =
        gpu_.limits().compute_units * per_unit / (shape_.panels * ceil_div(chains_, shape_.chains));
    row_groups_ = ceil_div(tiles, ceil_div(tiles, std::max<Size>(wanted, 1)));
    return {shape_.chains,
            shape_.batch_points(),
            shape_.panels * shape_.chains * shape_.sums(),
            row_groups_,
            by_value,
            [this](Size chain, Size column) { return place_of_point(chain, column); },
            [this](Size chain, Size column) { return places_of_sums(chain, column); }};
  }

  void launch(Arguments arguments, Size batches, const Buffer& partials) override {
    arguments.add(static_cast<int>(batches), static_cast<int>(shape_.panels),
                  static_cast<int>(backwards_), partials);
    if (const ChainRows& rows = data_.chain_rows; rows.are_given()) {
      arguments.add(*rows.offsets.buffer, *rows.residuals.buffer, rows.offsets.offset,
                    rows.offsets.stride, rows.residuals.offset, rows.residuals.row_step(),
                    rows.residuals.column_step());
    }
    // The next pass starts with the rows that this one leaves in the cache.
    backwards_ = !backwards_;
    launch_(row_groups_ * batches * shape_.panels, arguments);
  }

  [[nodiscard]] Size place_of_point(Size chain, Size column) const {
    const Size line = column < data_.x.columns ? column : shape_.panels * shape_.panel();
    return (1 + line) * shape_.chains + chain;
  }

  [[nodiscard]] std::pair<Size, Size> places_of_sums(Size chain, Size column) const {
    const Size beyond = column - data_.x.columns;
    if (column >= 0 && beyond < 0) {
      return {(column / shape_.panel() * shape_.chains + chain) * shape_.sums() +
                  column % shape_.panel(),
              1};
    }
    // Theta's line is also that of a remainder's sizes.
    const Size line = column < 0 ? 0 : beyond == 1 ? 1 : 2;
    return {chain * shape_.sums() + (shape_.span + line) * shape_.lanes, shape_.lanes};
  }

  GradientShape shape_{};
  GpuDevice::Launcher launch_{};
  Size row_groups_ = 0;
  bool backwards_ = false;
};

}  // namespace

std::unique_ptr<GradientPass> GpuModels::gradient_pass(const LikelihoodData& data, int chains) {
  if (std::unique_ptr<GradientPass> many = many_gradients(gpu_, data, chains)) return many;
  return std::make_unique<GpuGradientPass>(gpu_, data, chains);
}

}  // namespace gpubase::gpu
