#include <algorithm>
#include <cstddef>

#include "backend/gpu/code_generation.h"
#include "backend/gpu/tiles.h"

namespace gpubase::gpu {
namespace {

// Loads that a work-item has in flight.
constexpr Size kLoads = 16;
// Enough groups to keep memory busy; more would only lengthen the host's merge.
constexpr Size kGroupsPerUnit = 2;
// A group's closing merge should be small beside its reading.
constexpr Size kLeastBatchesPerTile = 2;
// Keeps a tile's count exact in a float, and a window of whole tiles small.
constexpr Size kLongestTile = Size{1} << 20;
// Four numbers of the statistic and the flags of missing values.
constexpr Size kFields = 5;

struct Plan {
  Expr values;
  Program program;
  Statistic statistic;
  // Of the partial results. Totals of floats and integers need no doubles to be exact enough.
  DType precision;
  GpuBackend::Launcher launch{};
  Tiling tiling{};
  Size first_byte = 0;

  [[nodiscard]] Size batch() const { return batch_length(program, kLoads); }
  [[nodiscard]] bool is_whole() const { return !is_real(values->type); }
};

std::string macros(const Plan& plan) {
  constexpr const char* kNames[] = {"TOTAL", "MOMENTS", "RANGE"};
  const std::string type = kernel_type(plan.values->type);
  return define(plan.is_whole() ? "WHOLE_TOTAL" : kNames[static_cast<int>(plan.statistic)], "") +
         define("real", kernel_type(plan.precision)) +
         define("IS_MISSING(x)", plan.is_whole() ? "(x == NA_INTEGER)" : "(x != x)") +
         define("IS_NA", plan.is_whole() ? "IS_MISSING" : "is_na_" + type) +
         define({{"BATCH", plan.batch()},
                 {"FIELDS", kFields},
                 {"SAW_NA", kSawNa},
                 {"SAW_NAN", kSawNan}});
}

Plan make_plan(GpuBackend& gpu, const Reduction& reduction) {
  const bool is_total = reduction.statistic == Statistic::kTotal;
  const bool widen = !is_total && (gpu.info().has_doubles || !is_real(reduction.values->type));
  const Expr values = widen ? cast(reduction.values, DType::kDouble) : reduction.values;
  Plan plan{values, Program(values), reduction.statistic,
            values->type == DType::kDouble ? DType::kDouble : DType::kFloat};
  plan.launch = gpu.prepare([&](Size group) {
    return element_kernel(
        gpu, plan.program,
        {"reduce", group, "", "statistics.cl", std::to_string(static_cast<int>(plan.statistic)),
         [&] { return macros(plan); }});
  });

  const Size length = values->length / reduction.segments;
  const Size tiles =
      std::max<Size>(1, gpu.limits().compute_units * kGroupsPerUnit / reduction.segments);
  const Size batch = plan.launch.group_size * plan.batch();
  plan.tiling = {reduction.segments, length,
                 std::clamp(round_up(ceil_div(length, tiles), batch), batch * kLeastBatchesPerTile,
                            kLongestTile)};
  return plan;
}

template <class Real>
void merge_partial(const Plan& plan, const Real* fields, Summary& summary) {
  summary.missing |= static_cast<unsigned>(fields[kFields - 1]);
  if (plan.is_whole()) {
    for (Size i = 0; i < kFields - 1; ++i) summary.total.add(fields[i]);
  } else if (plan.statistic == Statistic::kTotal) {
    summary.total.merge({fields[0], fields[1]});
  } else if (plan.statistic == Statistic::kMoments) {
    summary.moments.merge({fields[0], fields[1], fields[2], {fields[3], 0}});
  } else {
    summary.least = std::min<double>(summary.least, fields[0]);
    summary.greatest = std::max<double>(summary.greatest, fields[1]);
    summary.total.add(fields[2]);
  }
}

template <class Real>
void merge_partials(const Plan& plan, const std::byte* bytes, std::vector<Summary>& summaries) {
  const auto* fields = reinterpret_cast<const Real*>(bytes + plan.first_byte);
  for (Size segment = 0; segment < plan.tiling.segments; ++segment) {
    Summary summary;
    for (Size left = plan.tiling.per_segment(); left > 0; --left, fields += kFields) {
      merge_partial(plan, fields, summary);
    }
    summaries.push_back(summary);
  }
}

}  // namespace

std::vector<Summary> GpuBackend::reduce(const std::vector<Reduction>& reductions) {
  std::vector<Plan> plans;
  Size bytes = 0;
  for (const Reduction& reduction : reductions) {
    Plan& plan = plans.emplace_back(make_plan(*this, reduction));
    plan.first_byte = bytes;
    bytes += round_up(plan.tiling.count() * kFields * size_of(plan.precision), sizeof(double));
  }

  const Buffer& partials = mailbox_.open(pool_, bytes);
  for (const Plan& plan : plans) {
    const Tiling& tiling = plan.tiling;
    launch_over_tiles(*this, plan.launch, plan.program, tiling, [&](Size first, Size /*end*/) {
      return Arguments().add(partials, plan.first_byte / size_of(plan.precision), first,
                             tiling.per_segment(), tiling.tile_length, tiling.segment_length);
    });
  }

  const auto* results = static_cast<const std::byte*>(mailbox_.read());
  std::vector<Summary> summaries;
  for (const Plan& plan : plans) {
    if (plan.precision == DType::kDouble) {
      merge_partials<double>(plan, results, summaries);
    } else {
      merge_partials<float>(plan, results, summaries);
    }
  }
  return summaries;
}

}  // namespace gpubase::gpu
