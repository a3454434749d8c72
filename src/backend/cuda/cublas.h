#pragma once

#include <memory>

#include "backend/cuda/toolkit.h"
#include "core/matrix_view.h"

namespace gpubase::cuda {

// cuBLAS on one stream, in its default mode: no TF32 and no emulated doubles.
class Cublas {
 public:
  Cublas(const Toolkit& toolkit, Handle stream);

  // False if the library is absent or refuses, or a size needs more than 32 bits.
  bool multiply(DType type, const MatrixView& a, const MatrixView& b, const Buffer& result) const;

 private:
  CublasApi api_;
  std::shared_ptr<void> handle_;
};

}  // namespace gpubase::cuda
