#pragma once

#include <optional>
#include <utility>

#include "linalg/sparse_cholesky.h"
#include "models/absorbed/sweep.h"

namespace gpubase {

// Stands for the inverse of a Panel's Schur complement. At first it divides by each level's weight,
// which is enough where many rows link the levels. Where few do, the complement is sparse, and this
// becomes its Cholesky factor.
class Preconditioner {
 public:
  Preconditioner(Device& cpu, Device& device, Panel& panel, std::vector<SparseIndex> anchors)
      : cpu_(cpu), device_(device), panel_(panel), anchors_(std::move(anchors)) {}

  // They must last until the next call.
  void weigh(const PanelWeights& weights);
  [[nodiscard]] Matrix solve(const Matrix& right) const;

  // Tries to do better, with about the work of so many `sweeps`. Returns whether it has.
  bool improve(Size sweeps);
  [[nodiscard]] bool is_factor() const { return is_factor_; }

 private:
  Device& cpu_;
  Device& device_;
  Panel& panel_;
  // In ascending order.
  std::vector<SparseIndex> anchors_;
  const PanelWeights* weights_ = nullptr;
  Vector reciprocals_;
  std::optional<SparseCholesky> cholesky_;
  bool is_factor_ = false;
  // Whether the complement was formed from these weights.
  bool is_fresh_ = false;
  // The most sweeps that did not pay for the complement, and for its factor.
  Size unformed_at_ = 0;
  Size unfactorised_at_ = 0;
};

}  // namespace gpubase
