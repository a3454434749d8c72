#include "models/mixed/float_block.h"

#include <algorithm>

namespace gpubase {
namespace {

// What the CPU rounds at a time for another device.
constexpr Size kMostStagedBytes = 256 * kMiB;

}  // namespace

void FloatBlock::each_piece(const Regression& regression, const NewtonPoint& point,
                            const std::function<void(FloatRows&)>& use) {
  const LikelihoodData rows = block_.rows(regression);
  std::vector<double> standardisation(point.scale.end() - rows.x.columns, point.scale.end());
  standardisation.insert(standardisation.end(), point.shift.end() - rows.x.columns,
                         point.shift.end());
  if (pieces_.empty() || standardisation != standardisation_) {
    pieces_.clear();
    Size bytes = device_.pool().largest_block();
    if (&device_ != block_.device) bytes = std::min(bytes, kMostStagedBytes);
    if (!keeps_) bytes = std::min(bytes, device_.pool().scratch());
    const Size most = std::max<Size>(bytes / FloatRows::row_bytes(rows.x.columns), 1);
    std::list<FloatRows> made;
    for (Size first = 0; first < rows.x.rows; first += most) {
      made.emplace_back(device_, *block_.device,
                        rows.middle_rows(first, std::min(most, rows.x.rows - first)), point);
      if (keeps_) continue;
      use(made.back());
      made.clear();
    }
    pieces_ = std::move(made);
    standardisation_ = std::move(standardisation);
  }
  std::for_each(pieces_.begin(), pieces_.end(), use);
}

Answer FloatBlock::answer(const RemaindersQuery& query) {
  Answer answer;
  each_piece(query.anchor.regression, query.anchor.point, [&](FloatRows& piece) {
    merge_each(answer.values,
               sum_values(device_, piece.for_remainders(query.anchor), query.moves, nullptr));
  });
  return answer;
}

Answer FloatBlock::answer(const RoughNewtonQuery& query) {
  Answer answer;
  // The stored columns are already scaled and shifted.
  NewtonPoint point = query.point;
  const Size columns = block_.rows(query.regression).x.columns;
  std::fill(point.scale.end() - columns, point.scale.end(), 1);
  std::fill(point.shift.end() - columns, point.shift.end(), 0);
  each_piece(query.regression, query.point, [&](FloatRows& piece) {
    answer.newton.merge(sum_newton(device_, piece.for_newton(query.regression), columns + 1,
                                   [&](const LikelihoodData& rows) {
                                     return device_.models().newton_pass(rows, point, nullptr);
                                   }));
  });
  return answer;
}

void FloatBlock::add_to(SummedGradientPass& pass, const AnchorQuery& anchor,
                        const ChainRows& chain_rows) {
  Size first = 0;
  each_piece(anchor.regression, anchor.point, [&](FloatRows& piece) {
    LikelihoodData rows = piece.for_remainders(anchor);
    rows.chain_rows = chain_rows.middle_rows(first, rows.x.rows);
    first += rows.x.rows;
    pass.add(device_, rows);
  });
}

}  // namespace gpubase
