#include "models/absorbed/preconditioner.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "exec/pieces.h"
#include "runtime/error.h"
#include "runtime/host.h"

namespace gpubase {
namespace {

// The complement is singular, so the factor holds the anchors at 0. For any ways of change that
// those leave, each level gets this share of its weight besides.
constexpr double kRidge = 1e-10;
// In additions to the complement: the time of a sweep for each of a row's levels, the least that is
// always affordable, and the time of an entry in the plan of a factor.
constexpr double kWorkOfSweep = 8;
constexpr double kLeastWork = 1e8;
constexpr double kWorkOfEntry = 64;
// Dense multiply-adds in the time of one such addition.
constexpr double kDenseSpeed = 20;
constexpr Size kMostTasks = 128;
// One thread surely does this much in a fraction of a second.
constexpr double kWorkOfPiece = 5e7;

// A part of the lower triangle.
struct Columns {
  Entries entries;
  std::vector<double> values;
};

// Each level's rows are read once for each level of the rest that they have.
double work_of_forming(Panel& panel) {
  const std::vector<SparseIndex>& starts = panel.buckets(1).front().starts;
  double work = 0;
  for (Size level = 0; level < panel.first_levels(); ++level) {
    const Size length = (starts[level + 1] - starts[level]) * panel.others();
    work += static_cast<double>(length * std::min(length, panel.rest_levels()));
  }
  return work;
}

class Complement {
 public:
  Complement(Panel& panel, const PanelWeights& weights)
      : panel_(panel),
        buckets_(panel.buckets()),
        weights_(weights.of_rows.buffer ? download_matrix(weights.of_rows, panel.rows())
                                        : Matrix()),
        first_totals_(download_matrix(weights.first_totals, panel.first_levels())),
        rest_totals_(weights.rest_totals) {}

  // Every `step`th column, from the `first` on.
  [[nodiscard]] Columns columns(Size first, Size step) const {
    Columns found;
    std::vector<double> sums(panel_.rest_levels());
    std::vector<SparseIndex> seen(panel_.rest_levels(), -1);
    std::vector<std::pair<SparseIndex, double>> shares;
    for (auto j = static_cast<SparseIndex>(first); j < panel_.rest_levels();
         j += static_cast<SparseIndex>(step)) {
      std::vector<SparseIndex>& rows = found.entries.rows;
      const auto add = [&](Size i, double value) {
        if (i < j) return;
        if (std::exchange(seen[i], j) != j) rows.push_back(static_cast<SparseIndex>(i));
        sums[i] += value;
      };
      add(j, rest_totals_[j] > 0 ? kRidge * rest_totals_[j] : 1);
      add_column(j, shares, add);
      for (std::size_t k = found.values.size(); k < rows.size(); ++k)
        found.values.push_back(std::exchange(sums[rows[k]], 0));
      found.entries.columns.resize(rows.size(), j);
    }
    return found;
  }

 private:
  [[nodiscard]] double weight_of(Size row) const { return weights_.size() > 0 ? weights_(row) : 1; }

  template <class Add>
  void add_column(Size j, std::vector<std::pair<SparseIndex, double>>& shares,
                  const Add& add) const {
    Size factor = panel_.others();
    while (panel_.factors()[factor].first > j) --factor;
    const Buckets& own = buckets_[factor];
    const Size level = j - panel_.factors()[factor].first;
    shares.clear();
    for (Size at = own.starts[level]; at < own.starts[level + 1]; ++at) {
      const Size row = own.items[at];
      shares.emplace_back(panel_.factors().front().codes[row], weight_of(row));
      panel_.each_other(
          row, [&](Size i) { add(i, weight_of(row)); }, factor);
    }
    if (!std::is_sorted(shares.begin(), shares.end())) std::sort(shares.begin(), shares.end());
    const Buckets& first = buckets_.front();
    for (auto next = shares.begin(); next != shares.end();) {
      const SparseIndex shared = next->first;
      double share = 0;
      while (next != shares.end() && next->first == shared) share += next++->second;
      if (share > 0) share /= first_totals_(shared);
      for (Size at = first.starts[shared]; at < first.starts[shared + 1]; ++at) {
        const double value = -share * weight_of(first.items[at]);
        panel_.each_other(
            first.items[at], [&](Size i) { add(i, value); }, factor);
      }
    }
  }

  const Panel& panel_;
  const std::vector<Buckets>& buckets_;
  Matrix weights_;
  Matrix first_totals_;
  const Vector& rest_totals_;
};

// Nothing if a sample shows more than `most` entries.
std::optional<Columns> form(Panel& panel, const PanelWeights& weights, double most) {
  const double work = work_of_forming(panel);
  const Complement complement(panel, weights);
  const Size count = std::min(kMostTasks, panel.rest_levels());
  std::vector<Columns> parts(count);
  parts[count / 2] = complement.columns(count / 2, count);
  if (static_cast<double>(parts[count / 2].values.size() * count) > most) return std::nullopt;
  const auto find_part = [&](Size k) {
    if (k != count / 2) parts[k] = complement.columns(k, count);
  };
  run_tasks(count, find_part,
            {static_cast<Size>(kWorkOfPiece / work * static_cast<double>(count)) * host().threads +
             host().threads});
  Columns all;
  const auto append = [](auto& to, const auto& from) {
    to.insert(to.end(), from.begin(), from.end());
  };
  for (const Columns& part : parts) {
    append(all.entries.rows, part.entries.rows);
    append(all.entries.columns, part.entries.columns);
    append(all.values, part.values);
  }
  return all;
}

}  // namespace

void Preconditioner::weigh(const PanelWeights& weights) {
  weights_ = &weights;
  is_fresh_ = false;
  reciprocals_ = (weights.rest_totals.array() > 0).select(weights.rest_totals.cwiseInverse(), 0);
}

Matrix Preconditioner::solve(const Matrix& right) const {
  if (cholesky_ && is_factor_) return cholesky_->solve(right);
  return reciprocals_.asDiagonal() * right;
}

bool Preconditioner::improve(Size sweeps) {
  const bool may_plan = !cholesky_ && sweeps > unfactorised_at_;
  if (!cholesky_ && sweeps <= unformed_at_) return false;
  if (is_fresh_ && !may_plan) return false;
  const double work =
      kLeastWork + kWorkOfSweep * static_cast<double>(sweeps * panel_.rows() * panel_.others());
  std::optional<Columns> formed;
  if (cholesky_ || work_of_forming(panel_) <= work)
    formed = form(panel_, *weights_, cholesky_ ? HUGE_VAL : work / kWorkOfEntry);
  if (!formed) {
    unformed_at_ = sweeps;
    return false;
  }
  const double heaviest = weights_->rest_totals.maxCoeff();
  // Levels that few rows link to others have a diagonal far below their weight.
  for (std::size_t k = 0; k < formed->values.size(); ++k) {
    const SparseIndex level = formed->entries.rows[k];
    if (level != formed->entries.columns[k]) continue;
    reciprocals_[level] = 1 / std::max(formed->values[k], 1e-4 * weights_->rest_totals[level]);
    if (std::binary_search(anchors_.begin(), anchors_.end(), level)) formed->values[k] += heaviest;
  }
  if (may_plan) {
    const double corner = std::cbrt(3 * kDenseSpeed * work);
    const auto room =
        std::min({static_cast<Size>(24 * corner * corner + work), cpu_.pool().capacity()});
    try {
      cholesky_.emplace(cpu_, device_, std::move(formed->entries), panel_.rest_levels(), 0, room);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kMemory) throw;
      unfactorised_at_ = sweeps;
    }
  }
  const bool was_fresh = std::exchange(is_fresh_, true);
  is_factor_ = cholesky_ && cholesky_->factorise(to_eigen(formed->values));
  return is_factor_ || !was_fresh;
}

}  // namespace gpubase
