#include "backend/cuda/toolkit.h"

#include <algorithm>
#include <memory>

#include "backend/cuda/toolkit_folders.h"
#include "runtime/error.h"

namespace gpubase::cuda {
namespace {

namespace fs = std::filesystem;

constexpr int kNewestMajor = 13;
constexpr int kOldestMajor = 11;

#ifdef _WIN32
std::string nvrtc_name(int major) {
  return "nvrtc64_" + std::to_string(major) + (major == kOldestMajor ? "2" : "0") + "_0.dll";
}
std::string builtins_name(int major, int minor) {
  return "nvrtc-builtins64_" + std::to_string(major) + std::to_string(minor) + ".dll";
}
std::string library_name(const std::string& stem, int version) {
  return stem + "64_" + std::to_string(version) + ".dll";
}
#else
std::string nvrtc_name(int major) {
  return "libnvrtc.so." + std::to_string(major) + (major == kOldestMajor ? ".2" : "");
}
std::string builtins_name(int major, int minor) {
  return "libnvrtc-builtins.so." + std::to_string(major) + '.' + std::to_string(minor);
}
std::string library_name(const std::string& stem, int version) {
  return "lib" + stem + ".so." + std::to_string(version);
}
#endif

std::vector<fs::path> nvrtc_candidates(int newest_major) {
  std::vector<fs::path> candidates;
  std::error_code ignored;
  for (const fs::path& folder : toolkit_folders()) {
    for (int major = std::min(newest_major, kNewestMajor); major >= kOldestMajor; --major) {
      const fs::path path = folder / nvrtc_name(major);
      if (folder.empty() || fs::exists(path, ignored)) candidates.push_back(path);
    }
  }
  return library_candidates("NVRTC", candidates);
}

std::string fetch(Handle program, Status (*get_size)(Handle, std::size_t*),
                  Status (*get)(Handle, char*)) {
  std::size_t size = 0;
  get_size(program, &size);
  std::string text(size, '\0');
  if (size > 0) get(program, text.data());
  return text;
}

}  // namespace

Toolkit Toolkit::find(int newest_major, int architecture) {
  Toolkit toolkit;
  for (const fs::path& path : nvrtc_candidates(newest_major)) {
    if (toolkit.adopt(path, newest_major) && toolkit.supports(architecture)) return toolkit;
  }
  toolkit.library_ = SharedLibrary::open({});
  return toolkit;
}

bool Toolkit::adopt(const fs::path& path, int newest_major) {
  library_ = SharedLibrary::open({path});
  api_.bind(library_);
  if (!problem().empty()) return false;
  int count = 0;
  api_.nvrtcVersion(&major_, &minor_);
  api_.nvrtcGetNumSupportedArchs(&count);
  architectures_.resize(count);
  api_.nvrtcGetSupportedArchs(architectures_.data());
  return count > 0 && major_ <= newest_major;
}

std::string Toolkit::description() const {
  return "version " + std::to_string(major_) + '.' + std::to_string(minor_) + ", " +
         library_.path().u8string();
}

bool Toolkit::supports(int architecture) const { return architecture >= architectures_.front(); }

// NVRTC opens this library by its bare name, which fails unless the folder is on the search path.
void Toolkit::load_builtins() const {
  SharedLibrary::open({library_.path().parent_path() / builtins_name(major_, minor_)});
}

std::string Toolkit::compile(const std::string& source, int architecture) const {
  load_builtins();
  // Machine code, since a driver refuses PTX that is newer than itself. A card that the toolkit
  // does not know gets PTX, which its newer driver compiles.
  const int target =
      *std::prev(std::upper_bound(architectures_.begin(), architectures_.end(), architecture));
  const bool is_known = target == architecture;
  const std::string flag = (is_known ? "-arch=sm_" : "-arch=compute_") + std::to_string(target);
  // OpenCL C does not mark its functions as the device's.
  const char* options[] = {flag.c_str(), "--fmad=false", "--std=c++17", "-default-device", "-w"};

  Handle program = nullptr;
  Status status = api_.nvrtcCreateProgram(&program, source.c_str(), "kernel", 0, nullptr, nullptr);
  const std::unique_ptr<Handle, Status (*)(Handle*)> owner(&program, api_.nvrtcDestroyProgram);
  if (status == kSuccess) status = api_.nvrtcCompileProgram(program, std::size(options), options);
  if (status != kSuccess) {
    const std::string log = fetch(program, api_.nvrtcGetProgramLogSize, api_.nvrtcGetProgramLog);
    throw Error(ErrorKind::kCompile, "NVRTC (" + description() + ") could not compile a kernel:\n" +
                                         log.substr(0, log.find('\0')));
  }
  return is_known ? fetch(program, api_.nvrtcGetCUBINSize, api_.nvrtcGetCUBIN)
                  : fetch(program, api_.nvrtcGetPTXSize, api_.nvrtcGetPTX);
}

SharedLibrary Toolkit::open_library(const std::string& variable, const std::string& stem,
                                    int version) const {
  const std::string name = library_name(stem, version);
  return SharedLibrary::open(
      library_candidates(variable, {folder_beside(library_.path(), stem) / name, name}));
}

SharedLibrary Toolkit::open_cublas() const { return open_library("CUBLAS", "cublas", major_); }

// Its version is one behind the toolkit's, but for CUDA 11.
SharedLibrary Toolkit::open_cusolver() const {
  return open_library("CUSOLVER", "cusolver", std::max(kOldestMajor, major_ - 1));
}

}  // namespace gpubase::cuda
