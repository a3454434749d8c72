#include "models/groups/level_pass.h"

namespace gpubase {

LevelPass::LevelPass(const ModelData& data, const Sparse& design, int chains, LevelAnchor* anchor)
    : effects(design.columns(), chains),
      by_effects(design.columns(), chains),
      products_(design, chains),
      pass_(data.gradient_pass(data.regression(), chains, products_.rows())),
      parameters_(data.parameters()),
      anchor_(anchor) {}

void LevelPass::run_in_doubles(int count, const double* points, double* results) {
  products_.spread(effects.data(), count);
  pass_->run(count, points, results);
  products_.collect(by_effects.data(), count);
}

void LevelPass::run(int count, const double* points, double* results) {
  if (anchor_ == nullptr) return run_in_doubles(count, points, results);
  effects.leftCols(count).colwise() -= anchor_->effects();
  Eigen::Map<Matrix> found(results, parameters_ + 1, count);
  if (!anchor_->try_floats(points, effects.leftCols(count), found, by_effects))
    return run_in_doubles(count, points, results);
  if (!anchor_->is_due_for_check()) return;
  const Vector in_floats = found.row(parameters_);
  run_in_doubles(count, points, results);
  anchor_->check(in_floats - found.row(parameters_).transpose());
}

}  // namespace gpubase
