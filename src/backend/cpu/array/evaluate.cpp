#include "backend/cpu/array/evaluate.h"

#include <algorithm>
#include <cstddef>

#include "backend/cpu/array/interpreter.h"
#include "backend/cpu/simd/simd.h"
#include "runtime/host.h"
#include "runtime/progress.h"
#include "runtime/threads.h"

namespace gpubase::cpu {
namespace {

constexpr Size kTilesPerPoll = (Size{1} << 27) / kTile;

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
  const Pass pass(cast(reduction.values, DType::kDouble));
  const Size length = reduction.values->length / reduction.segments;
  const Size tiles = ceil_div(length, kTile);
  std::vector<Summary> partials(tiles * reduction.segments);
  const auto summarise_tile = [&](Size index) {
    const Size start = index % tiles * kTile;
    Summary partial;
    Interpreter(pass).for_each_block(
        index / tiles * length + start, std::min(kTile, length - start),
        [&](const void* values, Size, Size count) {
          partial.merge(summarise(reduction.statistic, static_cast<const double*>(values), count));
        });
    partials[index] = partial;
  };
  const Size total = tiles * reduction.segments;
  for (Size first = 0; first < total; first += kTilesPerPoll) {
    if (first > 0) host().poll_interrupt();
    const Size count = std::min(kTilesPerPoll, total - first);
    parallel_for(count, [&](Size index) { summarise_tile(first + index); });
    Progress::advance(Progress::Unit::kElements,
                      static_cast<double>(count * std::min(kTile, length)));
  }
  pass.finish();
  for (Size segment = 0; segment < reduction.segments; ++segment) {
    Summary& summary = summaries.emplace_back();
    for (Size tile = 0; tile < tiles; ++tile) summary.merge(partials[segment * tiles + tile]);
  }
}

}  // namespace

void evaluate(const Expr& expression, void* result) {
  const Pass pass(expression);
  const Size width = size_of(expression->type);
  parallel_pieces(expression->length, kTile, [&](Size first, Size count) {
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
