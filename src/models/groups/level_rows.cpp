#include "models/groups/level_rows.h"

#include "array/groups.h"

namespace gpubase {
namespace {

constexpr int kTermsOfKernel = 4;

}  // namespace

Expr RowGroups::of_rows(const Array& by_group, Size first) const {
  const Expr places = cast(codes.expression(), DType::kIndex);
  return gather(by_group.expression(), first > 0 ? places + index_scalar(first) : places);
}

Matrix RowGroups::sums(const Array& values, const std::vector<Expr>& factors) const {
  Device& device = *codes.device;
  Expr terms = values.expression();
  double scale = 1;
  for (const Expr& factor : factors) {
    if (factor->is_scalar()) {
      scale *= factor->scalar;
    } else {
      terms = terms * recycled(factor, values.length);
    }
  }
  const Expr found = fold_by_group(device, terms, Fold::kSum, codes.expression(), 0, count);
  return download_matrix(store(device, scale == 1 ? found : scale * found), count);
}

void VectorSum::add(const Expr& term) {
  if (terms_ > 0 && terms_ % kTermsOfKernel == 0) total_ = copy(device_, total_).expression();
  total_ = terms_++ > 0 ? total_ + term : term;
}

LevelRows::LevelRows(Device& device, const std::vector<GroupFactor>& factors) {
  for (const GroupFactor& factor : factors) {
    for (const Expr& column : factor.columns) {
      columns_.push_back({column->is_scalar() ? column : store(device, column).expression(),
                          static_cast<Size>(levels_.size()), effects_});
      effects_ += factor.levels;
    }
    levels_.emplace_back(device, factor.codes, factor.rows, factor.levels);
  }
}

Expr LevelRows::times(const Vector& effects) const {
  const Array stored = upload_vector(device(), effects);
  VectorSum sum(device());
  for (const Column& column : columns_)
    sum.add(column.values * levels_[column.factor].of_rows(stored, column.first_effect));
  return sum.total();
}

Matrix LevelRows::sums(const Array& by_row) const {
  Matrix found(effects_, by_row.length / rows());
  for (const Column& column : columns_) {
    const RowGroups& own = levels_[column.factor];
    found.middleRows(column.first_effect, own.count) = own.sums(by_row, {column.values});
  }
  return found;
}

}  // namespace gpubase
