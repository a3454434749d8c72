#include "backend/cuda/cuda_devices.h"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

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

Finding without_toolkit(const Card& card, const Toolkit& toolkit, int driver_major) {
  // CUDA 13 dropped the cards before Turing, such as the GTX 9xx and 10xx.
  constexpr int kTuring = 75;
  constexpr int kLastBeforeTuring = 12;
  const bool is_old = card.architecture < kTuring;
  const int newest = is_old ? std::min(driver_major, kLastBeforeTuring) : driver_major;
  return {
      "NVRTC", toolkit.problem() + " for " + card.info.name,
      "The card works through OpenCL. For CUDA, install a CUDA Toolkit from 11.2 to " +
          std::to_string(newest) + ", or set CUDA_HOME." +
          (is_old ? " CUDA 13 no longer supports this card, but can be installed beside it." : "")};
}

void add_cards(const DriverApi& api, int count, int driver_version, Discovery& found) {
  const int driver_major = driver_version / 1000;
  std::string reported;
  for (int index = 0; index < count; ++index) {
    Card card = describe(api, index);
    const Toolkit toolkit = Toolkit::find(driver_major, card.architecture);
    if (!toolkit.problem().empty()) {
      found.findings.push_back(without_toolkit(card, toolkit, driver_major));
      continue;
    }
    if (std::exchange(reported, toolkit.description()) != toolkit.description())
      found.findings.push_back({"NVRTC", reported, ""});
    found.look_further = [toolkit] {
      return std::vector{describe_library("cuBLAS", toolkit.open_cublas(), "Products"),
                         describe_library("cuSOLVER", toolkit.open_cusolver(), "Factorisations")};
    };
    card.info.driver = std::to_string(driver_version) + ' ' + toolkit.description();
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
  const Toolkit toolkit = Toolkit::find(std::numeric_limits<int>::max(), architecture);
  if (!toolkit.problem().empty()) return std::nullopt;
  return static_cast<Size>(toolkit.compile(source, architecture).size());
}

}  // namespace gpubase::cuda
