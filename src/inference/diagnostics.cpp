#include "inference/diagnostics.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "exec/pieces.h"
#include "linalg/host_dense.h"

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
      sum += Eigen::Map<const Vector>(&half[lag], length_ - lag)
                 .dot(Eigen::Map<const Vector>(&*half, length_ - lag));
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

// `place` is that among the half-chains. Of a chain of odd length, the middle draw has -1.
struct Draw {
  double value;
  Size place;

  bool operator<(const Draw& other) const { return value < other.value; }
};
using Draws = std::vector<Draw>;

// Buckets of equal width leave little to sort in a posterior's draws.
Draws sorted_draws(const double* values, Size draws, Size chains) {
  const Size count = draws * chains;
  const Size half = draws / 2;
  const auto [least, greatest] = std::minmax_element(values, values + count);
  const double scale = static_cast<double>(count - 1) / (*greatest - *least);
  const auto bucket_of = [&, from = *least](double value) {
    return std::isnormal(scale) ? static_cast<Size>((value - from) * scale) : 0;
  };
  std::vector<Size> ends(count + 1);
  for (Size k = 0; k < count; ++k) ++ends[bucket_of(values[k]) + 1];
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  Draws sorted(count);
  for (Size chain = 0, place = 0; chain < chains; ++chain) {
    for (Size k = 0; k < draws; ++k, ++values)
      sorted[ends[bucket_of(*values)]++] = {*values, k == half && draws % 2 == 1 ? -1 : place++};
  }
  for (Size bucket = 0, first = 0; bucket < count; first = ends[bucket++]) {
    if (ends[bucket] - first > 1) std::sort(sorted.begin() + first, sorted.begin() + ends[bucket]);
  }
  return sorted;
}

// `scores[k]` belongs to rank 1 + k / 2: ties share the mean of their ranks.
Values normal_scores(const Draws& sorted, const Values& scores) {
  Values result(sorted.size());
  for (std::size_t first = 0, end = 0; first < sorted.size(); first = end) {
    while (end < sorted.size() && sorted[end].value == sorted[first].value) ++end;
    for (std::size_t i = first; i < end; ++i) result[sorted[i].place] = scores[first + end - 1];
  }
  return result;
}

// R's default kind.
double quantile(const Draws& sorted, double probability) {
  const double place = probability * static_cast<double>(sorted.size() - 1);
  const double below = sorted[static_cast<Size>(place)].value;
  const double above = sorted[static_cast<Size>(place) + 1].value;
  const double share = place - std::floor(place);
  return above == below ? above : (1 - share) * below + share * above;
}

// The distances from the median, in order.
Draws folded(Draws sorted, double median) {
  const auto middle = std::lower_bound(sorted.begin(), sorted.end(), Draw{median, 0});
  for (Draw& draw : sorted) draw.value = std::abs(draw.value - median);
  Draws merged(sorted.size());
  std::merge(std::make_reverse_iterator(middle), sorted.rend(), middle, sorted.end(),
             merged.begin());
  return merged;
}

Convergence diagnose_one(const double* values, Size draws, Size chains, const Values& scores) {
  const auto is_finite = [](double value) { return std::isfinite(value); };
  if (!std::all_of(values, values + draws * chains, is_finite))
    return {double_na(), double_na(), double_na()};
  Draws sorted = sorted_draws(values, draws, chains);
  const double median = quantile(sorted, 0.5);
  const std::pair bounds(quantile(sorted, 0.05), quantile(sorted, 0.95));
  const auto is_middle = [](const Draw& draw) { return draw.place < 0; };
  sorted.erase(std::remove_if(sorted.begin(), sorted.end(), is_middle), sorted.end());
  const auto quantile_ess = [&](double bound) {
    Values are_below(sorted.size());
    for (const Draw& draw : sorted) are_below[draw.place] = draw.value <= bound ? 1 : 0;
    return Halves(std::move(are_below), draws / 2).ess();
  };
  const Halves bulk(normal_scores(sorted, scores), draws / 2);
  const double tail_rhat = Halves(normal_scores(folded(sorted, median), scores), draws / 2).rhat();
  const double low = quantile_ess(bounds.first);
  const double high = quantile_ess(bounds.second);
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
