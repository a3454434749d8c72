#include "models/absorbed/pruning.h"

#include <utility>

#include "exec/pieces.h"
#include "runtime/host.h"

namespace gpubase {
namespace {

// A scan of all rows is quicker than sorting them, but a chain may take a wave for each link.
constexpr int kScannedWaves = 3;
constexpr int kWavesOfPoll = 1024;

struct Tally {
  SparseIndex rows = 0;
  SparseIndex above_low = 0;
  SparseIndex below_high = 0;

  [[nodiscard]] bool must_go() const {
    return rows == 1 || (rows > 0 && (above_low == 0 || below_high == 0));
  }

  void add(const Tally& other, SparseIndex sign) {
    rows += sign * other.rows;
    above_low += sign * other.above_low;
    below_high += sign * other.below_high;
  }
};

// Drops the levels that must go, in waves: each wave may leave more of them.
class Pruning {
 public:
  Pruning(Panel& panel, const double* weights, const ResponseEnds& ends)
      : panel_(panel),
        factors_(panel.factors()),
        weights_(weights),
        ends_(ends),
        tallies_(factors_.size()) {
    run_tasks(panel.others() + 1, [&](Size k) { tallies_[k] = tally(factors_[k]); });
    for (std::size_t k = 0; k < factors_.size(); ++k) {
      for (Size level = 0; level < factors_[k].levels; ++level) {
        if (tallies_[k][level].must_go()) waiting_.emplace_back(k, level);
      }
    }
  }

  Dropped run() {
    is_gone_.resize(waiting_.empty() ? 0 : panel_.rows());
    for (int wave = 0; !waiting_.empty(); ++wave) {
      if (wave < kScannedWaves || wave % kWavesOfPoll == 0) host().poll_interrupt();
      const Levels levels = std::exchange(waiting_, {});
      wave < kScannedWaves ? drop_by_scan(levels) : drop_by_buckets(levels);
    }
    for (const std::vector<Tally>& own : tallies_) {
      for (const Tally& level : own) dropped_.are_used.push_back(level.rows > 0);
    }
    return std::move(dropped_);
  }

 private:
  using Levels = std::vector<std::pair<std::size_t, Size>>;

  [[nodiscard]] Tally tally_of(Size row) const {
    if (weights_ != nullptr && weights_[row] == 0) return {};
    if (ends_.y == nullptr) return {1, 1, 1};
    return {1, ends_.y[row] > ends_.low ? 1 : 0, ends_.y[row] < ends_.high ? 1 : 0};
  }

  // A run of one level is added up in registers.
  [[nodiscard]] std::vector<Tally> tally(const Panel::Factor& factor) const {
    std::vector<Tally> all(factor.levels);
    for (Size row = 0; row < panel_.rows();) {
      const SparseIndex level = factor.codes[row];
      Tally run;
      while (row < panel_.rows() && factor.codes[row] == level) run.add(tally_of(row++), 1);
      all[level].add(run, 1);
    }
    return all;
  }

  void drop(Size row, bool is_singleton) {
    const Tally own = tally_of(row);
    if (is_gone_[row] || own.rows == 0) return;
    is_gone_[row] = true;
    (is_singleton ? dropped_.singletons : dropped_.at_ends)
        .push_back(static_cast<SparseIndex>(row));
    for (std::size_t k = 0; k < factors_.size(); ++k) {
      Tally& level = tallies_[k][factors_[k].codes[row]];
      const bool is_waiting = level.must_go();
      level.add(own, -1);
      if (!is_waiting && level.must_go()) waiting_.emplace_back(k, factors_[k].codes[row]);
    }
  }

  void drop_by_scan(const Levels& levels) {
    for (std::size_t k = 0; k < factors_.size(); ++k) {
      std::vector<SparseIndex> sizes;
      for (const auto& [factor, level] : levels) {
        if (factor != k || tallies_[k][level].rows == 0) continue;
        sizes.resize(factors_[k].levels);
        sizes[level] = tallies_[k][level].rows;
      }
      const SparseIndex* codes = factors_[k].codes;
      for (Size row = 0, end = sizes.empty() ? 0 : panel_.rows(); row < end; ++row) {
        if (sizes[codes[row]] > 0) drop(row, sizes[codes[row]] == 1);
      }
    }
  }

  void drop_by_buckets(const Levels& levels) {
    for (const auto& [k, level] : levels) {
      const Buckets& own = panel_.buckets()[k];
      const bool is_singleton = tallies_[k][level].rows == 1;
      for (Size at = own.starts[level]; at < own.starts[level + 1]; ++at)
        drop(own.items[at], is_singleton);
    }
  }

  Panel& panel_;
  const std::vector<Panel::Factor>& factors_;
  const double* weights_;
  ResponseEnds ends_;
  std::vector<std::vector<Tally>> tallies_;
  Levels waiting_;
  std::vector<bool> is_gone_;
  Dropped dropped_;
};

}  // namespace

Dropped uninformative_rows(Panel& panel, const double* weights, const ResponseEnds& ends) {
  return Pruning(panel, weights, ends).run();
}

}  // namespace gpubase
