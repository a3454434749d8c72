#include <algorithm>

#include "exec/pieces.h"
#include "models/absorbed/sweep.h"

namespace gpubase {
namespace {

constexpr Size kWidestPanel = 8;
// Their columns stay in the first-level cache.
constexpr Size kStretchRows = 256;
// Each part has sums of its own for the rest, which are added in order.
constexpr Size kLeastRows = 16 * kKiB;
constexpr Size kRowsForLevel = 8;
constexpr Size kUsualParts = 16;
constexpr Size kMostRows = 4 * kMiB;

double* values_of(const Array& array) {
  return array.buffer ? static_cast<double*>(array.buffer->handle) : nullptr;
}

class HostSweep final : public Sweep {
 public:
  explicit HostSweep(Panel& panel)
      : rows_(panel.rows()),
        others_(panel.others()),
        order_(panel.buckets(1).front().items.data()),
        starts_(panel.buckets(1).front().starts.data()),
        first_levels_(panel.first_levels()),
        levels_(rows_ * others_) {
    run_ranges(rows_, kLeastRows, [&](Size first, Size count) {
      SparseIndex* to = levels_.data() + first * others_;
      for (Size k = first; k < first + count; ++k)
        panel.each_other(order_[k], [&](Size level) { *to++ = static_cast<SparseIndex>(level); });
    });
    const Size each = std::max({kLeastRows, kRowsForLevel * panel.rest_levels(),
                                std::min(rows_ / kUsualParts, kMostRows)});
    for (Size row = 0; row < rows_; row += each)
      cuts_.push_back(std::lower_bound(starts_, starts_ + first_levels_, row) - starts_);
    cuts_.push_back(first_levels_);
  }

  void weigh(const PanelWeights& weights) override {
    totals_ = values_of(weights.first_totals);
    const double* given = values_of(weights.of_rows);
    weights_.resize(given != nullptr ? rows_ : 0);
    run_ranges(weights_.size(), kLeastRows, [&](Size first, Size count) {
      for (Size k = first; k < first + count; ++k) weights_[k] = given[order_[k]];
    });
  }

  Sums subtract(const Matrix& effects, const Array& columns, const Array& first_effects) override {
    return by_panels(effects, values_of(columns), values_of(first_effects));
  }

  Matrix product(const Matrix& effects) override {
    return -by_panels(effects, nullptr, nullptr).by_level;
  }

 private:
  // Some columns. The tables have the numbers of a level side by side.
  struct Job {
    const Matrix& effects;
    Size width;
    double* columns;
    double* first_effects;
  };

  // The result has two more columns, for the squares and what was taken.
  template <int kWidth>
  void sweep_part(const Job& job, Size part, Matrix& result) const {
    result.setZero(kWidth, job.effects.cols() + 2);
    std::vector<double> values;
    for (Size first = cuts_[part], end = first; first < cuts_[part + 1]; first = end) {
      while (end < cuts_[part + 1] && starts_[end] - starts_[first] < kStretchRows) ++end;
      const SparseIndex* rows = order_ + starts_[first];
      const Size count = starts_[end] - starts_[first];
      values.assign(count * kWidth, 0);
      const Size stored = job.columns != nullptr ? job.width : 0;
      for (Size j = 0; j < stored; ++j) {
        const double* column = job.columns + j * rows_;
        for (Size k = 0; k < count; ++k) values[k * kWidth + j] = column[rows[k]];
      }
      sweep_levels<kWidth>(job, first, end, values.data(), result);
      for (Size j = 0; j < stored; ++j) {
        double* column = job.columns + j * rows_;
        for (Size k = 0; k < count; ++k) column[rows[k]] = values[k * kWidth + j];
      }
    }
  }

  // `values` has the columns of each of these levels' rows side by side.
  template <int kWidth>
  void sweep_levels(const Job& job, Size first, Size end, double* values, Matrix& result) const {
    using Lanes = Eigen::Array<double, kWidth, 1>;
    using Place = Eigen::Map<Lanes>;
    double* const sums = result.data();
    const double* const effects = job.effects.data();
    const double* const weights = weights_.size() > 0 ? weights_.data() : nullptr;
    const SparseIndex* const levels = levels_.data();
    const Size others = others_;
    const Size base = starts_[first];
    Lanes squares = Lanes::Zero();
    Lanes taken = Lanes::Zero();
    for (Size level = first; level < end; ++level) {
      const Size start = starts_[level];
      const Size stop = starts_[level + 1];
      Lanes mean = Lanes::Zero();
      for (Size k = start; k < stop; ++k) {
        Lanes value = Place(values + (k - base) * kWidth);
        for (Size f = k * others; f < (k + 1) * others; ++f)
          value -= Eigen::Map<const Lanes>(effects + Size{levels[f]} * kWidth);
        Place(values + (k - base) * kWidth) = value;
        mean += (weights != nullptr ? weights[k] : 1) * value;
      }
      mean *= totals_[level] > 0 ? 1 / totals_[level] : 0;
      for (Size k = start; k < stop; ++k) {
        const Lanes left = Place(values + (k - base) * kWidth) - mean;
        const Lanes weighted = (weights != nullptr ? weights[k] : 1) * left;
        for (Size f = k * others; f < (k + 1) * others; ++f)
          Place(sums + Size{levels[f]} * kWidth) += weighted;
        if (job.columns == nullptr) continue;
        squares += weighted * left;
        Place(values + (k - base) * kWidth) = left;
      }
      if (job.columns == nullptr) continue;
      taken += totals_[level] * mean * mean;
      for (Size j = 0; j < job.width; ++j) job.first_effects[j * first_levels_ + level] += mean[j];
    }
    Place(sums + job.effects.size()) += squares;
    Place(sums + job.effects.size() + kWidth) += taken;
  }

  Sums by_panels(const Matrix& effects, double* columns, double* first_effects) {
    const Size levels = effects.rows();
    Matrix found(levels + 2, effects.cols());
    parts_.resize(cuts_.size() - 1);
    for (Size first = 0; first < effects.cols(); first += kWidestPanel) {
      const Size width = std::min(kWidestPanel, effects.cols() - first);
      Matrix table = Matrix::Zero(round_up(width, 2), levels);
      table.topRows(width) = effects.middleCols(first, width).transpose();
      const Job job{table, width, columns != nullptr ? columns + first * rows_ : nullptr,
                    columns != nullptr ? first_effects + first * first_levels_ : nullptr};
      const auto sweep = width <= 2   ? &HostSweep::sweep_part<2>
                         : width <= 4 ? &HostSweep::sweep_part<4>
                         : width <= 6 ? &HostSweep::sweep_part<6>
                                      : &HostSweep::sweep_part<kWidestPanel>;
      run_tasks(static_cast<Size>(parts_.size()),
                [&](Size part) { (this->*sweep)(job, part, parts_[part]); });
      run_ranges(levels + 2, kLeastRows / 4, [&](Size start, Size count) {
        auto total = parts_.front().middleCols(start, count);
        for (std::size_t k = 1; k < parts_.size(); ++k) total += parts_[k].middleCols(start, count);
        found.block(start, first, count, width) = total.topRows(width).transpose();
      });
    }
    return {found.topRows(levels), found.row(levels), found.row(levels + 1)};
  }

  Size rows_;
  Size others_;
  // The rows in the order of the first factor, with their other levels and their weights.
  const SparseIndex* order_;
  const SparseIndex* starts_;
  Size first_levels_;
  std::vector<SparseIndex> levels_;
  Vector weights_;
  const double* totals_ = nullptr;
  std::vector<Size> cuts_;
  std::vector<Matrix> parts_;
};

}  // namespace

std::unique_ptr<Sweep> host_sweep(Panel& panel) { return std::make_unique<HostSweep>(panel); }

}  // namespace gpubase
