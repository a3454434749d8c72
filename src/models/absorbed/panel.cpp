#include "models/absorbed/panel.h"

#include <utility>

#include "exec/pieces.h"
#include "runtime/host.h"

namespace gpubase {
namespace {

constexpr Size kLevelsOfPoll = 64 * kKiB;

struct Tally {
  SparseIndex rows = 0;
  SparseIndex above_low = 0;
  SparseIndex below_high = 0;

  [[nodiscard]] bool must_go() const {
    return rows == 1 || (rows > 0 && (above_low == 0 || below_high == 0));
  }

  void add(const ResponseEnds& ends, Size row, SparseIndex sign) {
    rows += sign;
    above_low += ends.y == nullptr || ends.y[row] > ends.low ? sign : 0;
    below_high += ends.y == nullptr || ends.y[row] < ends.high ? sign : 0;
  }
};

}  // namespace

Panel::Panel(Size rows, std::vector<Factor> factors) : rows_(rows), factors_(std::move(factors)) {
  for (auto factor = factors_.begin() + 1; factor != factors_.end(); ++factor)
    factor->first = std::exchange(rest_levels_, rest_levels_ + factor->levels);
}

const std::vector<Buckets>& Panel::buckets(Size count) {
  const auto known = static_cast<Size>(buckets_.size());
  std::vector<Buckets> found(std::max<Size>(count - known, 0));
  run_tasks(static_cast<Size>(found.size()), [&](Size k) {
    found[k] = bucket_by(factors_[known + k].codes, rows_, factors_[known + k].levels);
  });
  for (Buckets& own : found) buckets_.push_back(std::move(own));
  return buckets_;
}

Dropped uninformative_rows(Panel& panel, const double* weights, const ResponseEnds& ends) {
  const std::vector<Panel::Factor>& factors = panel.factors();
  const auto has_weight = [&](Size row) { return weights == nullptr || weights[row] > 0; };
  std::vector<std::vector<Tally>> tallies(factors.size());
  run_tasks(panel.others() + 1, [&](Size k) {
    std::vector<Tally> own(factors[k].levels);
    for (Size row = 0; row < panel.rows(); ++row) {
      if (has_weight(row)) own[factors[k].codes[row]].add(ends, row, 1);
    }
    tallies[k] = std::move(own);
  });
  std::vector<std::pair<std::size_t, Size>> waiting;
  for (std::size_t k = 0; k < factors.size(); ++k) {
    for (Size level = 0; level < factors[k].levels; ++level) {
      if (tallies[k][level].must_go()) waiting.emplace_back(k, level);
    }
  }
  Dropped dropped;
  if (waiting.empty()) return dropped;

  const std::vector<Buckets>& buckets = panel.buckets();
  std::vector<bool> is_gone(panel.rows());
  for (std::size_t turn = 0; turn < waiting.size(); ++turn) {
    if (turn % kLevelsOfPoll == 0) host().poll_interrupt();
    const auto [k, level] = waiting[turn];
    std::vector<SparseIndex>& list =
        tallies[k][level].rows == 1 ? dropped.singletons : dropped.at_ends;
    for (Size at = buckets[k].starts[level]; at < buckets[k].starts[level + 1]; ++at) {
      const SparseIndex row = buckets[k].items[at];
      if (is_gone[row] || !has_weight(row)) continue;
      is_gone[row] = true;
      list.push_back(row);
      for (std::size_t other = 0; other < factors.size(); ++other) {
        Tally& tally = tallies[other][factors[other].codes[row]];
        const bool is_waiting = tally.must_go();
        tally.add(ends, row, -1);
        if (!is_waiting && tally.must_go()) waiting.emplace_back(other, factors[other].codes[row]);
      }
    }
  }
  return dropped;
}

}  // namespace gpubase
