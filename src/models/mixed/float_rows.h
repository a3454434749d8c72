#pragma once

#include <map>

#include "models/mixed/canonical.h"
#include "models/query.h"

namespace gpubase {

// Rows of a regression in floats. Their columns were centred and scaled before the rounding.
class FloatRows {
 public:
  // What a row takes on the device, at the most.
  static Size row_bytes(Size columns);

  // `rows` are in doubles on `source`, which is the device itself or the CPU. They must outlast
  // this. `point` has the columns' scales and shifts, which later queries must have too.
  FloatRows(Device& device, Device& source, const LikelihoodData& rows, const NewtonPoint& point);

  [[nodiscard]] LikelihoodData for_newton(const Regression& regression);
  // For ModelBackend::values() and gradient_pass(). They last until a query has another anchor.
  [[nodiscard]] LikelihoodData for_remainders(const AnchorQuery& query);

 private:
  // Rounds what `fill` writes on the source, and brings it to the device.
  [[nodiscard]] Array rounded(Size length, const std::function<void(Buffer&)>& fill) const;
  // Without a buffer if `values` is null.
  [[nodiscard]] Array rounded(const Expr& values) const;
  [[nodiscard]] LikelihoodData with_columns(const Regression& regression, const Array& y,
                                            const Array& weights, const Array& offset) const;
  [[nodiscard]] Array states_at(const NewtonPoint& anchor, const Response& form) const;

  Device& device_;
  Device& source_;
  LikelihoodData rows_;
  Array x_;
  // For Newton passes.
  Array y_;
  Array weights_;
  Array offset_;
  // For remainders: the coefficients and theta, each row's state there, and the weights by
  // AnchorQuery::is_theta_term.
  std::vector<double> anchor_;
  Array states_;
  std::map<bool, Array> term_weights_;
};

}  // namespace gpubase
