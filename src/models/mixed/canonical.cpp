#include "models/mixed/canonical.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace gpubase {
namespace {

using namespace families;

constexpr Family kPoisson{POISSON, LOG, 1, 1, 1};
// A piece has a response, weights and an offset of its own.
constexpr Size kScratchOfRow = 3 * size_of(DType::kDouble);

bool is_its_own_form(const Family& family) {
  return is_canonical(family) || (family.distribution == NORMAL && family.link == IDENTITY);
}

}  // namespace

bool has_remainder(const Family& family) {
  return is_its_own_form(family) ||
         (family.link == LOG &&
          (family.distribution == GAMMA || family.distribution == NEGATIVE_BINOMIAL));
}

double canonical_sign(const Family& family) { return family.distribution == GAMMA ? -1 : 1; }

Expr column_of(const MatrixView& matrix, Size column) {
  const Size first = matrix.middle_columns(column, 1).offset;
  const auto borrowed = std::make_shared<Buffer>(*matrix.buffer);
  return slice(device_vector(borrowed, DType::kDouble, first + matrix.rows), first, matrix.rows);
}

Canonical canonical_form(const LikelihoodData& rows, bool is_theta_term) {
  const Expr y = column_of(rows.y);
  const Expr weights = rows.has_weights() ? column_of(rows.weights) : nullptr;
  const auto constant = [&](double value) { return scalar(value, DType::kDouble, y->length); };
  const Expr offset = rows.has_offset() ? column_of(rows.offset) : nullptr;
  if (is_its_own_form(rows.family)) return {rows.family, y, weights, offset};

  const Expr base = offset ? offset : constant(0);
  // -y exp(-eta) - eta is a Poisson's log-likelihood of a count of 1.
  if (rows.family.distribution == GAMMA)
    return {kPoisson, constant(1), weights, operation("log", {y}) - base};

  // A negative binomial's is that of y successes and theta failures, plus y log(theta).
  const Expr shifted = base - scalar(std::log(rows.family.theta));
  if (is_theta_term) return {kLogistic, constant(0), weights, shifted};
  const Expr trials = y + scalar(rows.family.theta);
  return {kLogistic, operation("/", {y, trials}), weights ? weights * trials : trials, shifted};
}

NewtonSums expand_at_anchor(Device& device, const LikelihoodData& rows, const Query& query,
                            const std::function<void()>& meanwhile) {
  if (is_its_own_form(rows.family))
    return device.models().newton_pass(rows, query.point, meanwhile);
  const Size most = std::max<Size>(device.pool().scratch() / kScratchOfRow, 1);
  NewtonSums all(0);
  for (Size first = 0; first < rows.x.rows; first += most) {
    LikelihoodData piece = rows.middle_rows(first, std::min(most, rows.x.rows - first));
    const Canonical form = canonical_form(piece, query.is_theta_term);
    std::vector<Array> columns;
    for (const auto& [values, view] : {std::pair{form.y, &piece.y},
                                       {form.weights, &piece.weights},
                                       {form.offset, &piece.offset}}) {
      if (!values) continue;
      columns.push_back(copy(device, values));
      *view = MatrixView::dense(*columns.back().buffer, values->length, 1);
    }
    piece.family = form.family;
    all.merge(device.models().newton_pass(piece, query.point, meanwhile));
  }
  return all;
}

}  // namespace gpubase
