#pragma once

#include <exception>
#include <string>
#include <utility>
#include <vector>

#include "core/array.h"

namespace gpubase {

struct LogitInput {
  Expr x;
  Size rows;
  Size columns;
  // Asks for a column of ones in front, unless `x` has one somewhere.
  bool intercept;
  Expr y;
  Expr weights;  // may be null
  Expr offset;   // may be null
};

// A value that a fit cannot use. The caller knows the names by which to report it.
struct UnusableValue : std::exception {
  std::string argument;
  Size row;
  Size column;
  double value;

  UnusableValue(std::string argument, Size row, Size column, double value)
      : argument(std::move(argument)), row(row), column(column), value(value) {}
};

struct ColumnRange {
  double least = 1;
  double greatest = 1;
  double mean = 1;
};

struct ResponseTotals {
  double weight = 0;
  double successes = 0;
  // The log-likelihood of a model that fits every row exactly.
  double saturated = 0;
  double weighted_rows = 0;
  double fractional_successes = 0;
};

// The checked data of a logistic regression, on its device.
class LogitData {
 public:
  LogitData(Backend& backend, const LogitInput& input);

  [[nodiscard]] Backend& backend() const { return *x_.backend; }
  [[nodiscard]] const LikelihoodData& likelihood() const { return likelihood_; }
  [[nodiscard]] Size coefficients() const { return likelihood_.coefficients(); }
  [[nodiscard]] bool added_intercept() const { return added_intercept_; }
  // The first coefficient whose column is all ones, or -1.
  [[nodiscard]] Size ones() const { return ones_; }
  // One for each coefficient.
  [[nodiscard]] const std::vector<ColumnRange>& ranges() const { return ranges_; }
  [[nodiscard]] std::vector<double> standard_deviations() const;
  [[nodiscard]] const ResponseTotals& totals() const { return totals_; }

  // Whether the likelihood rises for ever along this direction of the coefficients.
  [[nodiscard]] bool is_separated_by(const std::vector<double>& direction) const;

 private:
  void survey(const LogitInput& input);
  void arrange(const LogitInput& input);
  void total_response(const Summary& y);

  Array x_;
  Array y_;
  Array weights_;
  Array offset_;
  LikelihoodData likelihood_;
  bool added_intercept_ = false;
  Size ones_ = -1;
  std::vector<ColumnRange> ranges_;
  ResponseTotals totals_;
};

}  // namespace gpubase
