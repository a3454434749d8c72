#include "models/rows/model_block.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "models/family_traits.h"
#include "models/mixed/canonical.h"
#include "models/rows/passes.h"
#include "runtime/progress.h"

namespace gpubase {
namespace {

constexpr double kLargest = std::numeric_limits<double>::max();
// glm()'s tolerance for a whole number of successes.
constexpr double kWholeWithin = 1e-3;
// Rotated rows that are held at a time.
constexpr Size kRotatedBytes = 64 * kMiB;

Expr exceeds(const Expr& a, const Expr& b) { return operation("exceeds", {a, b}); }

Expr values_of(const Placed& column) { return column.stretches().front(); }

void add_columns(const Placed& matrix, Statistic statistic, std::vector<Reduction>& reductions) {
  if (!matrix.buffer || matrix.view.columns == 0) return;
  for (const Expr& values : matrix.stretches()) {
    reductions.push_back({values, statistic, values->length / matrix.view.rows});
  }
}

void require_within(const Summary& summary, double low, double high, const char* argument,
                    Device& device, const MatrixView& matrix, Size column) {
  if (summary.missing == 0 && summary.least >= low && summary.greatest <= high) return;
  std::vector<double> values(matrix.rows);
  device.download(values.data(), kDouble, *matrix.buffer, kDouble,
                  matrix.middle_columns(column, 1).offset, matrix.rows);
  const auto bad = std::find_if_not(values.begin(), values.end(),
                                    [&](double value) { return value >= low && value <= high; });
  throw UnusableValue(argument, bad - values.begin(), column, *bad);
}

ResponseTotals total_response(const ModelBlock& block, const Summary& y_range, bool is_proportion) {
  ArrayBackend& arrays = block.device->arrays();
  const Expr y = values_of(block.y);
  const Expr failure = scalar(1) - y;
  ResponseTotals totals;
  totals.rows = static_cast<double>(y->length);
  if (!block.weights.buffer &&
      (!is_proportion ||
       arrays.reduce({{y * failure, Statistic::kTotal}}).front().total.value() == 0)) {
    totals.weight = totals.weighted_rows = totals.rows;
    totals.successes = y_range.total.value();
    return totals;
  }
  const Expr weight = block.weights.buffer ? values_of(block.weights) : scalar(1) + y * scalar(0);
  const Expr successes = weight * y;
  const Expr fraction = operation("abs", {successes - operation("round", {successes})});
  const std::vector<std::pair<double*, Expr>> sums = {
      {&totals.weight, weight},
      {&totals.successes, successes},
      {&totals.saturated, weight * (operation("xlogx", {y}) + operation("xlogx", {failure}))},
      {&totals.weighted_rows, exceeds(weight, scalar(0))},
      {&totals.fractional_successes, exceeds(fraction, scalar(kWholeWithin))}};
  std::vector<Reduction> reductions;
  reductions.reserve(sums.size());
  for (const auto& sum : sums) reductions.push_back({sum.second, Statistic::kTotal});
  const Summaries found = arrays.reduce(reductions);
  for (std::size_t i = 0; i < sums.size(); ++i) *sums[i].first = found[i].total.value();
  if (!is_proportion) totals.saturated = totals.fractional_successes = 0;
  return totals;
}

Answer survey(const ModelBlock& block, const Family& family) {
  Device& device = *block.device;
  std::vector<Reduction> reductions;
  for (const Placed* placed : {&block.y, &block.weights, &block.offset, &block.x}) {
    add_columns(*placed, Statistic::kRange, reductions);
  }
  const std::vector<Summary> ranges = device.arrays().reduce(reductions);
  auto next = ranges.begin();
  const FamilyTraits traits = traits_of(family);
  require_within(*next++, traits.range.least, traits.range.greatest, "y", device, block.y.view, 0);
  if (block.weights.buffer)
    require_within(*next++, 0, kLargest, "weights", device, block.weights.view, 0);
  if (block.offset.buffer)
    require_within(*next++, -kLargest, kLargest, "offset", device, block.offset.view, 0);
  for (Size column = 0; column < block.x.view.columns; ++column) {
    require_within(next[column], -kLargest, kLargest, "x", device, block.x.view, column);
  }
  Answer answer;
  answer.columns.assign(next, ranges.end());
  answer.totals = total_response(block, ranges.front(), traits.is_proportion);
  return answer;
}

Summaries weighted_ranges(const ModelBlock& block) {
  std::vector<Reduction> reductions;
  add_columns(block.x, Statistic::kRange, reductions);
  if (block.weights.buffer) {
    const MatrixView& view = block.weights.view;
    const Expr weights = device_vector(block.weights.buffer, kDouble, view.offset + view.rows);
    const Expr first = scalar(static_cast<double>(view.offset), DType::kIndex);
    for (Reduction& reduction : reductions) {
      Expr& values = reduction.values;
      const Expr weight = gather(weights, counter(values->length, {1, view.rows}) + first);
      values =
          operation("ifelse", {operation(">", {weight, scalar(0)}), values, scalar(double_na())});
    }
  }
  return block.device->arrays().reduce(reductions);
}

Summaries moments(const ModelBlock& block) {
  std::vector<Reduction> reductions;
  add_columns(block.x, Statistic::kMoments, reductions);
  return reductions.empty() ? Summaries{} : block.device->arrays().reduce(reductions);
}

NewtonSums rotated_pass(Device& device, const LikelihoodData& data, const NewtonPoint& point,
                        const std::vector<double>& rotation,
                        const std::function<void()>& meanwhile) {
  const auto width = static_cast<Size>(point.coefficients.size());
  const Array right = store(device, host_vector(rotation.data(), kDouble, data.x.columns * width));
  const Size bytes = std::min(kRotatedBytes, device.pool().scratch());
  const Size at_once = std::clamp<Size>(bytes / (width * size_of(kDouble)), 1, data.x.rows);
  const Array rotated = allocate_array(device, kDouble, at_once * width);
  NewtonSums all(0);
  for (Size first = 0; first < data.x.rows; first += at_once) {
    LikelihoodData rows = data.middle_rows(first, std::min(at_once, data.x.rows - first));
    if (data.x.columns == 0) {
      device.arrays().evaluate(scalar(0, kDouble, rotated.length), *rotated.buffer);
    } else {
      device.linalg().multiply(kDouble, rows.x,
                               MatrixView::dense(*right.buffer, data.x.columns, width),
                               *rotated.buffer);
    }
    rows.x = MatrixView::dense(*rotated.buffer, rows.x.rows, width);
    rows.intercept = false;
    all.merge(device.models().newton_pass(rows, point, meanwhile));
  }
  return all;
}

Answer predictors(const ModelBlock& block, const PredictorsQuery& query) {
  Device& device = *block.device;
  const Regression& regression = query.regression;
  const MatrixView x = block.rows(regression).x;
  const std::vector<double>& coefficients = query.coefficients;
  Expr move = scalar(regression.intercept ? coefficients.front() : 0);
  if (x.columns > 0) {
    move = move + times_vector(device, x, &coefficients[regression.intercept ? 1 : 0]).expression();
  }
  if (block.weights.buffer) move = move * exceeds(values_of(block.weights), scalar(0));
  const Expr y = values_of(block.y);
  const Summaries ranges = device.arrays().reduce(
      {{move * exceeds(y, scalar(0)), Statistic::kRange},
       {move * exceeds(scalar(traits_of(regression.family).range.greatest), y),
        Statistic::kRange}});
  Answer answer;
  answer.among_successes = ranges[0];
  answer.among_failures = ranges[1];
  return answer;
}

class Answerer {
 public:
  Answerer(const ModelBlock& block, const std::function<void()>& meanwhile)
      : block_(block), device_(*block.device), meanwhile_(meanwhile) {}

  Answer operator()(const SurveyQuery& query) const { return survey(counted(), query.family); }

  Answer operator()(const WeightedRangesQuery& /*query*/) const {
    return Answer::of(weighted_ranges(counted()));
  }

  Answer operator()(const MomentsQuery& /*query*/) const { return Answer::of(moments(counted())); }

  Answer operator()(const PredictorsQuery& query) const { return predictors(counted(), query); }

  Answer operator()(const NewtonQuery& query) const {
    return newton(query.regression, query.point, [&](const LikelihoodData& rows) {
      return query.rotation ? rotated_pass(device_, rows, query.point, *query.rotation, meanwhile_)
                            : device_.models().newton_pass(rows, query.point, meanwhile_);
    });
  }

  Answer operator()(const RoughNewtonQuery& query) const {
    return (*this)(NewtonQuery{query.regression, query.point});
  }

  Answer operator()(const AnchorQuery& query) const {
    return newton(query.regression, query.point, [&](const LikelihoodData& rows) {
      return expand_at_anchor(device_, rows, query, meanwhile_);
    });
  }

  Answer operator()(const ValuesQuery& query) const {
    return Answer::of(sum_values(device_, block_.rows(query.regression), query.points, meanwhile_));
  }

  Answer operator()(const RemaindersQuery& /*query*/) const {
    throw std::logic_error("Remainders need rows in floats.");
  }

 private:
  // The passes report their own progress.
  [[nodiscard]] const ModelBlock& counted() const {
    Progress::advance(Progress::Unit::kRows, static_cast<double>(block_.y.view.rows));
    return block_;
  }

  [[nodiscard]] Answer newton(const Regression& regression, const NewtonPoint& point,
                              const std::function<NewtonSums(const LikelihoodData&)>& pass) const {
    const auto width = static_cast<Size>(point.coefficients.size());
    return Answer::of(sum_newton(device_, block_.rows(regression), width, pass));
  }

  const ModelBlock& block_;
  Device& device_;
  const std::function<void()>& meanwhile_;
};

}  // namespace

LikelihoodData ModelBlock::rows(const Regression& regression) const {
  const Size skipped = regression.skips_first_column ? 1 : 0;
  return {x.view.middle_columns(skipped, x.view.columns - skipped),
          regression.intercept,
          y.view,
          weights.view,
          offset.view,
          regression.family};
}

Answer ModelBlock::answer(const Query& query, const std::function<void()>& meanwhile) const {
  return std::visit(Answerer(*this, meanwhile), query);
}

}  // namespace gpubase
