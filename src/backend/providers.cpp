#include "backend/cpu/cpu_backend.h"
#include "backend/cuda/cuda_devices.h"
#include "backend/opencl/opencl_devices.h"
#include "core/registry.h"

namespace gpubase {

const std::vector<Provider>& providers() {
  static const std::vector<Provider> all = {
      {"cuda", cuda::discover}, {"opencl", opencl::discover}, {"cpu", cpu::discover}};
  return all;
}

}  // namespace gpubase
