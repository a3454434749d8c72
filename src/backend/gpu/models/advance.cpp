#include <algorithm>

#include "backend/gpu/models/gpu_models.h"

namespace gpubase::gpu {
namespace {

// A team has a lane for so many coordinates, between these sizes.
constexpr Size kCoordinatesOfLane = 4;
constexpr Size kLeastTeam = 256;
constexpr Size kMostTeam = 512;
// For vectors that are longer than a team.
constexpr Size kBatch = 4;
// As TEAM_ROOM in team.cl, and a little more.
constexpr Size kBytesOfLane = 64;

}  // namespace

std::function<void()> GpuModels::prepare_advance(const ResidentChains& chains) {
  std::string shapes;
  Size widest = 0;
  for (const auto& [columns, width] : std::set(chains.shapes.begin(), chains.shapes.end())) {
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
  std::vector<const char*> files = {"array/random", "inference/team", "inference/chain_state",
                                    "inference/chain", "inference/resident_chain"};
  if (chains.are_of_regression) {
    files.insert(files.end(), {"models/family_codes", "models/posterior_parts", "models/posterior",
                               "models/resident_model"});
  }
  if (has_groups) {
    files.insert(files.end(), {"models/centring_plan", "models/centring_state", "models/covariance",
                               "models/fronts", "models/centring"});
  }
  const GpuDevice::Launcher launch = gpu_.prepare([&](Size group) {
    KernelSpec spec{chains.are_of_regression ? "models/advance" : "inference/follow",
                    std::max<Size>(lanes * group / limits.group_size, 1),
                    define({{"HAS_GROUPS", has_groups ? 1 : 0},
                            {"TIERS", static_cast<Size>(chains.shapes.size())},
                            {"ROOM", widest + 1},
                            {"BATCH", lanes > 1 && chains.size > lanes ? kBatch : 1}}) +
                        define("SHAPES(DO)", shapes)};
    spec.generate = [files] {
      std::string text = "typedef double number;\n";
      for (const char* file : files) text += read_kernel_file(std::string(file) + ".cl");
      return text;
    };
    return spec;
  });
  Arguments arguments;
  for (const Buffer* buffer : chains.buffers) arguments.add(*buffer);
  return [launch, arguments, count = chains.count] { launch(count, arguments); };
}

}  // namespace gpubase::gpu
