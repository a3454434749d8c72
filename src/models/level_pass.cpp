#include "models/level_pass.h"

namespace gpubase {
namespace {

constexpr DType kDouble = DType::kDouble;

}  // namespace

LevelPass::LevelPass(const ModelData& data, const Sparse& design, int chains, bool varies_theta)
    : effects(design.columns(), chains), by_effects(design.columns(), chains), design_(design) {
  Device& device = *design.device;
  const Size stride = design.rows() + ChainRows::kSpareRows;
  const Size length = stride * round_up(chains, ChainRows::kChainMultiple);
  on_device_ = allocate_array(device, kDouble, effects.size());
  offsets_ = copy(device, scalar(0, kDouble, length));
  residuals_ = allocate_array(device, kDouble, length);
  rows_ = {{offsets_.buffer.get(), design.rows(), chains, stride},
           {residuals_.buffer.get(), design.rows(), chains, stride}};
  Query query = data.score_query(varies_theta);
  query.chain_rows = rows_;
  pass_ = data.gradient_pass(query, chains);
}

void LevelPass::run(int count, const double* points, double* results) {
  Device& device = *design_.device;
  const MatrixView levels = MatrixView::dense(*on_device_.buffer, design_.columns(), count);
  const Size length = design_.columns() * count;
  device.upload(*on_device_.buffer, kDouble, effects.data(), kDouble, length);
  device.linalg().multiply_sparse(design_.by_rows, levels, rows_.offsets.middle_columns(0, count));
  pass_->run(count, points, results);
  device.linalg().multiply_sparse(design_.by_columns, rows_.residuals.middle_columns(0, count),
                                  levels);
  device.download(by_effects.data(), kDouble, *on_device_.buffer, kDouble, 0, length);
}

}  // namespace gpubase
