#pragma once

#include "linalg/operands.h"

namespace gpubase::gpu {

// A vendor's libraries for linear algebra, with the meanings that LinalgBackend gives these names.
// Each returns false, having done nothing, if its library is absent or cannot take the sizes.
class Vendor {
 public:
  virtual ~Vendor() = default;
  virtual bool multiply(DType type, const MatrixView& a, const MatrixView& b, const MatrixView& c,
                        Update update) = 0;
  // Of doubles, on the units for integers, with an error that is no larger.
  virtual bool multiply_emulated(const MatrixView& a, const MatrixView& b, const MatrixView& c,
                                 Update update) = 0;
  virtual bool solve_triangular(DType type, const Triangle& triangle, const MatrixView& b) = 0;
  virtual bool cholesky(DType type, const MatrixView& a, const Buffer& status,
                        MemoryPool& pool) = 0;
  virtual bool lu(DType type, const MatrixView& a, const Buffer& pivots, MemoryPool& pool) = 0;
  virtual bool symmetric_eigen(DType type, const MatrixView& a, const Buffer& values,
                               MemoryPool& pool) = 0;
};

}  // namespace gpubase::gpu
