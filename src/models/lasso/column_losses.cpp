#include <algorithm>
#include <numeric>
#include <utility>

#include "exec/pieces.h"
#include "models/lasso/losses.h"

namespace gpubase::lasso {
namespace {

constexpr Size kFetchedNumbers = Size{1} << 21;
// A column of a sparse matrix that has one in so many of the rows is held as a dense one.
constexpr Size kDenseShare = 4;
constexpr int kLanes = 24;

using Floats = Eigen::VectorXf;

// A shifted column. The descent reads its floats, and the passes make up for their rounding.
struct Column {
  // Empty if it is dense.
  std::vector<SparseIndex> rows;
  Vector values;
  // The values less the `centre`, over the `scale`.
  Floats rough;
  double centre = 0;
  double scale = 1;
  bool is_dense = true;

  template <class Visit>
  void each_entry(const Visit& visit) const {
    for (Size k = 0; k < values.size(); ++k) visit(is_dense ? k : rows[k], k);
  }

  void make_rough(bool centres) {
    if (centres && is_dense) {
      // Outliers lose their curvature, and would leave a mean far from the rows that count.
      Vector sorted = values;
      std::nth_element(sorted.data(), sorted.data() + sorted.size() / 2,
                       sorted.data() + sorted.size());
      centre = sorted[sorted.size() / 2];
    }
    if (values.size() > 0) scale = (values.array() - centre).abs().maxCoeff();
    rough = ((values.array() - centre) / (scale > 0 ? scale : 1)).cast<float>();
  }

  [[nodiscard]] double dot(const Floats& other) const {
    double sum = 0;
    if (is_dense) {
      // Many sums side by side hide the time of an addition.
      using Lanes = Eigen::Matrix<float, kLanes, 1>;
      Lanes sums = Lanes::Zero();
      Size k = 0;
      for (; k + kLanes <= rough.size(); k += kLanes)
        sums += rough.segment<kLanes>(k).cwiseProduct(other.segment<kLanes>(k));
      for (; k < rough.size(); ++k) sum += rough[k] * other[k];
      return scale * (sum + sums.sum());
    }
    for (Size k = 0; k < rough.size(); ++k) sum += rough[k] * other[rows[k]];
    return scale * sum;
  }

  void add_to(Floats& sums, double factor, const Floats& weights) const {
    const auto share = static_cast<float>(factor * scale);
    if (is_dense) {
      sums += share * rough.cwiseProduct(weights);
    } else {
      for (Size k = 0; k < rough.size(); ++k) sums[rows[k]] += share * rough[k] * weights[rows[k]];
    }
  }
};

class ColumnQuadratic final : public Quadratic {
 public:
  // Floats hold the curvatures and the moves as multiples of `heaviest` and of `unit`.
  ColumnQuadratic(std::vector<const Column*> columns, const Vector& curvatures, bool has_intercept,
                  double unit)
      : columns_(std::move(columns)),
        total_(curvatures.sum()),
        heaviest_(curvatures.maxCoeff()),
        unit_(unit),
        weights_((curvatures / heaviest_).cast<float>()),
        moved_(Floats::Zero(curvatures.size())),
        centres_(Vector::Zero(static_cast<Size>(columns_.size()))),
        curvatures_(centres_.size()) {
    for (Size k = 0; k < centres_.size(); ++k) {
      const Column& own = *columns_[k];
      double squares = own.is_dense ? own.rough.cwiseAbs2().dot(weights_) : 0;
      if (!own.is_dense)
        own.each_entry(
            [&](Size row, Size at) { squares += own.rough[at] * own.rough[at] * weights_[row]; });
      squares *= own.scale * own.scale * heaviest_;
      if (has_intercept) centres_[k] = own.dot(weights_) * heaviest_ / total_;
      curvatures_[k] = std::max(squares - total_ * centres_[k] * centres_[k], 1e-6 * squares);
      entries_ += own.values.size();
    }
  }

  [[nodiscard]] double total() const { return total_; }
  [[nodiscard]] Vector shifted_centres() const {
    Vector found = centres_;
    for (Size k = 0; k < found.size(); ++k) found[k] += columns_[k]->centre;
    return found;
  }

  [[nodiscard]] double curvature(Size k) const override { return curvatures_[k]; }
  [[nodiscard]] double fall(Size k) const override {
    return columns_[k]->dot(moved_) * heaviest_ * unit_ - centres_[k] * total_ * mean_move_;
  }
  void move(Size k, double step) override {
    columns_[k]->add_to(moved_, step / unit_, weights_);
    mean_move_ += step * centres_[k];
  }
  [[nodiscard]] Matrix hessian(const std::vector<Size>& coordinates) const override {
    const auto count = static_cast<Size>(coordinates.size());
    const Vector roots = (heaviest_ * weights_.cast<double>()).cwiseSqrt();
    Matrix dense(roots.size(), count);
    for (Size a = 0; a < count; ++a) {
      const Column& own = *columns_[coordinates[a]];
      dense.col(a).setConstant(-centres_[coordinates[a]]);
      own.each_entry([&](Size row, Size at) { dense(row, a) += own.scale * own.rough[at]; });
      dense.col(a).array() *= roots.array();
    }
    return cross_product(dense);
  }
  [[nodiscard]] Size move_work() const override { return 1 + entries_ / (1 + centres_.size()); }
  [[nodiscard]] Size element_work() const override { return weights_.size(); }

 private:
  std::vector<const Column*> columns_;
  double total_;
  double heaviest_;
  double unit_;
  Floats weights_;
  // The weights times the change in the predictors, and the weighted mean of that change.
  Floats moved_;
  double mean_move_ = 0;
  Vector centres_;
  Vector curvatures_;
  Size entries_ = 0;
};

class ColumnLosses final : public Losses {
 public:
  ColumnLosses(const Problem& problem, Rows& rows)
      : problem_(problem),
        rows_(rows),
        held_(problem.columns()),
        curvatures_(problem.rows(), problem.fits) {
    for (Size k = 0; k < problem.fits; ++k) {
      for (Size row = 0; row < problem.rows(); ++row)
        curvatures_(row, k) = problem.is_used(row, k) ? problem.weights[row] : 0;
    }
    if (problem.is_linear()) unit_ = std::max(problem.y.cwiseAbs().maxCoeff(), 1e-300);
    means_.setZero(problem.columns(), problem.fits);
    squares_.setZero(problem.columns(), problem.fits);
    std::vector<SparseIndex> all(problem.columns());
    std::iota(all.begin(), all.end(), 0);
    const Vector totals = curvatures_.colwise().sum();
    fetch(all, [&](Size j, const Column& column) { summarise(j, column, totals); });
  }

  [[nodiscard]] double tolerance() const override {
    const Size entries = problem_.sparse ? problem_.sparse->by_columns.entries + problem_.rows()
                                         : problem_.rows() * problem_.columns();
    return static_cast<double>(entries * problem_.fits) > kSmallPass ? kLooseTolerance
                                                                     : kTightTolerance;
  }
  [[nodiscard]] bool screens() const override { return true; }

  Rows::Pass pass_at(const Matrix& coefficients) override {
    Matrix predictors(problem_.rows(), problem_.fits);
    run_tasks(problem_.fits, [&](Size k) {
      auto own = predictors.col(k);
      own.setConstant(coefficients(0, k));
      for (Size j = 0; j < problem_.columns(); ++j) {
        const double slope = coefficients(j + 1, k);
        if (slope == 0) continue;
        const Column& column = *held_[j];
        if (column.is_dense) {
          own += slope * column.values;
        } else {
          column.each_entry([&](Size row, Size at) { own[row] += slope * column.values[at]; });
        }
      }
    });
    Rows::Pass pass = rows_.pass_with(predictors, !problem_.is_linear());
    if (!problem_.is_linear()) curvatures_ = std::move(pass.curvatures);
    return pass;
  }

  void prepare(const Matrix& /*coefficients*/, const std::vector<Size>& /*slow*/,
               const std::vector<SparseIndex>& columns) override {
    std::vector<SparseIndex> lacking;
    std::copy_if(columns.begin(), columns.end(), std::back_inserter(lacking),
                 [&](Size j) { return !held_[j]; });
    fetch(lacking, [&](Size j, Column& column) {
      column.make_rough(problem_.has_intercept);
      held_[j] = std::make_unique<Column>(std::move(column));
    });
  }

  [[nodiscard]] Local about(Size fit, const std::vector<SparseIndex>& columns) const override {
    std::vector<const Column*> own;
    own.reserve(columns.size());
    for (const SparseIndex j : columns) own.push_back(held_[j].get());
    auto made = std::make_unique<ColumnQuadratic>(std::move(own), curvatures_.col(fit),
                                                  problem_.has_intercept, unit_);
    const double total = made->total();
    const Vector centres = made->shifted_centres();
    return {std::move(made), total, centres};
  }

 private:
  [[nodiscard]] Column sparse_column(Size j) const {
    const HostSparse x = rows_.sparse();
    const Size count = x.starts[j + 1] - x.starts[j];
    Column column;
    column.is_dense = count * kDenseShare >= problem_.rows();
    if (column.is_dense) {
      column.values.setConstant(problem_.rows(), -rows_.shifts()[j]);
      for (Size k = x.starts[j]; k < x.starts[j + 1]; ++k)
        column.values[x.indices[k]] += x.values[k];
    } else {
      column.rows.assign(x.indices + x.starts[j], x.indices + x.starts[j + 1]);
      column.values = Eigen::Map<const Vector>(x.values + x.starts[j], count);
    }
    return column;
  }

  // Calls use(j, column) on the host's threads.
  template <class Use>
  void fetch(const std::vector<SparseIndex>& chosen, const Use& use) {
    const auto count = static_cast<Size>(chosen.size());
    const bool is_sparse = problem_.sparse.has_value();
    const Size each = is_sparse ? count : ceil_div(kFetchedNumbers, problem_.rows());
    for (Size first = 0; first < count; first += each) {
      const std::vector<SparseIndex> some(chosen.begin() + first,
                                          chosen.begin() + std::min(first + each, count));
      const Matrix dense = is_sparse ? Matrix() : rows_.columns(some);
      run_tasks(static_cast<Size>(some.size()), [&](Size k) {
        Column column = is_sparse ? sparse_column(some[k]) : Column{};
        if (!is_sparse) column.values = dense.col(k);
        use(some[k], column);
      });
    }
  }

  void summarise(Size j, const Column& column, const Vector& totals) {
    Eigen::Array2Xd sums = Eigen::Array2Xd::Zero(2, problem_.fits);
    column.each_entry([&](Size row, Size at) {
      const double value = column.values[at];
      sums.col(problem_.folds[row]) += problem_.weights[row] * value * Eigen::Array2d(1, value);
    });
    const Eigen::Array2d all = sums.rowwise().sum();
    for (Size k = 0; k < problem_.fits; ++k) {
      const Eigen::Array2d own = (k > 0 ? Eigen::Array2d(all - sums.col(k)) : all) / totals[k];
      means_(j, k) = own[0];
      squares_(j, k) = own[1];
    }
  }

  const Problem& problem_;
  Rows& rows_;
  std::vector<std::unique_ptr<Column>> held_;
  // Rows by fits, with the weights.
  Matrix curvatures_;
  double unit_ = 1;
};

}  // namespace

std::unique_ptr<Losses> column_losses(const Problem& problem, Rows& rows) {
  return std::make_unique<ColumnLosses>(problem, rows);
}

}  // namespace gpubase::lasso
