#include <algorithm>
#include <array>
#include <cstddef>

#include "backend/gpu/array/feed.h"
#include "backend/gpu/array/gpu_arrays.h"
#include "backend/gpu/kernel_types.h"
#include "exec/pieces.h"
#include "runtime/host.h"

namespace gpubase::gpu {
namespace {

// Loads that a work-item has in flight.
constexpr Size kReduceLoads = 16;
// Enough groups to keep memory busy; more would only lengthen the host's merge.
constexpr Size kGroupsPerUnit = 2;
// While some compute an expression, others must be reading.
constexpr Size kComputingGroupsPerUnit = 4;
// A group's closing merge should be small beside its reading.
constexpr Size kLeastBatchesPerTile = 2;
// Four numbers of the statistic and the flags of missing values.
constexpr Size kFields = 5;
// The partial results of one reduction that wait to be merged. More tiles take several rounds.
constexpr Size kRoundTiles = Size{1} << 16;

struct Plan {
  Expr values;
  Statistic statistic;
  // Of the partial results. Totals of floats and integers need no doubles to be exact enough.
  DType precision;
  std::unique_ptr<Feed> feed{};
  GpuDevice::Launcher launch{};
  Tiling tiling{};
  Size first_byte = 0;
  Size first_summary = 0;
  // The tiles of the round that is under way.
  Size first_tile = 0;
  Size tiles = 0;

  [[nodiscard]] Size round_length() const { return std::min(tiling.count(), kRoundTiles); }
  [[nodiscard]] bool is_whole_total() const {
    return statistic == Statistic::kTotal && !is_real(values->type);
  }
};

std::string macros(const Plan& plan, Size batch) {
  constexpr const char* kNames[] = {"TOTAL", "MOMENTS", "RANGE"};
  return define(plan.is_whole_total() ? "WHOLE_TOTAL" : kNames[static_cast<int>(plan.statistic)],
                "") +
         "typedef " + kernel_type(plan.precision) + " real;\n" +
         define({{"BATCH", batch}, {"FIELDS", kFields}, {"SAW_NA", kSawNa}, {"SAW_NAN", kSawNan}});
}

Expr widened(const GpuDevice& gpu, const Reduction& reduction) {
  if (reduction.statistic == Statistic::kTotal) return reduction.values;
  const bool needs_reals =
      reduction.statistic == Statistic::kMoments && !is_real(reduction.values->type);
  // R's own values are never rounded unasked.
  const DType widest =
      reduction.values->is_host_vector() ? DType::kDouble : type_on(gpu, DType::kDouble);
  return gpu.info().has_doubles || needs_reals ? cast(reduction.values, widest) : reduction.values;
}

// Two windows of one tile each must fit. Only the last few megabytes of memory shorten the tiles,
// and so change the last bit.
void fit_windows(const MemoryPool& pool, Tiling& tiling, Size batch) {
  const auto affordable = [&pool] { return pool.room() / 3 / size_of(DType::kDouble); };
  if (affordable() < tiling.longest()) host().collect(true);
  if (affordable() < tiling.longest()) tiling.tile_length = round_up(affordable() + 1, batch);
}

Plan make_plan(GpuDevice& gpu, const Reduction& reduction) {
  const Expr values = widened(gpu, reduction);
  Plan plan{values, reduction.statistic, values->type};
  if (plan.is_whole_total()) plan.precision = DType::kFloat;
  const Describe kernel = [&](Size group, const Program& form) {
    // Only the moments depend on the length of a batch.
    const Size batch = plan.statistic == Statistic::kMoments
                           ? batch_length(Program(values), kReduceLoads)
                           : batch_length(form, kReduceLoads);
    return KernelSpec{"array/reduce",
                      group,
                      "",
                      {"array/statistics.cl"},
                      {static_cast<char>(plan.statistic), static_cast<char>(batch)},
                      [&plan, batch] { return macros(plan, batch); }};
  };
  plan.feed = std::make_unique<Feed>(gpu, values, Feed::Reach::kTiles, std::vector{kernel});
  plan.launch = plan.feed->prepare(kernel);
  const Program& program = plan.feed->program();

  const Size length = values->length / reduction.segments;
  const Size per_unit = program.steps().size() > 1 ? kComputingGroupsPerUnit : kGroupsPerUnit;
  const Size tiles = std::max<Size>(1, gpu.limits().compute_units * per_unit / reduction.segments);
  const Size batch = plan.launch.group_size * batch_length(program, kReduceLoads);
  const Size wanted =
      std::min({ceil_div(length, tiles), most_group_elements(gpu, program), kLongestTile});
  plan.tiling = {reduction.segments, length,
                 std::max(round_up(wanted, batch), batch * kLeastBatchesPerTile)};
  if (program.reads_host()) fit_windows(gpu.pool(), plan.tiling, batch);
  return plan;
}

using Fields = std::array<double, kFields>;

void merge_partial(const Plan& plan, const Fields& fields, Summary& summary) {
  summary.missing |= static_cast<unsigned>(fields[kFields - 1]);
  if (plan.is_whole_total()) {
    for (Size i = 0; i < kFields - 1; ++i) summary.total.add(fields[i]);
  } else if (plan.statistic == Statistic::kTotal) {
    summary.total.merge({fields[0], fields[1]});
  } else if (plan.statistic == Statistic::kMoments) {
    summary.moments.merge({fields[0], fields[1], fields[2], {fields[3], 0}});
  } else if (fields[0] <= fields[1]) {
    summary.least = std::min(summary.least, fields[0]);
    summary.greatest = std::max(summary.greatest, fields[1]);
    summary.total.add(fields[2]);
  }
}

template <class Real>
void merge_partials(const Plan& plan, const std::byte* bytes, std::vector<Summary>& summaries) {
  const auto* fields = reinterpret_cast<const Real*>(bytes + plan.first_byte);
  for (Size k = 0; k < plan.tiles; ++k, fields += kFields) {
    Fields wide{};
    std::copy_n(fields, kFields, wide.begin());
    const Size segment = (plan.first_tile + k) / plan.tiling.per_segment();
    merge_partial(plan, wide, summaries[plan.first_summary + segment]);
  }
}

void launch_next_round(Plan& plan, const Buffer& partials) {
  const Tiling& tiling = plan.tiling;
  plan.first_tile += plan.tiles;
  plan.tiles = std::min(plan.round_length(), tiling.count() - plan.first_tile);
  const Size first_partial = plan.first_byte / size_of(plan.precision) - plan.first_tile * kFields;
  plan.feed->launch_over_tiles(
      plan.launch, tiling, plan.first_tile, plan.tiles, [&](Size first, Size /*end*/) {
        return Arguments().add(partials, first_partial, first, tiling.per_segment(),
                               tiling.tile_length, tiling.segment_length);
      });
}

}  // namespace

std::vector<Summary> GpuArrays::reduce(const std::vector<Reduction>& reductions) {
  std::vector<Plan> plans;
  Size bytes = 0;
  Size segments = 0;
  Size rounds = 1;
  for (const Reduction& reduction : reductions) {
    Plan& plan = plans.emplace_back(make_plan(gpu_, reduction));
    plan.first_byte = bytes;
    plan.first_summary = segments;
    bytes += round_up(plan.round_length() * kFields * size_of(plan.precision), sizeof(double));
    segments += reduction.segments;
    rounds = std::max(rounds, ceil_div(plan.tiling.count(), kRoundTiles));
  }

  std::vector<Summary> summaries(segments);
  const SharedBuffer partials = gpu_.mailbox().open(gpu_.pool(), bytes);
  for (Size round = 0; round < rounds; ++round) {
    if (round > 0) pause_between_pieces(nullptr);
    for (Plan& plan : plans) launch_next_round(plan, *partials);
    const auto* results = static_cast<const std::byte*>(gpu_.mailbox().read(*partials));
    for (const Plan& plan : plans) {
      with_element(plan.precision,
                   [&](auto zero) { merge_partials<decltype(zero)>(plan, results, summaries); });
    }
  }
  for (const Plan& plan : plans) plan.feed->finish();
  return summaries;
}

}  // namespace gpubase::gpu
