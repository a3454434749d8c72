#include "stats/logit_data.h"

#include <algorithm>
#include <cmath>

namespace gpubase {
namespace {

constexpr double kLargest = std::numeric_limits<double>::max();
// glm()'s tolerance for a whole number of successes.
constexpr double kWholeWithin = 1e-3;
// How far, relative to the largest move, a row may go the wrong way along a separating direction.
// The direction is a Newton step, whose finite part has not quite died out.
constexpr double kSeparationSlack = 1e-6;

Array as_doubles(Backend& backend, const Expr& values) {
  return values ? borrow(backend, cast(values, DType::kDouble)) : Array{};
}

Expr exceeds(const Expr& a, const Expr& b) { return operation("exceeds", {a, b}); }

void require_within(const Summary& summary, double low, double high, const char* argument,
                    const Array& array, Size column, Size rows) {
  if (summary.missing == 0 && summary.least >= low && summary.greatest <= high) return;
  std::vector<double> values(rows);
  array.backend->download(values.data(), array.type, *array.buffer, array.type, column * rows,
                          rows);
  const auto bad = std::find_if_not(values.begin(), values.end(),
                                    [&](double value) { return value >= low && value <= high; });
  throw UnusableValue(argument, bad - values.begin(), column, *bad);
}

}  // namespace

LogitData::LogitData(Backend& backend, const LogitInput& input) {
  require_doubles(backend);
  x_ = as_doubles(backend, input.x);
  y_ = as_doubles(backend, input.y);
  weights_ = as_doubles(backend, input.weights);
  offset_ = as_doubles(backend, input.offset);
  survey(input);
  arrange(input);
}

void LogitData::survey(const LogitInput& input) {
  std::vector<Reduction> reductions = {{y_.expression(), Statistic::kRange}};
  if (weights_.buffer) reductions.push_back({weights_.expression(), Statistic::kRange});
  if (offset_.buffer) reductions.push_back({offset_.expression(), Statistic::kRange});
  if (input.columns > 0) reductions.push_back({x_.expression(), Statistic::kRange, input.columns});
  const std::vector<Summary> summaries = backend().reduce(reductions);

  auto next = summaries.begin();
  require_within(*next++, 0, 1, "y", y_, 0, input.rows);
  if (weights_.buffer) require_within(*next++, 0, kLargest, "weights", weights_, 0, input.rows);
  if (offset_.buffer)
    require_within(*next++, -kLargest, kLargest, "offset", offset_, 0, input.rows);
  for (Size column = 0; column < input.columns; ++column, ++next) {
    require_within(*next, -kLargest, kLargest, "x", x_, column, input.rows);
    const double mean = next->total.sum / static_cast<double>(input.rows);
    ranges_.push_back({next->least, next->greatest,
                       std::clamp(std::isnan(mean) ? 0 : mean, next->least, next->greatest)});
  }
  total_response(summaries.front());
}

void LogitData::arrange(const LogitInput& input) {
  const auto ones = std::find_if(ranges_.begin(), ranges_.end(), [](const ColumnRange& range) {
    return range.least == 1 && range.greatest == 1;
  });
  ones_ = ones != ranges_.end() ? ones - ranges_.begin() : -1;
  added_intercept_ = input.intercept && ones_ < 0;
  MatrixView x = MatrixView::dense(*x_.buffer, input.rows, input.columns);
  // Passes do not need to read a leading column of ones.
  if (ones_ == 0) x = x.middle_columns(1, input.columns - 1);
  if (added_intercept_) {
    ranges_.emplace(ranges_.begin());
    ones_ = 0;
  }
  likelihood_ = {x, ones_ == 0, y_.buffer.get(), weights_.buffer.get(), offset_.buffer.get()};
}

void LogitData::total_response(const Summary& y_range) {
  const Expr y = y_.expression();
  const Expr failure = scalar(1) - y;
  const auto rows = static_cast<double>(y_.length);
  if (!weights_.buffer) {
    const Summary spread = backend().reduce({{y * failure, Statistic::kTotal}}).front();
    totals_ = {rows, y_range.total.value(), 0, rows, 0};
    if (spread.total.value() == 0) return;
  }
  const Expr weight = weights_.buffer ? weights_.expression() : scalar(1) + y * scalar(0);
  const Expr successes = weight * y;
  const Expr fraction = operation("abs", {successes - operation("round", {successes})});
  const std::vector<Summary> sums = backend().reduce(
      {{weight, Statistic::kTotal},
       {successes, Statistic::kTotal},
       {weight * (operation("xlogx", {y}) + operation("xlogx", {failure})), Statistic::kTotal},
       {exceeds(weight, scalar(0)), Statistic::kTotal},
       {exceeds(fraction, scalar(kWholeWithin)), Statistic::kTotal}});
  totals_ = {sums[0].total.value(), sums[1].total.value(), sums[2].total.value(),
             sums[3].total.value(), sums[4].total.value()};
}

std::vector<double> LogitData::standard_deviations() const {
  std::vector<double> deviations(added_intercept_ ? 1 : 0);
  const Size columns = x_.length / y_.length;
  if (columns == 0) return deviations;
  for (const Summary& column :
       backend().reduce({{x_.expression(), Statistic::kMoments, columns}})) {
    const Moments& moments = column.moments;
    deviations.push_back(std::sqrt(moments.squares.value() / std::max(moments.count - 1, 1.0)));
  }
  return deviations;
}

bool LogitData::is_separated_by(const std::vector<double>& direction) const {
  const MatrixView& x = likelihood_.x;
  const Size first = likelihood_.intercept ? 1 : 0;
  Expr move = scalar(likelihood_.intercept ? direction.front() : 0);
  if (x.columns > 0) {
    const Array slopes =
        borrow(backend(), host_vector(direction.data() + first, DType::kDouble, x.columns));
    const Array product = allocate_array(backend(), DType::kDouble, x.rows);
    backend().multiply(DType::kDouble, x, MatrixView::dense(*slopes.buffer, x.columns, 1),
                       *product.buffer);
    move = move + product.expression();
  }
  if (weights_.buffer) move = move * exceeds(weights_.expression(), scalar(0));
  const Expr y = y_.expression();
  const std::vector<Summary> moves =
      backend().reduce({{move * exceeds(y, scalar(0)), Statistic::kRange},
                        {move * exceeds(scalar(1), y), Statistic::kRange}});
  const Summary& successes = moves[0];
  const Summary& failures = moves[1];
  const double gain = std::max(successes.greatest, -failures.least);
  const double loss = std::max(-successes.least, failures.greatest);
  return gain > 0 && loss <= kSeparationSlack * gain;
}

}  // namespace gpubase
