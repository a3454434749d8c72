#pragma once

#include "backend/gpu/array/tiles.h"
#include "backend/gpu/kernel_types.h"

// What the kernels on stored values of any type share; see inst/kernels/array/keys.cl.
namespace gpubase::gpu {

constexpr int kDigitBits = 8;
constexpr Size kDigits = Size{1} << kDigitBits;
// Reading an element and counting or moving it, in multiply-adds of floats.
constexpr double kWorkOfKey = 200;

inline KernelSpec key_spec(const char* path, Size group, DType type,
                           const std::string& macros = "") {
  return {path,
          group,
          macros + define({{"WIDE", type == DType::kDouble ? 1 : 0}}),
          {"array/keys.cl"},
          kernel_type(type),
          [type] { return generate_value_type(type); }};
}

inline GpuDevice::Launcher key_kernel(GpuDevice& gpu, const char* path, DType type,
                                      const std::string& macros = "") {
  return gpu.prepare([&](Size group) { return key_spec(path, group, type, macros); });
}

// Launches `groups` that each handle about so many keys, with the arguments that `from` gives for
// the first group of a launch.
template <class From>
void launch_groups(GpuDevice& gpu, const GpuDevice::Launcher& launch, Size groups, Size keys,
                   Size bytes, const From& from) {
  Pace pace = pace_for(gpu, DType::kFloat, kWorkOfKey * static_cast<double>(keys),
                       gpu.limits().compute_units);
  pace.most = kMostGroups;
  run_in_pieces(&gpu, groups, pace, [&](Size first, Size count) {
    Arguments arguments = from(first);
    launch(count, arguments.moves(first == 0 ? bytes : 0));
  });
}

}  // namespace gpubase::gpu
