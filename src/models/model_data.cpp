#include "models/model_data.h"

#include <algorithm>
#include <cmath>

#include "runtime/progress.h"

namespace gpubase {
namespace {

// How far, relative to the largest move, a row may go the wrong way along a separating direction.
// The direction is a Newton step, whose finite part has not quite died out.
constexpr double kSeparationSlack = 1e-6;
// A pass over fewer elements of a design takes no longer than starting it.
constexpr double kLeastMixedElements = 1e5;
// From here on, floats also repay their copy on a card with fast doubles, if there are many passes.
constexpr double kLeastReadInFloats = 2e6;

std::vector<ColumnRange> ranges_of(const Answer& answer, double rows) {
  std::vector<ColumnRange> ranges;
  for (const Summary& column : answer.columns) {
    const double mean = column.total.sum / rows;
    ranges.push_back({column.least, column.greatest,
                      std::clamp(std::isnan(mean) ? 0 : mean, column.least, column.greatest)});
  }
  return ranges;
}

}  // namespace

ModelData::ModelData(std::unique_ptr<Rows> rows, bool intercept, const Family& family,
                     Precision precision)
    : rows_(std::move(rows)), family_(family), precision_(precision) {
  const Answer survey = ask(SurveyQuery{family_});
  totals_ = survey.totals;
  if (totals_.rows == 0) {
    throw Error(ErrorKind::kInput,
                "There are no rows to fit: check `data`, `subset` and missing values.");
  }
  const double mean = std::abs(totals_.successes / totals_.weight);
  family_.typical = mean > 0 ? mean : 1;
  ranges_ = ranges_of(survey, totals_.rows);
  const auto ones = std::find_if(ranges_.begin(), ranges_.end(), [](const ColumnRange& range) {
    return range.least == 1 && range.greatest == 1;
  });
  ones_ = ones != ranges_.end() ? ones - ranges_.begin() : -1;
  added_intercept_ = intercept && ones_ < 0;
  if (added_intercept_) {
    ranges_.emplace(ranges_.begin());
    ones_ = 0;
  }
}

Regression ModelData::regression() const {
  return {family_, leads_with_ones(), leads_with_ones() && !added_intercept_};
}

Answer ModelData::ask(const Query& query) const {
  const Progress progress("Pass " + std::to_string(++passes_) + " over the rows",
                          Progress::Unit::kRows, totals_.rows);
  return rows_->answer(query);
}

std::vector<ColumnRange> ModelData::weighted_ranges() const {
  const bool has_both = totals_.weighted_rows > 0 && totals_.weighted_rows < totals_.rows;
  const bool has_columns = coefficients() > (added_intercept_ ? 1 : 0);
  if (!has_both || !has_columns || sparse_device() != nullptr) return ranges_;
  std::vector<ColumnRange> ranges = ranges_of(ask(WeightedRangesQuery{}), totals_.weighted_rows);
  if (added_intercept_) ranges.emplace(ranges.begin());
  return ranges;
}

std::vector<double> ModelData::standard_deviations() const {
  std::vector<double> deviations(added_intercept_ ? 1 : 0);
  for (const Summary& column : ask(MomentsQuery{}).columns) {
    const Moments& moments = column.moments;
    deviations.push_back(std::sqrt(moments.squares.value() / std::max(moments.count - 1, 1.0)));
  }
  return deviations;
}

bool ModelData::is_separated_by(const std::vector<double>& direction) const {
  if (!can_separate(family_)) return false;
  const Answer moves = ask(PredictorsQuery{regression(), direction});
  const Summary& successes = moves.among_successes;
  const Summary& failures = moves.among_failures;
  const double gain = std::max(successes.greatest, -failures.least);
  const double loss = std::max(-successes.least, failures.greatest);
  return gain > 0 && loss <= kSeparationSlack * gain;
}

NewtonSums ModelData::newton_pass(NewtonPoint point,
                                  std::optional<std::vector<double>> rotation) const {
  return ask(NewtonQuery{regression(), std::move(point), std::move(rotation)}).newton;
}

std::vector<double> ModelData::values(std::vector<double> points) const {
  return ask(ValuesQuery{regression(), std::move(points)}).values;
}

bool ModelData::is_mixed() const {
  if (precision_ == Precision::kDouble || sparse_device() != nullptr) return false;
  return precision_ == Precision::kMixed ||
         totals_.slow_rows * static_cast<double>(coefficients()) >= kLeastMixedElements;
}

// The other links take few steps, or have ranges whose edges floats would blur.
bool ModelData::wants_rough_steps() const {
  return is_mixed() && totals_.rough_rows > 0 && has_unitless_predictor(family_);
}

bool ModelData::wants_anchor(bool has_many_passes) const {
  const bool is_bound_by_memory =
      has_many_passes && precision_ == Precision::kAuto &&
      totals_.rough_rows * static_cast<double>(coefficients()) >= kLeastReadInFloats;
  return (is_mixed() || is_bound_by_memory) && traits().has_remainder();
}

}  // namespace gpubase
