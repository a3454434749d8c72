#include "models/groups/level_products.h"

#include <utility>

namespace gpubase {

LevelProducts::LevelProducts(Sparse design, int chains) : design_(std::move(design)) {
  Device& device = *design_.device;
  const DType type = design_.type();
  const Size stride = design_.rows() + ChainRows::kSpareRows;
  const Size length = stride * round_up(chains, ChainRows::kChainMultiple);
  levels_ = allocate_array(device, type, design_.columns() * chains);
  offsets_ = allocate_array(device, type, length);
  residuals_ = allocate_array(device, type, length);
  rows_ = {{offsets_.buffer.get(), design_.rows(), chains, stride},
           {residuals_.buffer.get(), design_.rows(), chains, stride}};
  // A GPU collects a level's rows from all over. One read of memory then serves several chains.
  if (device.info().backend != "cpu" && chains > 1) {
    rows_.residuals.stride = length / stride;
    rows_.residuals.transposed = true;
  }
  set_offsets(0);
}

MatrixView LevelProducts::levels(int count) const {
  return MatrixView::dense(*levels_.buffer, design_.columns(), count);
}

void LevelProducts::set_offsets(double value) {
  design_.device->arrays().evaluate(scalar(value, design_.type(), offsets_.length),
                                    *offsets_.buffer);
}

void LevelProducts::spread(int count) {
  design_.device->linalg().multiply_sparse(design_.by_rows, levels(count),
                                           rows_.offsets.middle_columns(0, count));
}

void LevelProducts::collect(int count) {
  design_.device->linalg().multiply_tall_sparse(
      design_.by_rows, design_.by_columns, rows_.residuals.middle_columns(0, count), levels(count));
}

void LevelProducts::spread(const double* effects, int count) {
  design_.device->upload(*levels_.buffer, design_.type(), effects, DType::kDouble,
                         design_.columns() * count);
  spread(count);
}

void LevelProducts::collect(double* by_effects, int count) {
  collect(count);
  design_.device->download(by_effects, DType::kDouble, *levels_.buffer, design_.type(), 0,
                           design_.columns() * count);
}

}  // namespace gpubase
