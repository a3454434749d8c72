#include "models/rows/sparse_design.h"

#include <algorithm>
#include <cmath>

#include "runtime/host.h"
#include "runtime/threads.h"

namespace gpubase {
namespace {

// Entries that come to the host at a time to be summarised.
constexpr Size kSurveyedEntries = 2 * kMiB;

Array in_doubles(Device& device, const Expr& values) {
  return values ? store(device, cast(values, kDouble)) : Array{};
}

Placed as_column(const Array& array) {
  if (!array.buffer) return {};
  return {array.buffer, MatrixView::dense(*array.buffer, array.length, 1),
          [array] { return std::vector<Expr>{array.expression()}; }};
}

Summary summarise(const double* values, Size count, Size rows, Statistic statistic) {
  Summary summary;
  if (count < rows) summary.least = summary.greatest = 0;
  for (Size k = 0; k < count; ++k) {
    if (!std::isfinite(values[k])) summary.missing = kSawNan;
    summary.total.add(values[k]);
    summary.least = std::min(summary.least, values[k]);
    summary.greatest = std::max(summary.greatest, values[k]);
  }
  if (statistic == Statistic::kMoments) {
    const double mean = std::clamp(summary.total.value() / static_cast<double>(rows), summary.least,
                                   summary.greatest);
    summary.moments = {static_cast<double>(rows), 0, mean, {}};
    summary.moments.squares.add(static_cast<double>(rows - count) * mean * mean);
    for (Size k = 0; k < count; ++k) {
      summary.moments.squares.add((values[k] - mean) * (values[k] - mean));
    }
  }
  return summary;
}

[[noreturn]] void throw_unusable(const Sparse& x, Size column, Size first_entry,
                                 const double* values) {
  Size k = 0;
  while (std::isfinite(values[k])) ++k;
  SparseIndex row = 0;
  x.device->download(&row, DType::kInteger, *x.by_columns.indices, DType::kInteger, first_entry + k,
                     1);
  throw UnusableValue("x", row, column, values[k]);
}

}  // namespace

SparseDesign::SparseDesign(const Sparse& x, const Expr& y, const Expr& weights, const Expr& offset)
    : x_(transfer(x, *x.device, kDouble)),
      y_(in_doubles(*x.device, y)),
      weights_(in_doubles(*x.device, weights)),
      offset_(in_doubles(*x.device, offset)),
      column_starts_(x.columns() + 1) {
  if (y_.length != x.rows()) {
    throw Error(ErrorKind::kInput, "A matrix's dimensions do not match its values.");
  }
  x.device->download(column_starts_.data(), DType::kInteger, *x_.by_columns.starts, DType::kInteger,
                     0, x.columns() + 1);
}

Answer SparseDesign::answer(const Query& query) {
  return std::visit([this](const auto& own) { return this->answer_to(own); }, query);
}

Answer SparseDesign::answer_to(const SurveyQuery& query) const {
  Answer answer = block_with({}).answer(query, nullptr);
  answer.columns = summarise_columns(Statistic::kRange);
  return answer;
}

Answer SparseDesign::answer_to(const MomentsQuery& /*query*/) const {
  return Answer::of(summarise_columns(Statistic::kMoments));
}

Answer SparseDesign::answer_to(const PredictorsQuery& query) const {
  const std::vector<double>& coefficients = query.coefficients;
  const bool adds_intercept = static_cast<Size>(coefficients.size()) > x_.columns();
  const Array predictors = times({coefficients.end() - x_.columns(), coefficients.end()});
  const PredictorsQuery of_one_column{{query.regression.family, true},
                                      {adds_intercept ? coefficients.front() : 0, 1}};
  return block_with(as_column(predictors)).answer(of_one_column, nullptr);
}

Array SparseDesign::with_offset(const Expr& predictors) const {
  return store(*x_.device, offset_.buffer
                               ? predictors + recycled(offset_.expression(), predictors->length)
                               : predictors);
}

Expr SparseDesign::weighted(const Array& values) const {
  if (!weights_.buffer) return values.expression();
  const Expr weight = recycled(weights_.expression(), values.length);
  return operation("ifelse",
                   {operation(">", {weight, scalar(0)}), weight * values.expression(), scalar(0)});
}

ModelBlock SparseDesign::block_with(const Placed& x) const {
  return {x_.device, x, as_column(y_), as_column(weights_), as_column(offset_)};
}

std::vector<Summary> SparseDesign::summarise_columns(Statistic statistic) const {
  const std::vector<SparseIndex>& starts = column_starts_;
  std::vector<Summary> summaries(x_.columns());
  std::vector<double> values;
  for (Size first = 0, end = 0; first < x_.columns(); first = end) {
    while (end < x_.columns() && starts[end] - starts[first] < kSurveyedEntries) ++end;
    values.resize(starts[end] - starts[first]);
    x_.device->download(values.data(), kDouble, *x_.by_columns.values, kDouble, starts[first],
                        starts[end] - starts[first]);
    const auto own = [&](Size j) { return values.data() + (starts[j] - starts[first]); };
    parallel_for(end - first, [&](Size index) {
      const Size j = first + index;
      summaries[j] = summarise(own(j), starts[j + 1] - starts[j], x_.rows(), statistic);
    });
    for (Size j = first; j < end; ++j) {
      if (summaries[j].missing != 0) throw_unusable(x_, j, starts[j], own(j));
    }
  }
  return summaries;
}

Array SparseDesign::times(const std::vector<double>& slopes) const {
  Device& device = *x_.device;
  const Array factor = store(device, host_vector(slopes.data(), kDouble, x_.columns()));
  Array product = allocate_array(device, kDouble, x_.rows());
  multiply_sparse(device, x_.by_rows, MatrixView::dense(*factor.buffer, x_.columns(), 1),
                  MatrixView::dense(*product.buffer, x_.rows(), 1));
  return product;
}

std::vector<double> SparseDesign::transposed_times(const Array& columns) const {
  Device& device = *x_.device;
  const Size count = columns.length / x_.rows();
  const Array product = allocate_array(device, kDouble, x_.columns() * count);
  multiply_sparse(device, x_.by_columns, MatrixView::dense(*columns.buffer, x_.rows(), count),
                  MatrixView::dense(*product.buffer, x_.columns(), count));
  std::vector<double> values(product.length);
  device.download(values.data(), kDouble, *product.buffer, kDouble, 0, product.length);
  return values;
}

}  // namespace gpubase
