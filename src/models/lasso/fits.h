#pragma once

#include "models/lasso/losses.h"

namespace gpubase::lasso {

// The coefficients of all the fits, which move from one lambda to the next together. Each round
// solves every fit's quadratic, and one pass over the rows then tests them all.
class Fits {
 public:
  // They start with the columns that have no penalty.
  Fits(const Problem& problem, Losses& losses);

  // Returns whether the KKT conditions hold for every fit and column.
  bool solve(double lambda);

  // The least lambda at which only the columns without a penalty count, as of the start.
  [[nodiscard]] double first_lambda() const { return first_lambda_; }
  [[nodiscard]] double null_deviance() const { return null_deviance_; }
  // The intercept of the shifted columns and then the slopes, with a column for each fit.
  [[nodiscard]] const Matrix& coefficients() const { return coefficients_; }
  [[nodiscard]] const Rows::Pass& pass() const { return pass_; }
  [[nodiscard]] Size passes() const { return passes_; }

 private:
  // What is particular to a fit. The weights of its rows have this `total`.
  struct Fit {
    double total;
    // The deviation of the response, or of a row's score in the model with an intercept alone.
    double spread;
    // For each column: what multiplies lambda in its penalties, and the unit of its violation,
    // which is 0 if it is left out.
    Vector thresholds;
    Vector ridges;
    Vector units;
  };

  void describe_fit(Size k);
  [[nodiscard]] Descent::Coordinate coordinate(Size k, Size j) const;
  // In tolerances.
  [[nodiscard]] double violation_of(Size k) const;
  [[nodiscard]] double objective(Size k) const;
  [[nodiscard]] std::vector<SparseIndex> working_set(Size k, double margin) const;
  void step(const std::vector<Size>& open, const std::vector<Size>& slow, const Vector& violations,
            double ahead);
  void take_pass();
  // Halves the steps that made things worse. Gives the fits that have taken one.
  std::vector<Size> retreat(const Matrix& before, const Vector& objectives);

  const Problem& problem_;
  Losses& losses_;
  std::vector<Fit> fits_;
  Matrix coefficients_;
  Rows::Pass pass_;
  // Infinite while no column may enter, and then while only those without a penalty may.
  double lambda_;
  bool has_slopes_ = false;
  // The last two lambdas, and the coefficients at the earlier one.
  double last_lambda_;
  double earlier_lambda_;
  Matrix earlier_;
  // How far the last lambda's first step fell short. The next one will do much the same.
  Matrix surprise_;
  double first_lambda_ = 0;
  double null_deviance_ = 0;
  Size passes_ = 0;
};

}  // namespace gpubase::lasso
