#include "exec/moments.h"

#include <cmath>

#include "array/array.h"
#include "runtime/host.h"
#include "runtime/progress.h"

namespace gpubase {
namespace {

constexpr Size kPieceLength = Size{1} << 22;

// R accumulates in long double, which does not overflow on the way to a finite result. Where we
// get no finite result, we go again with the values divided by 2 to a power that leaves this much.
constexpr int kHeadroom = 48;

Summaries reduce_share(Device& device, const std::vector<Expr>& vectors, const Share& share,
                       const Measure& measure) {
  const DType widest = type_on(device, DType::kDouble);
  std::vector<Reduction> reductions;
  for (Expr values : vectors) {
    if (values->is_host_vector()) {
      const auto* data = static_cast<const std::byte*>(values->source.host);
      values = host_vector(data + share.first(values->length) * size_of(values->type), values->type,
                           share.count(values->length));
    }
    if (measure.power != 0) {
      values = cast(values, widest) * scalar(std::ldexp(1.0, -measure.power), widest);
    }
    reductions.push_back({values, measure.statistic});
  }
  return device.arrays().reduce(reductions);
}

// All are in flight together.
Summaries reduce(const Team& team, const std::vector<Expr>& vectors, const Measure& measure) {
  if (team.size() == 1) return reduce_share(*team.front(), vectors, {0, 0, 1}, measure);
  double length = 0;
  for (const Expr& values : vectors) length += static_cast<double>(values->length);
  const Work work{measure.statistic == Statistic::kTotal ? "sum" : "variance", length,
                  [&](Device& device, double fraction) {
                    reduce_share(device, vectors, {0, 0, fraction}, measure);
                  }};
  std::vector<Summaries> partials(team.size());
  share(team, work, [&](const Share& mine) {
    partials[mine.member] = reduce_share(*team[mine.member], vectors, mine, measure);
  });
  return merged(std::move(partials));
}

Summaries reduce_pieces(const Team& team, const Sample& sample, const Measure& measure) {
  Summaries all;
  for (Size first = 0; first < sample.length; first += kPieceLength) {
    host().poll_interrupt();
    merge_each(
        all,
        reduce(team, {sample.read(first, std::min(kPieceLength, sample.length - first))}, measure));
  }
  return all;
}

double pool(const Summaries& samples, bool skip_missing) {
  KahanSum squares;
  double freedom = 0;
  for (const Summary& summary : samples) {
    if (summary.missing != 0 && !skip_missing) return double_na();
    squares.merge(summary.moments.squares);
    freedom += std::max(summary.moments.count - 1, 0.0);
  }
  return freedom > 0 ? squares.value() / freedom : double_na();
}

}  // namespace

Summaries summarise(const Team& team, const std::vector<Sample>& samples, const Measure& measure) {
  double length = 0;
  std::vector<Expr> whole;
  for (const Sample& sample : samples) {
    length += static_cast<double>(sample.length);
    if (sample.values) whole.push_back(sample.values);
  }
  const Progress progress("Summing", Progress::Unit::kElements, length);
  Summaries all = whole.empty() ? Summaries{} : reduce(team, whole, measure);
  for (const Sample& sample : samples) {
    if (sample.values) continue;
    const Summaries one = sample.ask ? sample.ask(measure) : reduce_pieces(team, sample, measure);
    all.push_back(one.empty() ? Summary{} : one.front());
  }
  return all;
}

double sum(const Team& team, const Sample& sample, bool skip_missing) {
  const Summary summary = summarise(team, {sample}, {Statistic::kTotal}).front();
  if (summary.missing != 0 && !skip_missing) {
    return (summary.missing & kSawNa) != 0 ? double_na() : std::nan("");
  }
  if (std::isfinite(summary.total.value())) return summary.total.value();
  const Summaries shrunk = summarise(team, {sample}, {Statistic::kTotal, kHeadroom});
  return std::ldexp(shrunk.front().total.value(), kHeadroom);
}

double pooled_variance(const Team& team, const std::vector<Sample>& samples, bool skip_missing) {
  const double variance = pool(summarise(team, samples, {Statistic::kMoments}), skip_missing);
  if (std::isfinite(variance) || is_na(variance)) return variance;
  // Squaring doubles the exponent, so half of its range goes on top.
  const int power = kHeadroom + (team.empty() || team.front()->info().has_doubles ? 512 : 64);
  const double shrunk = pool(summarise(team, samples, {Statistic::kMoments, power}), skip_missing);
  return std::ldexp(shrunk, 2 * power);
}

}  // namespace gpubase
