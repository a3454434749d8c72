#include "backend/cpu/array/evaluate.h"

#include <algorithm>
#include <cstddef>

#include "backend/cpu/array/interpreter.h"
#include "backend/cpu/simd/simd.h"
#include "exec/pieces.h"
#include "runtime/progress.h"
#include "runtime/threads.h"

namespace gpubase::cpu {
namespace {

// Bounds the partial results that wait to be merged.
constexpr Size kMostTiles = 4096;

Summary summarise(Statistic statistic, const double* values, Size count) {
  const auto summarise_present = simd().summarise[static_cast<int>(statistic)];
  Summary summary = summarise_present(values, count);
  if (!std::isnan(summary.total.sum + summary.moments.squares.sum)) return summary;

  // Only a block that came out as NaN is searched for missing values.
  double present[kBlock];
  Size kept = 0;
  unsigned missing = 0;
  for (Size i = 0; i < count; ++i) {
    if (!std::isnan(values[i])) {
      present[kept++] = values[i];
    } else {
      missing |= is_na(values[i]) ? kSawNa : kSawNan;
    }
  }
  summary = kept > 0 ? summarise_present(present, kept) : Summary{};
  summary.missing = missing;
  return summary;
}

void reduce_one(const Reduction& reduction, std::vector<Summary>& summaries) {
  const WithoutThreads if_short(reduction.values->length < kTile);
  const Pass pass(cast(reduction.values, DType::kDouble));
  const Size length = reduction.values->length / reduction.segments;
  const Size tiles = ceil_div(length, kTile);
  const auto summarise_tile = [&](Size index) {
    const Size start = index % tiles * kTile;
    Summary partial;
    Interpreter(pass).for_each_block(
        index / tiles * length + start, std::min(kTile, length - start),
        [&](const void* values, Size, Size count) {
          partial.merge(summarise(reduction.statistic, static_cast<const double*>(values), count));
        });
    return partial;
  };
  const auto first_segment = static_cast<Size>(summaries.size());
  summaries.resize(first_segment + reduction.segments);
  Pace pace = pace_of_threads();
  pace.most = kMostTiles;
  run_in_pieces(nullptr, tiles * reduction.segments, pace, [&](Size first, Size count) {
    std::vector<Summary> partials(count);
    parallel_for(count, [&](Size k) { partials[k] = summarise_tile(first + k); });
    for (Size k = 0; k < count; ++k)
      summaries[first_segment + (first + k) / tiles].merge(partials[k]);
    Progress::advance(Progress::Unit::kElements,
                      static_cast<double>(count * std::min(kTile, length)));
  });
  pass.finish();
}

}  // namespace

void evaluate(const Expr& expression, void* result) {
  const Pass pass(expression);
  const Size width = size_of(expression->type);
  run_ranges(expression->length, kTile, [&](Size first, Size count) {
    Interpreter(pass).for_each_block(first, count, [&](const void* values, Size at, Size size) {
      std::memmove(static_cast<std::byte*>(result) + at * width, values, size * width);
    });
  });
  pass.finish();
}

std::vector<Summary> reduce(const std::vector<Reduction>& reductions) {
  std::vector<Summary> summaries;
  for (const Reduction& reduction : reductions) reduce_one(reduction, summaries);
  return summaries;
}

}  // namespace gpubase::cpu
