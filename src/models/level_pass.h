#pragma once

#include "linalg/host_dense.h"
#include "linalg/sparse.h"
#include "models/model_data.h"

namespace gpubase {

// A gradient pass in which each chain's predictors also get `design` times its column of `effects`.
// It leaves the gradient by those in `by_effects`. Both products add in a fixed order.
class LevelPass final : public GradientPass {
 public:
  LevelPass(const ModelData& data, const Sparse& design, int chains, bool varies_theta);

  void run(int count, const double* points, double* results) override;

  Matrix effects;
  Matrix by_effects;

 private:
  const Sparse& design_;
  Array on_device_;
  Array offsets_;
  Array residuals_;
  ChainRows rows_;
  std::unique_ptr<GradientPass> pass_;
};

}  // namespace gpubase
