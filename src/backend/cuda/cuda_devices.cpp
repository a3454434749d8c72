#include "backend/cuda/cuda_devices.h"

#include <array>
#include <limits>

#include "backend/cuda/cuda_driver.h"
#include "backend/gpu/gpu_device.h"

namespace gpubase::cuda {
namespace {

constexpr const char* kDriver = "CUDA driver";

std::vector<std::filesystem::path> driver_candidates() {
#ifdef _WIN32
  return library_candidates("CUDA", {"nvcuda.dll"});
#else
  return library_candidates("CUDA", {"libcuda.so.1", "/usr/lib/wsl/lib/libcuda.so.1"});
#endif
}

Card describe(const DriverApi& api, int index) {
  int handle = 0;
  std::array<char, 256> name{};
  std::size_t memory = 0;
  api.cuDeviceGet(&handle, index);
  api.cuDeviceGetName(name.data(), name.size() - 1, handle);
  api.cuDeviceTotalMem_v2(&memory, handle);
  const bool integrated = api.attribute(handle, kIntegrated) != 0;
  return {{"cuda:" + std::to_string(index), "cuda", name.data(),
           integrated ? DeviceKind::kIntegratedGpu : DeviceKind::kDiscreteGpu,
           static_cast<Size>(memory), true, integrated},
          handle,
          10 * api.attribute(handle, kCapabilityMajor) + api.attribute(handle, kCapabilityMinor)};
}

Finding describe_library(const std::string& name, const SharedLibrary& library,
                         const std::string& work) {
  if (library) return {name, library.path().u8string(), ""};
  return {name, library.problem(),
          work + " use gpubase's own kernels. The CUDA Toolkit's " + name + " makes them faster."};
}

void add_cards(const DriverApi& api, int count, int driver_version, Discovery& found) {
  const int driver_major = driver_version / 1000;
  const Toolkit toolkit = Toolkit::find(driver_major);
  if (!toolkit.problem().empty()) {
    found.findings.push_back({"NVRTC", toolkit.problem(),
                              "The card works through OpenCL. For CUDA, install a CUDA Toolkit "
                              "from 11.2 to " +
                                  std::to_string(driver_major) + ", or set CUDA_HOME."});
    return;
  }
  found.findings.push_back({"NVRTC", toolkit.description(), ""});
  found.look_further = [toolkit] {
    return std::vector{describe_library("cuBLAS", toolkit.open_cublas(), "Products"),
                       describe_library("cuSOLVER", toolkit.open_cusolver(), "Factorisations")};
  };
  for (int index = 0; index < count; ++index) {
    Card card = describe(api, index);
    card.info.driver = std::to_string(driver_version) + ' ' + toolkit.description();
    if (!toolkit.supports(card.architecture)) {
      found.findings.push_back({card.info.name, "too old for this CUDA Toolkit",
                                "The card works through OpenCL, or with an older toolkit."});
      continue;
    }
    found.devices.push_back({card.info, [api, toolkit, card] {
                               return std::make_unique<gpu::GpuDevice>(
                                   card.info, open_driver(api, toolkit, card));
                             }});
  }
}

}  // namespace

Discovery discover() {
  SharedLibrary library = SharedLibrary::open(driver_candidates());
  DriverApi api;
  api.bind(library);
  if (!library.problem().empty()) {
    return {{},
            {{kDriver, library ? library.problem() : "not found",
              "If this machine has an NVIDIA card, install or update NVIDIA's driver."}}};
  }
  int count = 0;
  Status status = api.cuInit(0);
  if (status == kSuccess) status = api.cuDeviceGetCount(&count);
  if (status != kSuccess || count == 0) {
    const bool has_no_card = status == kSuccess || status == kNoDevice;
    return {{},
            {{kDriver, has_no_card ? "found, but it sees no card" : api.error_name(status),
              "If this machine has an NVIDIA card, check that `nvidia-smi` lists it."}}};
  }
  int version = 0;
  api.cuDriverGetVersion(&version);
  const int major = version / 1000;
  Discovery found;
  found.findings.push_back(
      {kDriver, "for CUDA " + std::to_string(major) + '.' + std::to_string(version % 1000 / 10),
       ""});
  add_cards(api, count, version, found);
  return found;
}

std::optional<Size> compile_offline(const std::string& source, int architecture) {
  const Toolkit toolkit = Toolkit::find(std::numeric_limits<int>::max());
  if (!toolkit.problem().empty() || !toolkit.supports(architecture)) return std::nullopt;
  return static_cast<Size>(toolkit.compile(source, architecture).size());
}

}  // namespace gpubase::cuda
