#pragma once

#include <functional>
#include <string>

#include "runtime/device.h"

// Some drivers compute wrong numbers without a word, so each is tested before it is trusted. One
// that passes is also timed.
namespace gpubase {

// What the device gets wrong, such as "sums", or "". Defined in backend/self_test.cpp.
std::string find_wrong_answers(Device& device);
// Defined in backend/measure.cpp.
Rates measure_rates(Device& device);

struct Verdict {
  // Why the device cannot be trusted, or "" if it can.
  std::string fault;
  Rates rates{};
};

bool has_saved_verdict(const DeviceInfo& info);
// `open` is called only if the disk has no verdict for this device, driver and version of the
// package. The CPU is only timed.
Verdict find_verdict(const DeviceInfo& info, const std::function<Device&()>& open);

}  // namespace gpubase
