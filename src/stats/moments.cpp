#include "stats/moments.h"

#include <cmath>

#include "core/host.h"

namespace gpubase {
namespace {

constexpr Size kPieceLength = Size{1} << 22;

// R accumulates in long double, which does not overflow on the way to a finite result. Where we
// get no finite result, we go again with the values divided by 2 to a power that leaves this much.
constexpr int kHeadroom = 48;

std::vector<Summary> summarise(Backend& backend, const std::vector<Sample>& samples,
                               Statistic statistic, int power) {
  const DType widest = backend.info().has_doubles ? DType::kDouble : DType::kFloat;
  const auto prepare = [&](const Expr& values) {
    if (power == 0) return Reduction{values, statistic};
    return Reduction{cast(values, widest) * scalar(std::ldexp(1.0, -power), widest), statistic};
  };
  std::vector<Reduction> together;
  for (const Sample& sample : samples) {
    if (sample.values) together.push_back(prepare(sample.values));
  }
  std::vector<Summary> summaries;
  if (!together.empty()) summaries = backend.reduce(together);
  for (const Sample& sample : samples) {
    if (sample.values) continue;
    Summary& summary = summaries.emplace_back();
    for (Size first = 0; first < sample.length; first += kPieceLength) {
      host().poll_interrupt();
      const Expr piece = sample.read(first, std::min(kPieceLength, sample.length - first));
      summary.merge(backend.reduce({prepare(piece)}).front());
    }
  }
  return summaries;
}

double pool(const std::vector<Summary>& summaries, bool skip_missing) {
  Total squares;
  double freedom = 0;
  for (const Summary& summary : summaries) {
    if (summary.missing != 0 && !skip_missing) return double_na();
    squares.merge(summary.moments.squares);
    freedom += std::max(summary.moments.count - 1, 0.0);
  }
  return freedom > 0 ? squares.value() / freedom : double_na();
}

}  // namespace

double sum(Backend& backend, const Sample& sample, bool skip_missing) {
  const Summary summary = summarise(backend, {sample}, Statistic::kTotal, 0).front();
  if (summary.missing != 0 && !skip_missing) {
    return (summary.missing & kSawNa) != 0 ? double_na() : std::nan("");
  }
  if (std::isfinite(summary.total.value())) return summary.total.value();
  const Summary shrunk = summarise(backend, {sample}, Statistic::kTotal, kHeadroom).front();
  return std::ldexp(shrunk.total.value(), kHeadroom);
}

double pooled_variance(Backend& backend, const std::vector<Sample>& samples, bool skip_missing) {
  const double variance = pool(summarise(backend, samples, Statistic::kMoments, 0), skip_missing);
  if (std::isfinite(variance) || is_na(variance)) return variance;
  // Squaring doubles the exponent, so half of its range goes on top.
  const int power = kHeadroom + (backend.info().has_doubles ? 512 : 64);
  const double shrunk = pool(summarise(backend, samples, Statistic::kMoments, power), skip_missing);
  return std::ldexp(shrunk, 2 * power);
}

}  // namespace gpubase
