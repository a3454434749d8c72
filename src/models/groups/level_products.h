#pragma once

#include "linalg/sparse.h"
#include "models/likelihood.h"

namespace gpubase {

// The two products with the levels' design that surround a gradient pass, in the design's type.
// Both add in a fixed order.
class LevelProducts {
 public:
  LevelProducts(Sparse design, int chains);

  [[nodiscard]] const ChainRows& rows() const { return rows_; }
  // Sets the offsets to the design times a column of `effects` for each of `count` chains.
  void spread(const double* effects, int count);
  void set_offsets(double value);
  // Writes a column of the gradient by the effects for each chain, from its residuals.
  void collect(double* by_effects, int count);

  // The same two with the effects, and then their gradient, in the device's level_buffer().
  void spread(int count);
  void collect(int count);
  [[nodiscard]] const SharedBuffer& level_buffer() const { return levels_.buffer; }

 private:
  [[nodiscard]] MatrixView levels(int count) const;

  Sparse design_;
  Array levels_;
  Array offsets_;
  Array residuals_;
  ChainRows rows_;
};

}  // namespace gpubase
