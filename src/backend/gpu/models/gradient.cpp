#include <algorithm>
#include <numeric>

#include "backend/gpu/linalg/add_partials.h"
#include "backend/gpu/models/gpu_models.h"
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
struct Shape {
  Size chains;
  Size lanes;
  Size span;
  Size panels;
  bool by_value;
  // Beside the span.
  Size further_lines;
  Size held;

  [[nodiscard]] Size panel() const { return lanes * span; }
  [[nodiscard]] Size batch_points() const { return (2 + panels * panel()) * chains; }
  // What one group writes for one chain.
  [[nodiscard]] Size sums() const { return (span + further_lines) * lanes; }
};

Shape choose_shape(const DriverLimits& limits, Size group, const LikelihoodData& data,
                   Size chains) {
  const Size bytes = size_of(data.type);
  Shape shape{};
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
  shape.by_value = shape.held == 0 && shape.panels == 1 && chains <= shape.chains &&
                   limits.takes_structs &&
                   shape.batch_points() * bytes + kOtherArgumentBytes <= limits.argument_bytes;
  return shape;
}

class GpuGradientPass final : public GradientPass {
 public:
  GpuGradientPass(GpuDevice& gpu, const LikelihoodData& data, int chains)
      : gpu_(gpu), data_(data), data_arguments_(likelihood_arguments(data)) {
    launch_ = gpu.prepare([&](Size group) {
      shape_ = choose_shape(gpu.limits(), group, data, chains);
      return sampler_kernel("models/gradient", group,
                            define({{"CHAINS", shape_.chains},
                                    {"LANES", shape_.lanes},
                                    {"SPAN", shape_.span},
                                    {"HELD", shape_.held},
                                    {"SHARED", data.family.shared_count},
                                    {"CHAIN_ROWS", data.chain_rows.are_given() ? 1 : 0},
                                    {"POINTS_BY_VALUE", shape_.by_value ? 1 : 0}}),
                            data);
    });
    const Size batches = ceil_div(chains, shape_.chains);
    const Size tiles = ceil_div(data.x.rows, launch_.group_size);
    const Size per_unit = data.type == DType::kFloat ? kFloatGroupsPerUnit : kGroupsPerUnit;
    const Size wanted = gpu.limits().compute_units * per_unit / (shape_.panels * batches);
    row_groups_ = ceil_div(tiles, ceil_div(tiles, std::max<Size>(wanted, 1)));
    partials_ = gpu.pool().allocate(row_groups_ * width(batches) * size_of(data.type));
  }

  void run(int count, const double* points, double* results) override {
    const Size batches = ceil_div(count, shape_.chains);
    arrange(count, points);
    Arguments arguments = data_arguments_;
    SharedBuffer uploaded;
    if (shape_.by_value) {
      gpu_.driver();
      const auto length = static_cast<Size>(points_.size());
      std::vector<std::byte> bytes(length * size_of(data_.type));
      convert(bytes.data(), data_.type, points_.data(), DType::kDouble, length);
      arguments.add_bytes(bytes.data(), bytes.size());
    } else {
      uploaded = gpu_.upload_as(data_.type, points_);
      arguments.add(*uploaded);
    }
    arguments.add(static_cast<int>(batches), static_cast<int>(shape_.panels),
                  static_cast<int>(backwards_), *partials_);
    if (const ChainRows& rows = data_.chain_rows; rows.are_given()) {
      arguments.add(*rows.offsets.buffer, *rows.residuals.buffer, rows.offsets.offset,
                    rows.offsets.stride);
    }
    // The next pass starts with the rows that this one leaves in the cache.
    backwards_ = !backwards_;
    launch_(row_groups_ * batches * shape_.panels, arguments);
    collect(count, read_sums(gpu_, data_.type, *partials_, row_groups_, width(batches)).data(),
            results);
  }

 private:
  [[nodiscard]] Size width(Size batches) const {
    return batches * shape_.panels * shape_.chains * shape_.sums();
  }

  void arrange(Size count, const double* points) {
    points_.assign(ceil_div(count, shape_.chains) * shape_.batch_points(), 0.0);
    for (Size chain = 0; chain < count; ++chain) {
      double* to = &points_[chain / shape_.chains * shape_.batch_points() + chain % shape_.chains];
      const Size skipped = data_.intercept ? 0 : 1;
      for (Size j = 0; j < data_.coefficients(); ++j) to[(j + skipped) * shape_.chains] = *points++;
      if (data_.family.shared_count > 0) to[shape_.batch_points() - shape_.chains] = *points++;
    }
  }

  void collect(Size count, const double* sums, double* results) const {
    const Size panel_stride = shape_.chains * shape_.sums();
    for (Size chain = 0; chain < count; ++chain) {
      const double* mine =
          sums + width(chain / shape_.chains) + chain % shape_.chains * shape_.sums();
      const auto add_line = [&](Size line) {
        return std::accumulate(mine + line * shape_.lanes, mine + (line + 1) * shape_.lanes, 0.0);
      };
      if (data_.intercept) *results++ = add_line(shape_.span);
      for (Size first = 0; first < data_.x.columns; first += shape_.panel()) {
        results = std::copy_n(mine + first / shape_.panel() * panel_stride,
                              std::min(shape_.panel(), data_.x.columns - first), results);
      }
      if (data_.family.shared_count > 0) *results++ = add_line(shape_.span + 2);
      *results++ = add_line(shape_.span + 1);
      if (data_.is_remainder()) *results++ = add_line(shape_.span + 2);
    }
  }

  GpuDevice& gpu_;
  LikelihoodData data_;
  Arguments data_arguments_;
  Shape shape_{};
  GpuDevice::Launcher launch_{};
  Size row_groups_ = 0;
  bool backwards_ = false;
  SharedBuffer partials_;
  std::vector<double> points_;
};

}  // namespace

std::unique_ptr<GradientPass> GpuModels::gradient_pass(const LikelihoodData& data, int chains) {
  return std::make_unique<GpuGradientPass>(gpu_, data, chains);
}

}  // namespace gpubase::gpu
