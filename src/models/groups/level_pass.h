#pragma once

#include "models/groups/level_anchor.h"
#include "models/groups/level_products.h"
#include "models/model_data.h"

namespace gpubase {

// A gradient pass in which each chain's predictors also get `design` times its column of `effects`.
// It leaves the gradient by those in `by_effects`.
class LevelPass final : public GradientPass {
 public:
  // `anchor` may be null. Otherwise the data's offset already holds the anchor's effects.
  LevelPass(const ModelData& data, const Sparse& design, int chains, LevelAnchor* anchor);

  void run(int count, const double* points, double* results) override;

  Matrix effects;
  Matrix by_effects;

 private:
  void run_in_doubles(int count, const double* points, double* results);

  LevelProducts products_;
  std::unique_ptr<GradientPass> pass_;
  Size parameters_;
  LevelAnchor* anchor_;
};

}  // namespace gpubase
