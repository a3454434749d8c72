#pragma once

#include <memory>

#include "models/lasso/descent.h"
#include "models/lasso/rows.h"

namespace gpubase::lasso {

// The losses of all the fits, and quadratics that stand for them.
class Losses {
 public:
  virtual ~Losses() = default;

  // Columns by fits: the weighted means of the shifted columns, and of their squares.
  [[nodiscard]] const Matrix& means() const { return means_; }
  [[nodiscard]] const Matrix& squares() const { return squares_; }
  // The KKT conditions hold to this, for standard columns and a standard response.
  [[nodiscard]] virtual double tolerance() const = 0;
  // Otherwise a working set may as well have every column.
  [[nodiscard]] virtual bool screens() const = 0;

  // At the intercept and then the slopes of each fit.
  virtual Rows::Pass pass_at(const Matrix& coefficients) = 0;
  // The squared errors in each fold, if they need no predictors.
  virtual std::optional<Vector> held_squares(const Matrix& /*coefficients*/) { return {}; }

  // Before the quadratics about the last pass. The steps of the `slow` fits have gained little.
  virtual void prepare(const Matrix& coefficients, const std::vector<Size>& slow,
                       const std::vector<SparseIndex>& columns) = 0;
  // On the host's threads. The loss is a sum over the rows, and not a mean.
  struct Local {
    std::unique_ptr<Quadratic> quadratic;
    // The total of the curvatures, and the columns' means with those as weights.
    double total;
    Vector centres;
  };
  [[nodiscard]] virtual Local about(Size fit, const std::vector<SparseIndex>& columns) const = 0;

 protected:
  Matrix means_;
  Matrix squares_;
};

// For tall data, from a Gram matrix of each fold.
std::unique_ptr<Losses> gram_losses(const Problem& problem, Rows& rows, bool needs_predictors);
// For wide or sparse data, from the host's copies of the columns that matter.
std::unique_ptr<Losses> column_losses(const Problem& problem, Rows& rows);

// More work than this for each pass brings a looser tolerance.
constexpr double kSmallPass = 2e7;
constexpr double kTightTolerance = 1e-7;
constexpr double kLooseTolerance = 3e-5;

}  // namespace gpubase::lasso
