#include "backend/cpu/cpu_device.h"
#include "backend/cuda/cuda_devices.h"
#include "backend/opencl/opencl_devices.h"
#include "build_config.h"
#include "runtime/registry.h"

namespace gpubase {
namespace {

[[maybe_unused]] Discovery left_out(const std::string& name) {
  return {{},
          {{name, "left out of this build",
            "To use it, install gpubase again without --with-backend and GPUBASE_BACKEND."}}};
}

}  // namespace

#if !GPUBASE_WITH_CUDA
Discovery cuda::discover() { return left_out("CUDA"); }
std::optional<Size> cuda::compile_offline(const std::string& /*source*/, int /*architecture*/) {
  return std::nullopt;
}
#endif

#if !GPUBASE_WITH_OPENCL
Discovery opencl::discover() { return left_out("OpenCL"); }
#endif

const std::vector<Provider>& providers() {
  static const std::vector<Provider> all = {
      {"cuda", cuda::discover}, {"opencl", opencl::discover}, {"cpu", cpu::discover}};
  return all;
}

}  // namespace gpubase
