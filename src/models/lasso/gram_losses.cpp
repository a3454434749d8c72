#include <utility>

#include "models/lasso/losses.h"

namespace gpubase::lasso {
namespace {

// The normal model needs no further pass, so its digits cost little.
constexpr double kLinearTolerance = 1e-9;

// A Gram matrix has a row for 1, each column, and the response of a normal model.
class GramQuadratic final : public Quadratic {
 public:
  GramQuadratic(const Matrix& gram, const std::vector<SparseIndex>& columns, const Vector& centres)
      : gram_(gram), columns_(columns), centres_(centres), product_(Vector::Zero(gram.rows())) {}

  [[nodiscard]] double curvature(Size k) const override { return element(k, k); }
  [[nodiscard]] double fall(Size k) const override {
    return product_[columns_[k] + 1] - centres_[k] * product_[0];
  }
  void move(Size k, double step) override { product_ += step * gram_.col(columns_[k] + 1); }
  [[nodiscard]] Matrix hessian(const std::vector<Size>& coordinates) const override {
    const auto count = static_cast<Size>(coordinates.size());
    Matrix found(count, count);
    for (Size b = 0; b < count; ++b) {
      for (Size a = 0; a < count; ++a) found(a, b) = element(coordinates[a], coordinates[b]);
    }
    return found;
  }
  [[nodiscard]] Size move_work() const override { return gram_.rows(); }
  [[nodiscard]] Size element_work() const override { return 1; }

 private:
  [[nodiscard]] double element(Size a, Size b) const {
    return gram_(columns_[a] + 1, columns_[b] + 1) - centres_[a] * gram_(0, columns_[b] + 1);
  }

  const Matrix& gram_;
  const std::vector<SparseIndex>& columns_;
  Vector centres_;
  Vector product_;
};

class GramLosses final : public Losses {
 public:
  GramLosses(const Problem& problem, Rows& rows, bool needs_predictors)
      : problem_(problem), rows_(rows), needs_predictors_(needs_predictors && problem.fits > 1) {
    share(rows.grams(problem.is_linear() ? problem.y : Vector(), {}));
    means_.resize(problem.columns(), problem.fits);
    squares_.resize(problem.columns(), problem.fits);
    for (Size k = 0; k < problem.fits; ++k) {
      means_.col(k) = grams_[k].col(0).segment(1, problem.columns()) / grams_[k](0, 0);
      squares_.col(k) = grams_[k].diagonal().segment(1, problem.columns()) / grams_[k](0, 0);
    }
  }

  [[nodiscard]] double tolerance() const override {
    const auto work = static_cast<double>(problem_.rows() * problem_.columns() * problem_.fits);
    return problem_.is_linear() ? kLinearTolerance
           : work > kSmallPass  ? kLooseTolerance
                                : kTightTolerance;
  }
  [[nodiscard]] bool screens() const override { return false; }

  Rows::Pass pass_at(const Matrix& coefficients) override {
    if (!problem_.is_linear()) return rows_.pass_at(coefficients, problem_.fits > 1);
    Rows::Pass pass{Matrix(coefficients.rows(), problem_.fits), Vector(problem_.fits), {}, {}};
    for (Size k = 0; k < problem_.fits; ++k) {
      const Vector residual = combination(coefficients, k);
      const Vector products = times(grams_[k], residual);
      pass.gradients.col(k) = products.head(coefficients.rows());
      pass.deviances[k] = std::max(products.dot(residual), 0.0);
    }
    return pass;
  }

  std::optional<Vector> held_squares(const Matrix& coefficients) override {
    if (!problem_.is_linear() || needs_predictors_) return std::nullopt;
    Vector found = Vector::Zero(problem_.fits);
    for (Size k = 1; k < problem_.fits; ++k) {
      const Vector residual = combination(coefficients, k);
      found[k] = std::max(
          residual.dot(Vector(times(grams_[0], residual) - times(grams_[k], residual))), 0.0);
    }
    return found;
  }

  // The curvatures of the fit to all rows mostly serve every fold, at the cost of one Gram matrix.
  void prepare(const Matrix& coefficients, const std::vector<Size>& slow,
               const std::vector<SparseIndex>& /*columns*/) override {
    if (problem_.is_linear() || (slow.empty() && has_curvatures_)) return;
    const bool were_fresh = has_curvatures_ && ++since_sharing_ <= 1;
    if (!were_fresh) {
      share(rows_.grams({}, coefficients.col(0)));
      has_curvatures_ = true;
      since_sharing_ = 0;
      return;
    }
    for (const Size k : slow) {
      const std::vector<Matrix> own = rows_.grams({}, coefficients.col(k));
      grams_[k] = k > 0 ? Matrix(own[0] - own[k]) : own[0];
    }
  }

  [[nodiscard]] Local about(Size fit, const std::vector<SparseIndex>& columns) const override {
    const Matrix& gram = grams_[fit];
    Vector centres = Vector::Zero(static_cast<Size>(columns.size()));
    for (Size k = 0; k < centres.size() && problem_.has_intercept; ++k)
      centres[k] = gram(columns[k] + 1, 0) / gram(0, 0);
    return {std::make_unique<GramQuadratic>(gram, columns, centres), gram(0, 0), centres};
  }

 private:
  void share(std::vector<Matrix> parts) {
    grams_ = std::move(parts);
    for (Size k = 1; k < problem_.fits; ++k) grams_[k] = grams_[0] - grams_[k];
  }

  // What makes a fit's residuals of the Gram matrix's columns.
  [[nodiscard]] Vector combination(const Matrix& coefficients, Size fit) const {
    Vector found(coefficients.rows() + 1);
    found << -coefficients.col(fit), 1;
    return found;
  }

  const Problem& problem_;
  Rows& rows_;
  bool needs_predictors_;
  std::vector<Matrix> grams_;
  bool has_curvatures_ = false;
  Size since_sharing_ = 0;
};

}  // namespace

std::unique_ptr<Losses> gram_losses(const Problem& problem, Rows& rows, bool needs_predictors) {
  return std::make_unique<GramLosses>(problem, rows, needs_predictors);
}

}  // namespace gpubase::lasso
