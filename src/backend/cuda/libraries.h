#pragma once

#include <memory>

#include "backend/cuda/toolkit.h"
#include "backend/gpu/vendor.h"

namespace gpubase::cuda {

// cuBLAS and cuSOLVER on one stream, in their default mode: no TF32 and no emulated doubles. Each
// is loaded on first use.
std::unique_ptr<gpu::Vendor> make_libraries(const Toolkit& toolkit, Handle stream);

}  // namespace gpubase::cuda
