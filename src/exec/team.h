#pragma once

#include <cmath>
#include <functional>
#include <string>
#include <vector>

#include "runtime/device.h"

namespace gpubase {

// The devices that share a call.
using Team = std::vector<Device*>;

// One device's stretch of the work, which runs from 0 to 1.
struct Share {
  // Its place in the team.
  std::size_t member;
  double from;
  double to;

  [[nodiscard]] Size first(Size total) const {
    return std::llround(from * static_cast<double>(total));
  }
  [[nodiscard]] Size count(Size total) const {
    return std::llround(to * static_cast<double>(total)) - first(total);
  }
};

struct Work {
  // Rates are remembered by these two.
  std::string kind;
  double size;
  // Does that fraction of the work on one device, and drops the result.
  std::function<void(Device&, double)> probe;
};

// In proportion to the devices' measured rates, the fastest first.
std::vector<Share> divide(const Team& team, const Work& work);

// Runs the first share on this thread and each other on its own. Returns their seconds.
std::vector<double> run_together(const std::vector<Share>& shares,
                                 const std::function<void(const Share&)>& task);

// Both of those, and it learns from the times for the next call.
void share(const Team& team, const Work& work, const std::function<void(const Share&)>& task);

}  // namespace gpubase
