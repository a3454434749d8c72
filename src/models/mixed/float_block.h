#pragma once

#include <list>
#include <utility>

#include "models/mixed/float_rows.h"
#include "models/rows/model_block.h"
#include "models/rows/passes.h"

namespace gpubase {

// Answers a block's queries that are in floats, on `device`.
class FloatBlock {
 public:
  // Unless it `keeps` the floats, each query makes them again, a little at a time.
  FloatBlock(ModelBlock block, Device& device, bool keeps)
      : block_(std::move(block)), device_(device), keeps_(keeps) {}

  [[nodiscard]] Answer answer(const RoughNewtonQuery& query);
  [[nodiscard]] Answer answer(const RemaindersQuery& query);
  // It must keep the floats.
  void add_to(SummedGradientPass& pass, const AnchorQuery& anchor, const ChainRows& chain_rows);

 private:
  void each_piece(const Regression& regression, const NewtonPoint& point,
                  const std::function<void(FloatRows&)>& use);

  ModelBlock block_;
  Device& device_;
  bool keeps_;
  // The scales and shifts of the kept pieces' columns.
  std::vector<double> standardisation_;
  std::list<FloatRows> pieces_;
};

}  // namespace gpubase
