#include "backend/cpu/evaluate.h"

#include <algorithm>
#include <cstddef>

#include "backend/cpu/interpreter.h"
#include "backend/cpu/simd.h"
#include "core/threads.h"

namespace gpubase::cpu {
namespace {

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
  parallel_for(tiles * reduction.segments, [&](Size index) {
    const Size start = index % tiles * kTile;
    Summary partial;
    Interpreter(pass).for_each_block(
        index / tiles * length + start, std::min(kTile, length - start),
        [&](const void* values, Size, Size count) {
          partial.merge(summarise(reduction.statistic, static_cast<const double*>(values), count));
        });
    partials[index] = partial;
  });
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
