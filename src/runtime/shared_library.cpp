#include "runtime/shared_library.h"

#include "runtime/host.h"

#ifdef _WIN32
#define NOMINMAX 1
#include <windows.h>
#else
#include <dlfcn.h>
#endif

namespace gpubase {
namespace {

#ifdef _WIN32

void* load(const std::filesystem::path& path, std::string& problem) {
  // With a full path, the library's own dependencies are looked for beside it.
  const DWORD flags = path.is_absolute() ? LOAD_WITH_ALTERED_SEARCH_PATH : 0;
  // A damaged library would otherwise stop R behind a dialog box.
  DWORD mode = 0;
  SetThreadErrorMode(SEM_FAILCRITICALERRORS, &mode);
  HMODULE module =
      LoadLibraryExW(std::filesystem::path(path).make_preferred().c_str(), nullptr, flags);
  const DWORD code = GetLastError();
  SetThreadErrorMode(mode, nullptr);
  if (module == nullptr) {
    problem = path.u8string() + " did not load (Windows error " + std::to_string(code) + ")";
  }
  return module;
}

FARPROC look_up(void* handle, const char* symbol) {
  return GetProcAddress(static_cast<HMODULE>(handle), symbol);
}

// The address of an imported function is that of a stub in our own library.
void* blas_handle(const void* /*function*/) { return GetModuleHandleW(L"Rblas.dll"); }

void pin_library_at(const void* address) {
  HMODULE module = nullptr;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                     static_cast<LPCWSTR>(address), &module);
}

#else

void* load(const std::filesystem::path& path, std::string& problem) {
  void* handle = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (handle == nullptr) problem = dlerror();
  return handle;
}

void* look_up(void* handle, const char* symbol) { return dlsym(handle, symbol); }

void* open_library_at(const void* address) {
  Dl_info library{};
  return dladdr(address, &library) != 0 ? dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD)
                                        : nullptr;
}

void* blas_handle(const void* function) { return open_library_at(function); }

void pin_library_at(const void* address) { open_library_at(address); }

#endif

}  // namespace

SharedLibrary SharedLibrary::open(const std::vector<std::filesystem::path>& candidates) {
  SharedLibrary library;
  library.problem_ = "not found";
  for (const std::filesystem::path& path : candidates) {
    std::string problem;
    library.handle_ = load(path, problem);
    if (library.handle_ != nullptr || &path == &candidates.front()) {
      library.path_ = path;
      library.problem_ = problem;
    }
    if (library.handle_ != nullptr) break;
  }
  return library;
}

void SharedLibrary::pin_own() {
  static const char kMark = 0;
  pin_library_at(&kMark);
}

SharedLibrary SharedLibrary::blas_at(const void* function) {
  SharedLibrary library;
  library.handle_ = blas_handle(function);
  return library;
}

SharedLibrary::AnyFunction SharedLibrary::find(const char* symbol) const {
  return handle_ != nullptr ? reinterpret_cast<AnyFunction>(look_up(handle_, symbol)) : nullptr;
}

std::vector<std::filesystem::path> library_candidates(const std::string& name,
                                                      std::vector<std::filesystem::path> usual) {
  const std::string chosen = environment("GPUBASE_" + name + "_LIBRARY");
  if (!chosen.empty()) return {std::filesystem::u8path(chosen)};
  return usual;
}

}  // namespace gpubase
