#include "models/mixed/canonical.h"

#include <algorithm>
#include <utility>

namespace gpubase {
namespace {

// A piece has a response, weights and an offset of its own.
constexpr Size kScratchOfRow = 3 * size_of(DType::kDouble);

}  // namespace

Expr column_of(const MatrixView& matrix, Size column) {
  const Size first = matrix.middle_columns(column, 1).offset;
  const auto borrowed = std::make_shared<Buffer>(*matrix.buffer);
  return slice(device_vector(borrowed, DType::kDouble, first + matrix.rows), first, matrix.rows);
}

Response canonical_form(const LikelihoodData& rows, bool is_theta_term) {
  const Response own{rows.family, column_of(rows.y),
                     rows.has_weights() ? column_of(rows.weights) : nullptr,
                     rows.has_offset() ? column_of(rows.offset) : nullptr};
  const auto convert = traits_of(rows.family).as_canonical;
  return convert != nullptr ? convert(own, is_theta_term) : own;
}

NewtonSums expand_at_anchor(Device& device, const LikelihoodData& rows, const AnchorQuery& query,
                            const std::function<void()>& meanwhile) {
  if (traits_of(rows.family).as_canonical == nullptr)
    return device.models().newton_pass(rows, query.point, meanwhile);
  const Size most = std::max<Size>(device.pool().scratch() / kScratchOfRow, 1);
  NewtonSums all(0);
  for (Size first = 0; first < rows.x.rows; first += most) {
    LikelihoodData piece = rows.middle_rows(first, std::min(most, rows.x.rows - first));
    const Response form = canonical_form(piece, query.is_theta_term);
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
