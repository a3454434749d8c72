// Stands in for one of the vendors' DLLs, as far as finding it goes. FUNCTIONS names its list of
// functions, MAJOR and MINOR are its version, and with NEEDS_NEIGHBOUR it imports another stand-in.

#include <windows.h>

#include <array>
#include <string>
#include <string_view>

#include "backend/cuda/libraries_api.h"
#include "backend/opencl/opencl_api.h"

#define NEIGHBOUR_FUNCTIONS(X) X(neighbour, int())

#ifdef NEEDS_NEIGHBOUR
extern "C" __declspec(dllimport) int neighbour();
extern "C" __declspec(dllexport) int use_neighbour() { return neighbour(); }
#endif

namespace {

void set(void* number, int value) { *static_cast<int*>(number) = value; }

// In the 64-bit calling convention, any arguments can be taken as pointers.
int answer(std::string_view name, const std::array<void*, 3>& given) {
  if (name == "cuDriverGetVersion") set(given[0], 1000 * MAJOR + 10 * MINOR);
  if (name == "cuDeviceGetCount" || name == "nvrtcGetNumSupportedArchs") set(given[0], 1);
  // Every attribute is 9, so the card's architecture is 99.
  if (name == "cuDeviceGetAttribute") set(given[0], 9);
  if (name == "nvrtcGetSupportedArchs") set(given[0], 90);
  if (name == "nvrtcVersion") {
    set(given[0], MAJOR);
    set(given[1], MINOR);
  }
  // The card can run nothing, so it refuses to start.
  if (name == "cuDevicePrimaryCtxRetain") return 1;
  if (name != "nvrtcCompileProgram") return 0;
  // As the real one does, it opens this by its bare name.
  const std::string builtins =
      "nvrtc-builtins64_" + std::to_string(MAJOR) + std::to_string(MINOR) + ".dll";
  return LoadLibraryA(builtins.c_str()) != nullptr ? 0 : 1;
}

}  // namespace

#define STAND_IN(symbol, ...)                                              \
  extern "C" __declspec(dllexport) int symbol(void* a, void* b, void* c) { \
    return answer(#symbol, {a, b, c});                                     \
  }

FUNCTIONS(STAND_IN)
