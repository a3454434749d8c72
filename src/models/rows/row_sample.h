#pragma once

#include <vector>

#include "models/rows/model_block.h"

namespace gpubase {

// A copy of short runs of rows from all over some blocks. Their shapes alone decide which.
class RowSample {
 public:
  // The pilot is the first of so many equal parts, and is spread as widely as the whole.
  static constexpr Size kParts = 4;

  // Takes about this share of the rows, which is at most a half.
  void add(const ModelBlock& block, double share);

  [[nodiscard]] Size rows(bool is_pilot) const;
  [[nodiscard]] NewtonSums newton_pass(const Regression& regression, const NewtonPoint& point,
                                       bool is_pilot) const;

 private:
  std::vector<ModelBlock> blocks_;
};

}  // namespace gpubase
