#include <algorithm>

#include "backend/gpu/models/gpu_models.h"

namespace gpubase::gpu {
namespace {

// A team has a lane for so many coordinates, between these sizes.
constexpr Size kCoordinatesOfLane = 4;
constexpr Size kLeastTeam = 256;
constexpr Size kMostTeam = 512;
// Only group terms make long vectors.
constexpr Size kBatch = 4;
// As TEAM_ROOM in team.cl, and a little more.
constexpr Size kBytesOfLane = 64;

}  // namespace

std::function<void()> GpuModels::prepare_advance(const ResidentChains& chains) {
  std::string shapes;
  Size widest = 0;
  for (const auto& [columns, width] : chains.shapes) {
    shapes += "DO(" + std::to_string(columns) + ", " + std::to_string(width) + ") ";
    widest = std::max(widest, width);
  }
  const DriverLimits& limits = gpu_.limits();
  // A CPU gains nothing from lanes, and PoCL cannot compile so many barriers.
  const Size lanes = gpu_.info().kind == DeviceKind::kCpu
                         ? 1
                         : floor_power_of_two(std::min(
                               {std::clamp(chains.size / kCoordinatesOfLane, kLeastTeam, kMostTeam),
                                limits.group_extents[0], limits.local_memory / kBytesOfLane}));
  const bool has_groups = !shapes.empty();
  const GpuDevice::Launcher launch = gpu_.prepare([&](Size group) {
    KernelSpec spec{"models/advance", std::max<Size>(lanes * group / limits.group_size, 1),
                    define({{"HAS_GROUPS", has_groups ? 1 : 0},
                            {"ROOM", widest + 1},
                            {"BATCH", has_groups && lanes > 1 ? kBatch : 1}}) +
                        define("SHAPES(DO)", shapes)};
    spec.generate = [has_groups] {
      std::string text = "typedef double number;\n";
      for (const char* file : {"array/random", "inference/team", "inference/chain_state",
                               "inference/chain", "models/family_codes", "models/posterior_parts",
                               "models/posterior", "models/resident_model"}) {
        text += read_kernel_file(std::string(file) + ".cl");
      }
      for (const char* file :
           {"centring_plan", "centring_state", "covariance", "fronts", "centring"})
        text += has_groups ? read_kernel_file(std::string("models/") + file + ".cl") : "";
      return text;
    };
    return spec;
  });
  Arguments arguments;
  for (const Buffer* buffer : chains.buffers) arguments.add(*buffer);
  return [launch, arguments, count = chains.count] { launch(count, arguments); };
}

}  // namespace gpubase::gpu
