#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "exec/merge.h"
#include "linalg/backend.h"
#include "models/backend.h"

namespace gpubase {

// All that a fit asks of its rows. Each kind fills the members of an Answer that it names.
struct Query {
  enum class Kind : std::uint8_t {
    // `columns` with their ranges, and `totals`. It throws UnusableValue.
    kSurvey,
    // `columns` with their ranges in the rows that have weight.
    kWeightedRanges,
    // `columns` with their moments.
    kMoments,
    // `newton` at the point.
    kNewton,
    // `among_successes` and `among_failures`.
    kPredictors,
    // `scores`, the log-likelihood at each of the `points`.
    kScores,
    // `newton` at the point, from floats wherever a GPU keeps them.
    kRoughNewton,
    // `newton` of the rows' canonical form, at the point. It has an intercept.
    kAnchor,
    // `scores`, the value and the size of the remainder for each of the `points`. They are moves
    // from that anchor.
    kRemainders,
  };

  explicit Query(Kind kind) : kind(kind) {}

  Kind kind;
  Family family = kLogistic;
  // The coefficients start with an intercept, which may be the first column of the data.
  bool intercept = false;
  bool skips_first_column = false;
  NewtonPoint point;
  // Then kNewton sees the columns times `rotation`, and no intercept.
  bool is_rotated = false;
  std::vector<double> rotation;
  // Columns of parameters. See LikelihoodData for theta.
  std::vector<double> points;
  bool varies_theta = false;
  // For an anchor and its remainders: the negative binomial's sum that a change of theta
  // multiplies.
  bool is_theta_term = false;
  // For a gradient pass over rows that are one part.
  ChainRows chain_rows{};
};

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
  std::vector<double> scores;

  void merge(Answer other) {
    merge_each(columns, std::move(other.columns));
    totals.merge(other.totals);
    newton.merge(std::move(other.newton));
    among_successes.merge(other.among_successes);
    among_failures.merge(other.among_failures);
    merge_each(scores, std::move(other.scores));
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
  // Only for rows that are resident. The query is one for scores or remainders, without points.
  // Null for remainders whose floats have no room.
  virtual std::unique_ptr<GradientPass> gradient_pass(const Query& /*query*/, int /*chains*/) {
    throw Error(ErrorKind::kInput, "NUTS needs all the data on one device.");
  }
  // Fills `sample` with this share of the rows. False unless they are dense and resident, the copy
  // has room, and a Newton pass takes much longer than starting it.
  virtual bool draw(RowSample& /*sample*/, double /*share*/) { return false; }
  // Null unless the rows are sparse. Those are never centred, and a rotation should mix few
  // columns.
  [[nodiscard]] virtual Device* sparse_device() const { return nullptr; }
};

}  // namespace gpubase
