#include "array/groups.h"
#include "exec/pieces.h"
#include "models/absorbed/sweep.h"

namespace gpubase {
namespace {

class DeviceSweep final : public Sweep {
 public:
  DeviceSweep(const Panel& panel, const std::vector<RowGroups>& levels)
      : panel_(panel), levels_(levels), device_(*levels.front().codes.device) {}

  void weigh(const PanelWeights& weights) override { weights_ = &weights; }

  Sums subtract(const Matrix& effects, const Array& columns, const Array& first_effects) override {
    const Array table = upload_matrix(device_, effects);
    const Size rows = panel_.rows();
    const Size levels = panel_.first_levels();
    Sums sums{Matrix(effects.rows(), effects.cols()), Vector(effects.cols()),
              Vector(effects.cols())};
    for (Size j = 0; j < effects.cols(); ++j) {
      const auto [left, means] = swept(table, j, slice(columns.expression(), j * rows, rows));
      const Array stored = copy(device_, left);
      const Expr values = stored.expression();
      device_.arrays().evaluate(values, *columns.buffer, j * rows);
      const Expr mean = means.expression();
      const Array effect =
          copy(device_, slice(first_effects.expression(), j * levels, levels) + mean);
      device_.arrays().evaluate(effect.expression(), *first_effects.buffer, j * levels);
      sums.by_level.col(j) = rest_sums(values);
      sums.squares[j] = device_sum(device_, weighted(values * values));
      sums.taken[j] = device_sum(device_, weights_->first_totals.expression() * mean * mean);
    }
    return sums;
  }

  Matrix product(const Matrix& effects) override {
    const Array table = upload_matrix(device_, effects);
    Matrix found(effects.rows(), effects.cols());
    for (Size j = 0; j < effects.cols(); ++j)
      found.col(j) = -rest_sums(swept(table, j, scalar(0)).left);
    return found;
  }

 private:
  struct Swept {
    Expr left;
    Array means;
  };

  [[nodiscard]] Expr weighted(const Expr& values) const {
    return weights_->of_rows.buffer ? weights_->of_rows.expression() * values : values;
  }

  [[nodiscard]] Swept swept(const Array& table, Size column, const Expr& values) const {
    if (column > 0) pause_between_pieces(&device_);
    VectorSum sum(device_);
    sum.add(values);
    for (Size k = 1; k <= panel_.others(); ++k) {
      const Size first = column * panel_.rest_levels() + panel_.factors()[k].first;
      sum.add(-1 * levels_[k].of_rows(table, first));
    }
    const Expr rest = copy(device_, sum.total()).expression();
    const RowGroups& first = levels_.front();
    const Expr totals = weights_->first_totals.expression();
    const Expr sums = fold_by_group(device_, weighted(rest), Fold::kSum, first.codes.expression(),
                                    0, first.count);
    const Array means =
        copy(device_, operation("ifelse", {operation(">", {totals, scalar(0)}),
                                           operation("/", {sums, totals}), scalar(0)}));
    return {rest - first.of_rows(means), means};
  }

  [[nodiscard]] Vector rest_sums(const Expr& values) const {
    Vector sums(panel_.rest_levels());
    const Array terms = panel_.others() > 0 ? store(device_, weighted(values)) : Array{};
    for (Size k = 1; k <= panel_.others(); ++k)
      sums.segment(panel_.factors()[k].first, levels_[k].count) = levels_[k].sums(terms);
    return sums;
  }

  const Panel& panel_;
  const std::vector<RowGroups>& levels_;
  Device& device_;
  const PanelWeights* weights_ = nullptr;
};

}  // namespace

std::unique_ptr<Sweep> device_sweep(const Panel& panel, const std::vector<RowGroups>& levels) {
  return std::make_unique<DeviceSweep>(panel, levels);
}

}  // namespace gpubase
