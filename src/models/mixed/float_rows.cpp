#include "models/mixed/float_rows.h"

#include <algorithm>
#include <numeric>

#include "models/rows/passes.h"
#include "runtime/host.h"

namespace gpubase {
namespace {

constexpr DType kFloat = DType::kFloat;
// Beside the columns: three for Newton passes, three for remainders, and a predictor in doubles.
constexpr Size kFurtherFloats = 8;

MatrixView as_column(const Array& array) {
  return array.buffer ? MatrixView::dense(*array.buffer, array.length, 1) : MatrixView{};
}

}  // namespace

Size FloatRows::row_bytes(Size columns) { return (columns + kFurtherFloats) * size_of(kFloat); }

FloatRows::FloatRows(Device& device, Device& source, const LikelihoodData& rows,
                     const NewtonPoint& point)
    : device_(device), source_(source), rows_(rows) {
  const MatrixView& x = rows.x;
  const Size first = static_cast<Size>(point.scale.size()) - x.columns;
  x_ = rounded(x.rows * std::max<Size>(x.columns, 1), [&](Buffer& to) {
    for (Size j = 0; j < x.columns; ++j) {
      const Expr standard =
          column_of(x, j) * scalar(point.scale[first + j]) + scalar(point.shift[first + j]);
      source_.arrays().evaluate(cast(standard, kFloat), to, j * x.rows);
      host().poll_interrupt();
    }
  });
}

Array FloatRows::rounded(Size length, const std::function<void(Buffer&)>& fill) const {
  Array made = allocate_array(source_, kFloat, length);
  fill(*made.buffer);
  if (&source_ == &device_) return made;
  return store(device_, host_vector(made.buffer->handle, kFloat, length));
}

Array FloatRows::rounded(const Expr& values) const {
  if (!values) return {};
  return rounded(values->length,
                 [&](Buffer& to) { source_.arrays().evaluate(cast(values, kFloat), to); });
}

LikelihoodData FloatRows::with_columns(const Regression& regression, const Array& y,
                                       const Array& weights, const Array& offset) const {
  LikelihoodData data{MatrixView::dense(*x_.buffer, rows_.x.rows, rows_.x.columns),
                      regression.intercept,
                      as_column(y),
                      as_column(weights),
                      as_column(offset),
                      regression.family};
  data.type = kFloat;
  return data;
}

LikelihoodData FloatRows::for_newton(const Regression& regression) {
  if (!y_.buffer) {
    if (rows_.has_weights()) weights_ = rounded(column_of(rows_.weights));
    if (rows_.has_offset()) offset_ = rounded(column_of(rows_.offset));
    y_ = rounded(column_of(rows_.y));
  }
  return with_columns(regression, y_, weights_, offset_);
}

// See find_series() in remainders.cl.
Array FloatRows::states_at(const NewtonPoint& anchor, const Response& form) const {
  const MatrixView& x = rows_.x;
  if (form.family.distribution == families::NORMAL) return rounded(scalar(1, kDouble, x.rows));
  const std::vector<double>& standard = anchor.coefficients;
  Expr eta = scalar(
      std::inner_product(standard.begin(), standard.end(), anchor.shift.begin(), standard.front()),
      kDouble, x.rows);
  if (x.columns > 0) {
    std::vector<double> slopes(x.columns);
    for (Size j = 0; j < x.columns; ++j) slopes[j] = standard[j + 1] * anchor.scale[j + 1];
    eta = eta + times_vector(source_, x, slopes.data()).expression();
  }
  if (form.offset) eta = eta + form.offset;
  if (form.family.distribution == families::POISSON) return rounded(operation("exp", {eta}));
  const Expr sign = operation("ifelse", {operation(">", {eta, scalar(0)}), scalar(-1), scalar(1)});
  return rounded(operation("/", {sign, scalar(1) + operation("exp", {operation("abs", {eta})})}));
}

LikelihoodData FloatRows::for_remainders(const AnchorQuery& query) {
  rows_.family = query.regression.family;
  const Response form = canonical_form(rows_, query.is_theta_term);
  std::vector<double> anchor = query.point.coefficients;
  anchor.push_back(query.regression.family.theta);
  if (anchor != anchor_) {
    y_ = weights_ = offset_ = {};
    term_weights_.clear();
    states_ = states_at(query.point, form);
    anchor_ = anchor;
  }
  Array& weights = term_weights_[query.is_theta_term];
  if (!weights.buffer) weights = rounded(form.weights);
  LikelihoodData data = with_columns(query.regression, states_, weights, {});
  data.family = form.family;
  data.summand = Summand::kRemainder;
  return data;
}

}  // namespace gpubase
