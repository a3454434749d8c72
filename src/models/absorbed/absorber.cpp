#include "models/absorbed/absorber.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "array/groups.h"
#include "runtime/host.h"

namespace gpubase {
namespace {

// Each round starts from the true residuals, and so mends the rounding of the one before.
constexpr int kMostRounds = 12;
constexpr Size kMostSteps = 20'000;
// The preconditioner is improved after these steps, and again after so many times more.
constexpr Size kPatience = 4;
constexpr Size kPatienceGrowth = 8;
// Shares of a sum of squares: the rounding of a sweep, what is left of a column that the effects
// explain, and the least that one round is expected to leave.
constexpr double kRounding = 1e-23;
constexpr double kExplained = 1e-26;
constexpr double kLeastLeft = 1e-4;
// A direction that the rows bend less than this, beside its weight, changes no row's sum.
constexpr double kLeastBend = 1e-14;
// Steps that have gained this much need no better preconditioner.
constexpr double kGoodProgress = 1e-6;

Vector column_dots(const Matrix& a, const Matrix& b) { return a.cwiseProduct(b).colwise().sum(); }

}  // namespace

Absorber::Absorber(Device& cpu, Panel panel, std::vector<SparseIndex> anchors, Array x)
    : panel_(std::move(panel)),
      x_(std::move(x)),
      preconditioner_(cpu, device(), panel_, std::move(anchors)),
      width_(x_.length / panel_.rows() + 1),
      columns_(allocate_array(device(), kDouble, width_ * panel_.rows())),
      first_effects_(copy(device(), scalar(0, kDouble, width_ * panel_.first_levels()))),
      rest_effects_(Matrix::Zero(panel_.rest_levels(), width_)),
      first_squares_(Vector::Constant(width_, -1)) {
  if (x_.length > 0) device().arrays().evaluate(x_.expression(), *columns_.buffer);
  for (const Panel::Factor& factor : panel_.factors())
    levels_.emplace_back(device(), factor.codes, panel_.rows(), factor.levels);
  sweep_ = &device() == &cpu ? host_sweep(panel_) : device_sweep(panel_, levels_);
}

void Absorber::weigh(const Expr& weights) {
  weights_.of_rows = weights ? store(device(), weights) : Array{};
  const auto totals_of = [&](const RowGroups& own) {
    const Expr codes = own.codes.expression();
    return weights ? fold_by_group(device(), weights_.of_rows.expression(), Fold::kSum, codes, 0,
                                   own.count)
                   : cast(count_by_group(device(), codes, 0, own.count), kDouble);
  };
  weights_.first_totals = store(device(), totals_of(levels_.front()));
  weights_.rest_totals.resize(panel_.rest_levels());
  for (Size k = 1; k <= panel_.others(); ++k) {
    weights_.rest_totals.segment(panel_.factors()[k].first, levels_[k].count) =
        download_vector(device(), totals_of(levels_[k]));
  }
  sweep_->weigh(weights_);
  preconditioner_.weigh(weights_);
}

Vector Absorber::level_weights() const {
  Vector weights(effect_count());
  weights << download_vector(device(), weights_.first_totals.expression()), weights_.rest_totals;
  return weights;
}

void Absorber::set_response(const Expr& values) {
  const Size last = width_ - 1;
  device().arrays().evaluate(values, *columns_.buffer, last * panel_.rows());
  device().arrays().evaluate(scalar(0, kDouble, panel_.first_levels()), *first_effects_.buffer,
                             last * panel_.first_levels());
  rest_effects_.col(last).setZero();
  first_squares_[last] = -1;
}

bool Absorber::absorb(double tolerance) {
  Matrix step = Matrix::Zero(panel_.rest_levels(), width_);
  for (int round = 0; round < kMostRounds; ++round, ++sweeps_) {
    host().poll_interrupt();
    Sweep::Sums sums = sweep_->subtract(step, columns_, first_effects_);
    rest_effects_ += step;
    const Vector before = sums.squares + sums.taken;
    if (!before.allFinite()) return false;
    first_squares_ = (first_squares_.array() < 0).select(before, first_squares_);
    const Vector left = column_dots(sums.by_level, preconditioner_.solve(sums.by_level));
    bool is_done = true;
    for (Size j = 0; j < width_; ++j) {
      const double allowed = tolerance * tolerance * sums.squares[j];
      // Conjugate gradients must take a step before they can tell how far there is to go.
      const bool is_right = sums.squares[j] <= kExplained * first_squares_[j] ||
                            (left[j] <= (round > 0 ? 4 : kLeastLeft) * allowed &&
                             kRounding * sums.taken[j] <= allowed);
      if (is_right) sums.by_level.col(j).setZero();
      is_done = is_done && is_right;
    }
    if (is_done) return true;
    const std::optional<Matrix> found =
        solve(std::move(sums.by_level), {sums.squares, kRounding * before, tolerance});
    if (!found) return false;
    step = *found;
  }
  return false;
}

std::optional<Matrix> Absorber::solve(Matrix residuals, Goal goal) {
  Matrix solution = Matrix::Zero(residuals.rows(), residuals.cols());
  Matrix directions = preconditioner_.solve(residuals);
  Vector left = column_dots(residuals, directions);
  const Vector first_left = left;
  const Vector least = kLeastLeft * goal.squares;
  Size patience = kPatience;
  for (Size steps = 0, since_start = 0; steps < kMostSteps; ++steps, ++since_start, ++sweeps_) {
    // Steps that are many show small eigenvalues, beside which a residual understates the error.
    const double share = goal.tolerance / static_cast<double>(std::max<Size>(since_start, 1));
    std::vector<Size> open;
    bool is_slow = false;
    for (Size j = 0; j < left.size(); ++j) {
      const double allowed = steps > 0 ? share * share * std::max(goal.squares[j], least[j]) : 0;
      if (left[j] <= std::max(allowed, goal.rounding[j])) continue;
      open.push_back(j);
      is_slow = is_slow || left[j] > kGoodProgress * first_left[j] || steps > kPatience;
    }
    if (open.empty()) return solution;
    host().poll_interrupt();
    if (steps == patience) {
      patience *= kPatienceGrowth;
      if (is_slow && preconditioner_.improve(2 * steps)) {
        directions = preconditioner_.solve(residuals);
        left = column_dots(residuals, directions);
        since_start = 0;
      }
    }
    const auto count = static_cast<Size>(open.size());
    Matrix own(directions.rows(), count);
    for (Size k = 0; k < count; ++k) own.col(k) = directions.col(open[k]);
    const Matrix images = sweep_->product(own);
    for (Size k = 0; k < count; ++k) {
      const Size j = open[k];
      const double bend = directions.col(j).dot(images.col(k));
      // Only rounding is left, and the next round will see whether that matters.
      const bool is_bent =
          bend > kLeastBend * directions.col(j).cwiseAbs2().dot(weights_.rest_totals);
      if (!is_bent) residuals.col(j).setZero();
      const double length = is_bent ? left[j] / bend : 0;
      solution.col(j) += length * directions.col(j);
      own.col(k) = residuals.col(j) -= length * images.col(k);
      goal.squares[j] -= length * left[j];
    }
    const Matrix solved = preconditioner_.solve(own);
    for (Size k = 0; k < count; ++k) {
      const Size j = open[k];
      const double before = std::exchange(left[j], own.col(k).dot(solved.col(k)));
      directions.col(j) = solved.col(k) + left[j] / before * directions.col(j);
    }
  }
  return std::nullopt;
}

Matrix Absorber::gram() const {
  if (!weights_.of_rows.buffer) return tall_cross_product(columns_, columns_, panel_.rows());
  const Size rows = panel_.rows();
  const Array weighted = allocate_array(device(), kDouble, columns_.length);
  for (Size j = 0; j < width_; ++j) {
    device().arrays().evaluate(
        slice(columns_.expression(), j * rows, rows) * weights_.of_rows.expression(),
        *weighted.buffer, j * rows);
  }
  return tall_cross_product(columns_, weighted, rows);
}

void Absorber::rotate(const Matrix& rotation) {
  columns_ = tall_times(columns_, panel_.rows(), rotation);
  first_effects_ = tall_times(first_effects_, panel_.first_levels(), rotation);
  rest_effects_ = times(rest_effects_, rotation);
}

void Absorber::write_effects(const Matrix& combinations, double* results) const {
  const Size levels = panel_.first_levels();
  const Array first = tall_times(first_effects_, levels, combinations);
  Eigen::Map<Matrix> all(results, effect_count(), combinations.cols());
  all.bottomRows(panel_.rest_levels()) = times(rest_effects_, combinations);
  for (Size j = 0; j < all.cols(); ++j)
    device().download(all.col(j).data(), kDouble, *first.buffer, kDouble, j * levels, levels);
}

Expr Absorber::predictors(const Vector& slopes, const double* effects) const {
  const Array table = store(device(), host_vector(effects, kDouble, effect_count()));
  VectorSum sum(device());
  sum.add(tall_times(x_, panel_.rows(), slopes).expression());
  sum.add(levels_.front().of_rows(table));
  for (Size k = 1; k <= panel_.others(); ++k)
    sum.add(levels_[k].of_rows(table, panel_.first_levels() + panel_.factors()[k].first));
  return sum.total();
}

Vector Absorber::effect_variances(const Matrix& gradients) {
  const Size levels = panel_.first_levels();
  const Vector totals = level_weights().head(levels);
  const Matrix shares = Vector((totals.array() > 0).select(totals.cwiseInverse(), 0)).asDiagonal() *
                        gradients.topRows(levels);
  const Vector own = column_dots(shares, gradients.topRows(levels));
  Matrix rest = gradients.bottomRows(panel_.rest_levels());
  for (Size j = 0; j < rest.cols(); ++j) {
    const Expr of_rows = levels_.front().of_rows(upload_vector(device(), shares.col(j)));
    const Array terms = store(
        device(), weights_.of_rows.buffer ? weights_.of_rows.expression() * of_rows : of_rows);
    for (Size k = 1; k <= panel_.others(); ++k)
      rest.col(j).segment(panel_.factors()[k].first, levels_[k].count) -= levels_[k].sums(terms);
  }
  // The steps take from the `squares` what they add to the variance, which is then no guide.
  const std::optional<Matrix> solved = solve(rest, {0 * own, 1e-18 * own, 0});
  return solved ? Vector(own + column_dots(rest, *solved))
                : Vector::Constant(own.size(), std::nan(""));
}

}  // namespace gpubase
