#include "backend/opencl/opencl_devices.h"

#include <fstream>

#include "backend/gpu/gpu_device.h"
#include "backend/opencl/opencl_driver.h"
#include "runtime/host.h"

namespace gpubase::opencl {
namespace {

namespace fs = std::filesystem;

constexpr const char* kLoader = "OpenCL loader";
constexpr const char* kReinstall =
    "Reinstall or remove that driver. Other devices are not affected.";
constexpr const char* kEnableRusticl =
    "Mesa lists a card only if RUSTICL_ENABLE names its driver. Put RUSTICL_ENABLE=radeonsi for "
    "AMD, "
    "or RUSTICL_ENABLE=iris for Intel, in ~/.Renviron and restart R.";

#if defined(_WIN32)
constexpr const char* kLoaderName = "OpenCL.dll";
constexpr const char* kInstall = "Install the graphics driver from AMD, Intel or NVIDIA.";
constexpr bool kHasVendorFiles = false;
#elif defined(__APPLE__)
constexpr const char* kLoaderName = "/System/Library/Frameworks/OpenCL.framework/OpenCL";
constexpr const char* kInstall = "OpenCL is part of macOS; this version may have dropped it.";
constexpr bool kHasVendorFiles = false;
#else
constexpr const char* kLoaderName = "libOpenCL.so.1";
constexpr const char* kInstall =
    "Install ocl-icd-libopencl1 and your card's driver: intel-opencl-icd, AMD's "
    "rocm-opencl-runtime, or NVIDIA's own.";
constexpr bool kHasVendorFiles = true;
#endif

// Calls clGetPlatformIDs or clGetDeviceIDs, first for the count.
template <class List, class... Keys>
Status list_handles(std::vector<Handle>& handles, List list, Keys... keys) {
  Count count = 0;
  Status status = list(keys..., 0, nullptr, &count);
  if (status != kSuccess || count == 0) return status;
  handles.resize(count);
  status = list(keys..., count, handles.data(), nullptr);
  if (status != kSuccess) handles.clear();
  return status;
}

// AMD's drivers name the chip, such as "gfx1103", and have the product's name elsewhere.
std::string name_of(const Api& api, Handle device) {
  std::string chip = api.device_text(device, kDeviceName);
  if (api.device_text(device, kExtensions).find("cl_amd_device_attribute_query") ==
      std::string::npos)
    return chip;
  const std::string board = api.device_text(device, kBoardName);
  return board.empty() ? chip : board + " (" + chip + ')';
}

DeviceInfo describe(const Api& api, Handle device, std::size_t index) {
  const bool unified = api.device_value<Count>(device, kUnifiedMemory) != 0;
  const DeviceKind gpu = unified ? DeviceKind::kIntegratedGpu : DeviceKind::kDiscreteGpu;
  const bool is_cpu = (api.device_value<Flags>(device, kDeviceType) & kTypeCpu) != 0;
  // Some drivers describe doubles that their compiler lacks, so both answers must agree.
  const bool has_doubles =
      api.device_value<Flags>(device, kDoubleSupport) != 0 &&
      api.device_text(device, kExtensions).find("cl_khr_fp64") != std::string::npos;
  return {"opencl:" + std::to_string(index),
          "opencl",
          name_of(api, device),
          is_cpu ? DeviceKind::kCpu : gpu,
          api.device_value<Size>(device, kGlobalMemory),
          has_doubles,
          unified,
          api.device_text(device, kDeviceVersion) + ' ' + api.device_text(device, kDriverVersion)};
}

bool is_usable(const Api& api, Handle device) {
  const std::string version = api.device_text(device, kDeviceVersion);
  return api.device_value<Count>(device, kAvailable) != 0 &&
         api.device_value<Count>(device, kCompilerAvailable) != 0 && version >= "OpenCL 1.2";
}

void add_platform(const Api& api, Handle platform, Discovery& found) {
  const std::string name =
      "OpenCL driver " + query_text(api.clGetPlatformInfo, platform, kPlatformName);
  std::vector<Handle> devices;
  const Status status =
      list_handles(devices, api.clGetDeviceIDs, platform, kTypeCpu | kTypeGpu | kTypeAccelerator);
  if (status != kSuccess && status != kNoDevice) {
    found.findings.push_back(
        {name, "broken (OpenCL error " + std::to_string(status) + ")", kReinstall});
    return;
  }
  const bool is_switched_off = devices.empty() && name == "OpenCL driver rusticl";
  found.findings.push_back(
      {name, std::to_string(devices.size()) + (devices.size() == 1 ? " device" : " devices"),
       is_switched_off ? kEnableRusticl : ""});
  for (Handle device : devices) {
    const DeviceInfo info = describe(api, device, found.devices.size());
    if (!is_usable(api, device)) {
      found.findings.push_back({"OpenCL device " + info.name,
                                "unavailable, without a compiler, or older than OpenCL 1.2",
                                "Update its driver."});
      continue;
    }
    found.devices.push_back({info, [api, platform, device, info] {
                               return std::make_unique<gpu::GpuDevice>(
                                   info, open_driver(api, platform, device, info));
                             }});
  }
}

// The loader passes over a driver that does not load without a word. On Linux, each is named by a
// file in one folder.
std::vector<Finding> find_unloadable_drivers() {
  const std::string chosen = environment("OCL_ICD_VENDORS");
  std::vector<Finding> findings;
  std::error_code ignored;
  for (fs::directory_iterator entry(chosen.empty() ? "/etc/OpenCL/vendors" : chosen, ignored);
       entry != fs::directory_iterator(); entry.increment(ignored)) {
    if (entry->path().extension() != ".icd") continue;
    std::string name;
    std::getline(std::ifstream(entry->path()), name);
    SharedLibrary driver = SharedLibrary::open({name});
    void (*entry_point)() = nullptr;
    driver.bind(entry_point, "clGetExtensionFunctionAddress");
    if (driver.problem().empty()) continue;
    findings.push_back({"OpenCL driver " + entry->path().u8string(),
                        "broken (" + driver.problem() + ")", kReinstall});
  }
  return findings;
}

}  // namespace

Discovery discover() {
  SharedLibrary library = SharedLibrary::open(library_candidates("OPENCL", {kLoaderName}));
  Api api;
  api.bind(library);
  if (!library.problem().empty()) {
    return {{}, {{kLoader, library ? library.problem() : "not found", kInstall}}};
  }
  std::vector<Handle> platforms;
  list_handles(platforms, api.clGetPlatformIDs);
  Discovery found;
  if (kHasVendorFiles) found.look_further = find_unloadable_drivers;
  found.findings.push_back(platforms.empty()
                               ? Finding{kLoader, "found, but it has no driver", kInstall}
                               : Finding{kLoader, library.path().u8string(), ""});
  for (Handle platform : platforms) add_platform(api, platform, found);
  return found;
}

}  // namespace gpubase::opencl
