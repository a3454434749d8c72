#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>

#include "exec/merge.h"
#include "linalg/backend.h"
#include "models/backend.h"

namespace gpubase {

// The model that a query makes of the rows.
struct Regression {
  Family family = kLogistic;
  // The coefficients start with an intercept, which may be the first column of the data.
  bool intercept = false;
  bool skips_first_column = false;
};

// Each kind of query fills the members of an Answer that it names.

// `columns` with their ranges, and `totals`. It throws UnusableValue.
struct SurveyQuery {
  Family family = kLogistic;
};

// `columns` with their ranges in the rows that have weight.
struct WeightedRangesQuery {};

// `columns` with their moments.
struct MomentsQuery {};

// `newton` at the point.
struct NewtonQuery {
  Regression regression;
  NewtonPoint point;
  // With this, the pass sees the columns times it, and no intercept.
  std::optional<std::vector<double>> rotation{};
};

// `newton` at the point, from floats wherever a GPU keeps them.
struct RoughNewtonQuery {
  Regression regression;
  NewtonPoint point;
};

// `among_successes` and `among_failures`.
struct PredictorsQuery {
  Regression regression;
  std::vector<double> coefficients;
};

// `values`, the log-likelihood at each of the points, which are columns of parameters.
struct ValuesQuery {
  Regression regression;
  std::vector<double> points;
};

// `newton` of the rows' canonical form, at the point. It has an intercept.
struct AnchorQuery {
  Regression regression;
  NewtonPoint point;
  // Whether it is for the negative binomial's sum that a change of theta multiplies.
  bool is_theta_term = false;
};

// `values`, the value and the size of the remainder for each column of moves from the anchor.
struct RemaindersQuery {
  AnchorQuery anchor;
  std::vector<double> moves;
};

// All that a fit asks of its rows.
using Query =
    std::variant<SurveyQuery, WeightedRangesQuery, MomentsQuery, NewtonQuery, RoughNewtonQuery,
                 PredictorsQuery, ValuesQuery, AnchorQuery, RemaindersQuery>;

struct ResponseTotals {
  double rows = 0;
  double weight = 0;
  // The weighted sum of the response.
  double successes = 0;
  // For the binomial, the log-likelihood of a model that fits every row exactly.
  double saturated = 0;
  double weighted_rows = 0;
  double fractional_successes = 0;
  // The rows on devices where floats pay for remainders, and those that a GPU can keep in floats.
  double slow_rows = 0;
  double rough_rows = 0;

  void merge(const ResponseTotals& other) {
    rows += other.rows;
    weight += other.weight;
    successes += other.successes;
    saturated += other.saturated;
    weighted_rows += other.weighted_rows;
    fractional_successes += other.fractional_successes;
    slow_rows += other.slow_rows;
    rough_rows += other.rough_rows;
  }
};

// What some of the rows say. Those of chunks, devices and a cluster's workers are merged in order.
struct Answer {
  Summaries columns;
  ResponseTotals totals;
  NewtonSums newton{0};
  // The range of the point's linear predictor, where the response is above the least that it can
  // be, and where it is below the greatest.
  Summary among_successes;
  Summary among_failures;
  std::vector<double> values;

  static Answer of(Summaries columns) {
    Answer answer;
    answer.columns = std::move(columns);
    return answer;
  }
  static Answer of(NewtonSums newton) {
    Answer answer;
    answer.newton = std::move(newton);
    return answer;
  }
  static Answer of(std::vector<double> values) {
    Answer answer;
    answer.values = std::move(values);
    return answer;
  }

  void merge(Answer other) {
    merge_each(columns, std::move(other.columns));
    totals.merge(other.totals);
    newton.merge(std::move(other.newton));
    among_successes.merge(other.among_successes);
    among_failures.merge(other.among_failures);
    merge_each(values, std::move(other.values));
  }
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

class RowSample;

// Rows of a regression, wherever they are.
class Rows {
 public:
  virtual ~Rows() = default;
  virtual Answer answer(const Query& query) = 0;
  // Whether they all stay on one device.
  [[nodiscard]] virtual bool is_resident() const { return false; }
  // Only for rows that are resident. Chain rows are for those that are one part.
  virtual std::unique_ptr<GradientPass> gradient_pass(const Regression& /*regression*/,
                                                      int /*chains*/, const ChainRows& /*rows*/) {
    throw Error(ErrorKind::kInput, "NUTS needs all the data on one device.");
  }
  // The same for remainders. Null unless their floats can stay on the device.
  virtual std::unique_ptr<GradientPass> remainder_pass(const AnchorQuery& /*anchor*/,
                                                       int /*chains*/, const ChainRows& /*rows*/) {
    return nullptr;
  }
  // Fills `sample` with this share of the rows. False unless they are dense and resident, the copy
  // has room, and a Newton pass takes much longer than starting it.
  virtual bool draw(RowSample& /*sample*/, double /*share*/) { return false; }
  // Null unless the rows are sparse. Those are never centred, and a rotation should mix few
  // columns.
  [[nodiscard]] virtual Device* sparse_device() const { return nullptr; }
};

}  // namespace gpubase
