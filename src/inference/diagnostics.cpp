#include "inference/diagnostics.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "exec/pieces.h"

namespace gpubase {
namespace {

using Values = std::vector<double>;

// Half-chains of one variable, end to end, with what R-hat and ESS both need.
class Halves {
 public:
  Halves(Values values, Size length)
      : centred_(std::move(values)),
        length_(length),
        count_(static_cast<Size>(centred_.size()) / length) {
    Values means;
    for (auto half = centred_.begin(); half != centred_.end(); half += length) {
      const double mean = std::accumulate(half, half + length, 0.0) / n();
      std::for_each(half, half + length, [mean](double& value) { value -= mean; });
      means.push_back(mean);
    }
    const auto count = static_cast<double>(count_);
    const double grand_mean = std::accumulate(means.begin(), means.end(), 0.0) / count;
    double between = 0;
    for (const double mean : means) between += (mean - grand_mean) * (mean - grand_mean);
    within_ = autocovariance(0) * n() / (n() - 1);
    variance_ = autocovariance(0) + between / (count - 1);
  }

  [[nodiscard]] double rhat() const {
    return variance_ > 0 ? std::sqrt(variance_ / within_) : double_na();
  }

  // Adds pairs of autocorrelations while they are positive, and makes them fall (Geyer 1992).
  [[nodiscard]] double ess() const {
    if (length_ < 3 || !(variance_ > 0)) return double_na();
    double even = 1;
    double pair = even + autocorrelation(1);
    double ceiling = pair;
    double sum = 0;
    Size lag = 0;
    while (lag < length_ - 5 && pair > 0) {
      ceiling = std::min(ceiling, pair);
      sum += ceiling;
      lag += 2;
      even = autocorrelation(lag);
      pair = even + autocorrelation(lag + 1);
    }
    const double last = even > 0 || pair >= 0 ? even : 0;
    const auto total = static_cast<double>(centred_.size());
    return total / std::max(lag > 0 ? 2 * sum + last - 1 : 2, 1 / std::log10(total));
  }

 private:
  [[nodiscard]] double n() const { return static_cast<double>(length_); }

  [[nodiscard]] double autocovariance(Size lag) const {
    double sum = 0;
    for (auto half = centred_.begin(); half != centred_.end(); half += length_) {
      sum += std::inner_product(half + lag, half + length_, half, 0.0);
    }
    return sum / static_cast<double>(centred_.size());
  }

  [[nodiscard]] double autocorrelation(Size lag) const {
    return 1 - (within_ - autocovariance(lag)) / variance_;
  }

  Values centred_;
  Size length_;
  Size count_;
  double within_;
  double variance_;
};

// Of a chain of odd length, the middle draw is left out.
Values split(const double* values, Size draws, Size chains) {
  Values halves;
  for (const double* chain = values; chain < values + draws * chains; chain += draws) {
    halves.insert(halves.end(), chain, chain + draws / 2);
    halves.insert(halves.end(), chain + draws - draws / 2, chain + draws);
  }
  return halves;
}

// `scores[k]` belongs to rank 1 + k / 2: ties share the mean of their ranks.
Values normal_scores(const Values& values, const Values& scores) {
  std::vector<std::pair<double, std::size_t>> order;
  for (const double value : values) order.emplace_back(value, order.size());
  std::sort(order.begin(), order.end());
  Values result(values.size());
  for (std::size_t first = 0, end = 0; first < order.size(); first = end) {
    while (end < order.size() && order[end].first == order[first].first) ++end;
    for (std::size_t i = first; i < end; ++i) result[order[i].second] = scores[first + end - 1];
  }
  return result;
}

// R's default kind. It reorders the values.
double quantile(Values& values, double probability) {
  const double place = probability * static_cast<double>(values.size() - 1);
  const auto below = values.begin() + static_cast<Size>(place);
  std::nth_element(values.begin(), below, values.end());
  const double above = *std::min_element(below + 1, values.end());
  const double share = place - std::floor(place);
  return above == *below ? above : (1 - share) * *below + share * above;
}

Convergence diagnose_one(const double* values, Size draws, Size chains, const Values& scores) {
  Values all(values, values + draws * chains);
  if (!std::all_of(all.begin(), all.end(), [](double value) { return std::isfinite(value); })) {
    return {double_na(), double_na(), double_na()};
  }
  const Values halves = split(values, draws, chains);
  const auto mapped = [&](const auto& function) {
    Values result(halves.size());
    std::transform(halves.begin(), halves.end(), result.begin(), function);
    return result;
  };
  const auto quantile_ess = [&](double probability) {
    const double bound = quantile(all, probability);
    return Halves(mapped([bound](double value) { return value <= bound; }), draws / 2).ess();
  };
  const double median = quantile(all, 0.5);
  const Values folded = mapped([median](double value) { return std::abs(value - median); });
  const Halves bulk(normal_scores(halves, scores), draws / 2);
  const double tail_rhat = Halves(normal_scores(folded, scores), draws / 2).rhat();
  const double low = quantile_ess(0.05);
  const double high = quantile_ess(0.95);
  return {std::isnan(tail_rhat) ? tail_rhat : std::max(bulk.rhat(), tail_rhat), bulk.ess(),
          std::isnan(high) ? high : std::min(low, high)};
}

}  // namespace

std::vector<Convergence> diagnose(const double* values, Size draws, Size chains, Size variables,
                                  const std::function<double(double)>& normal_quantile) {
  std::vector<Convergence> results(variables, {double_na(), double_na(), double_na()});
  if (draws < 4) return results;
  const Size total = draws / 2 * 2 * chains;
  Values scores(2 * total - 1);
  for (std::size_t k = 0; k < scores.size(); ++k) {
    const double rank = 1 + static_cast<double>(k) / 2;
    scores[k] = normal_quantile((rank - 0.375) / (static_cast<double>(total) + 0.25));
  }
  run_tasks(variables, [&](Size variable) {
    results[variable] = diagnose_one(values + variable * draws * chains, draws, chains, scores);
  });
  return results;
}

}  // namespace gpubase
