#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "exec/partial.h"
#include "linalg/backend.h"
#include "models/backend.h"

namespace gpubase {

// All that a fit asks of its rows. Each answer is a Partial.
struct Query {
  enum class Kind : std::uint8_t {
    // The range of each column, and the sums of Totals. It throws UnusableValue.
    kSurvey,
    // The range of each column in the rows that have weight.
    kWeightedRanges,
    kMoments,
    // As sums, the log-likelihood, the gradient and the information at the point.
    kNewton,
    // The range of the point's linear predictor among successes, and among failures.
    kPredictors,
  };
  enum Totals : std::uint8_t { kRows, kWeight, kSuccesses, kSaturated, kWeightedRows, kFractional };

  Kind kind;
  // The coefficients start with an intercept, which may be the first column of the data.
  bool intercept = false;
  bool skips_first_column = false;
  NewtonPoint point{};
  // Then kNewton sees the columns times `rotation`, and no intercept.
  bool is_rotated = false;
  std::vector<double> rotation{};
};

// A value that a fit cannot use. The caller knows the names by which to report it.
struct UnusableValue : std::exception {
  std::string argument;
  Size row;
  Size column;
  double value;
  Size part = 0;

  UnusableValue(std::string argument, Size row, Size column, double value)
      : argument(std::move(argument)), row(row), column(column), value(value) {}
};

// Rows of a regression, wherever they are.
class Rows {
 public:
  virtual ~Rows() = default;
  virtual Partial answer(const Query& query) = 0;
  // Only for rows that are all resident on one device. The query says which columns count.
  virtual std::unique_ptr<GradientPass> gradient_pass(const Query& /*query*/, int /*chains*/) {
    throw Error(ErrorKind::kInput, "Sampling needs all the data on one device.");
  }
  // Null unless the rows are sparse. Those are never centred, and a rotation should mix few
  // columns.
  [[nodiscard]] virtual Device* sparse_device() const { return nullptr; }
};

}  // namespace gpubase
