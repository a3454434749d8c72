#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "runtime/device.h"

namespace gpubase {

struct DeviceEntry {
  DeviceInfo info;
  std::function<std::unique_ptr<Device>()> open;
};

// A line of the situation report. `advice` is empty where nothing is wrong.
struct Finding {
  std::string component;
  std::string detail;
  std::string advice;
};

struct Discovery {
  std::vector<DeviceEntry> devices;
  std::vector<Finding> findings;
  // Findings that take long, such as loading a large library. Only a report asks for them.
  std::function<std::vector<Finding>()> look_further = [] { return std::vector<Finding>{}; };
};

struct Provider {
  std::string name;
  // Reports trouble as findings and never throws.
  Discovery (*discover)();
};

// The back ends in order of preference, the CPU last. Defined in backend/providers.cpp.
const std::vector<Provider>& providers();

// Each of these starts only the drivers that it has to.
std::vector<DeviceInfo> list_devices();
std::vector<Finding> list_findings();
// The rest test a device when they first meet it, and take only one that passes.
// These two leave out the test of a second driver for one card.
std::vector<Finding> list_faults();
std::vector<std::string> list_rated();
// Null if there is no such device.
const DeviceInfo* find_device(const std::string& id);
Device& open_device(const std::string& id);
const Rates& rates_of(const std::string& id);
// For tests.
void pretend_rates(const std::string& id, const Rates& rates);
// Those of the first back end that has any, since the next may reach the same cards.
std::vector<std::string> usable_gpus();

// In the place of an id, it sends work on the host's data to the quickest device. The default for
// all other work is then the usual one.
constexpr const char* kAutomatic = "auto";
const std::string& default_device();
bool is_default_automatic();
void set_default_device(const std::string& id);

// What any use of a driver throws in a child that was forked after the driver started.
[[noreturn]] void throw_forked(const std::string& id);

}  // namespace gpubase
