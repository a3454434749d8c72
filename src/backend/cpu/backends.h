#pragma once

#include <memory>

#include "array/backend.h"
#include "linalg/backend.h"
#include "models/backend.h"
#include "runtime/profile.h"

// Each enters its work in the profile under `stream`.
namespace gpubase::cpu {

std::unique_ptr<ArrayBackend> make_array_backend(const Stream& stream, MemoryPool& pool);
std::unique_ptr<LinalgBackend> make_linalg_backend(const Stream& stream);
std::unique_ptr<ModelBackend> make_model_backend(const Stream& stream);

}  // namespace gpubase::cpu
