#include "runtime/registry.h"

#include <map>
#include <optional>

#include "runtime/error.h"
#include "runtime/host.h"
#include "runtime/verdict.h"

namespace gpubase {
namespace {

constexpr const char* kMendDriver = "Update the driver, or use another device.";

struct Registry {
  std::map<std::string, Discovery> discovered;
  std::map<std::string, std::unique_ptr<Device>> opened;
  std::map<std::string, Verdict> verdicts;
  std::string default_id;
  bool is_automatic = false;
  // The process in which a driver was started.
  std::optional<int> driver_generation;
};

// Never destroyed: at exit the drivers may be gone before it.
Registry& registry() {
  static auto* instance = new Registry;
  return *instance;
}

bool needs_driver(const std::string& provider) { return provider != providers().back().name; }

bool drivers_are_inherited() {
#ifdef __APPLE__
  // macOS kills a forked child that starts a system framework.
  if (process_generation() > 0) return true;
#endif
  return registry().driver_generation.value_or(process_generation()) != process_generation();
}

std::string provider_of(const std::string& id) { return id.substr(0, id.find(':')); }

const Discovery& discovery(const Provider& provider) {
  const auto [entry, is_new] = registry().discovered.try_emplace(provider.name);
  if (!is_new) return entry->second;
  if (!needs_driver(provider.name)) {
    entry->second = provider.discover();
  } else if (!drivers_are_inherited()) {
    entry->second = provider.discover();
    if (!entry->second.devices.empty()) registry().driver_generation = process_generation();
  }
  return entry->second;
}

const DeviceEntry* find(const std::string& id) {
  for (const Provider& provider : providers()) {
    if (provider.name != provider_of(id)) continue;
    for (const DeviceEntry& device : discovery(provider).devices) {
      if (device.info.id == id) return &device;
    }
  }
  return nullptr;
}

Device& open_untested(const DeviceEntry& entry) {
  std::unique_ptr<Device>& device = registry().opened[entry.info.id];
  if (!device) device = entry.open();
  return *device;
}

const Verdict& verdict_of(const DeviceEntry& entry) {
  const auto found = registry().verdicts.find(entry.info.id);
  if (found != registry().verdicts.end()) return found->second;
  const Verdict verdict =
      find_verdict(entry.info, [&]() -> Device& { return open_untested(entry); });
  return registry().verdicts[entry.info.id] = verdict;
}

std::string fault_of(const DeviceEntry& entry) {
  // A forked child can test no driver, and can use none either.
  const bool can_test = needs_driver(entry.info.backend) && !drivers_are_inherited();
  return can_test || registry().verdicts.count(entry.info.id) > 0 ? verdict_of(entry).fault : "";
}

// The sound device of an earlier back end that is the same card, if this one has had no test yet.
// A report does not wait for the compilers of a driver that is not used unless it is named.
std::string tested_twin_of(const DeviceInfo& info) {
  if (registry().verdicts.count(info.id) > 0) return "";
  for (const DeviceInfo& earlier : list_devices()) {
    if (earlier.backend == info.backend || !needs_driver(info.backend)) break;
    if (earlier.name == info.name && fault_of(*find(earlier.id)).empty())
      return has_saved_verdict(info) ? "" : earlier.id;
  }
  return "";
}

const DeviceEntry& require(const std::string& id, const std::string& named_by) {
  if (const DeviceEntry* entry = find(id)) {
    const std::string fault = fault_of(*entry);
    if (fault.empty()) return *entry;
    throw Error(ErrorKind::kDevice, named_by + " is " + in_quotes(id) + " (" + entry->info.name +
                                        "), which is not used because " + fault + ". " +
                                        kMendDriver);
  }
  std::string known;
  for (const DeviceInfo& info : list_devices()) {
    known += (known.empty() ? "" : ", ") + in_quotes(info.id);
  }
  throw Error(ErrorKind::kDevice, named_by + " is " + in_quotes(id) +
                                      ", but the devices here are " + known +
                                      ". `gpu_sitrep()` says what is missing.");
}

std::string best_device() {
  for (const Provider& provider : providers()) {
    for (const DeviceKind kind : {DeviceKind::kDiscreteGpu, DeviceKind::kIntegratedGpu}) {
      for (const DeviceEntry& device : discovery(provider).devices) {
        if (device.info.kind == kind && device.info.has_doubles && fault_of(device).empty()) {
          return device.info.id;
        }
      }
    }
  }
  return providers().back().name;
}

void choose_default(const std::string& id, const std::string& named_by) {
  registry().default_id =
      id.empty() || id == kAutomatic ? best_device() : require(id, named_by).info.id;
  registry().is_automatic = id == kAutomatic;
}

}  // namespace

std::vector<DeviceInfo> list_devices() {
  std::vector<DeviceInfo> all;
  for (const Provider& provider : providers()) {
    for (const DeviceEntry& device : discovery(provider).devices) all.push_back(device.info);
  }
  return all;
}

std::vector<Finding> list_findings() {
  std::vector<Finding> all;
  for (const Provider& provider : providers()) {
    const Discovery& found = discovery(provider);
    all.insert(all.end(), found.findings.begin(), found.findings.end());
    if (drivers_are_inherited()) continue;
    for (const Finding& finding : found.look_further()) all.push_back(finding);
  }
  return all;
}

std::vector<Finding> list_faults() {
  std::vector<Finding> all;
  for (const DeviceInfo& info : list_devices()) {
    if (const std::string twin = tested_twin_of(info); !twin.empty()) {
      all.push_back({info.id, "not tested until you name it, since " + twin + " serves", ""});
    } else if (const std::string fault = fault_of(*find(info.id)); !fault.empty()) {
      all.push_back({info.id, "not used, because " + fault, kMendDriver});
    }
  }
  return all;
}

std::vector<std::string> list_rated() {
  std::vector<std::string> ids;
  for (const DeviceInfo& info : list_devices()) {
    if (tested_twin_of(info).empty() && find_device(info.id) != nullptr) ids.push_back(info.id);
  }
  return ids;
}

const DeviceInfo* find_device(const std::string& id) {
  const DeviceEntry* device = find(id);
  return device != nullptr && fault_of(*device).empty() ? &device->info : nullptr;
}

Device& open_device(const std::string& id) {
  if (drivers_are_inherited() && needs_driver(provider_of(id))) throw_forked(id);
  const DeviceEntry& entry = require(id, "`device`");
  Device& device = open_untested(entry);
  if (needs_driver(entry.info.backend)) device.set_rates(verdict_of(entry).rates);
  return device;
}

const Rates& rates_of(const std::string& id) {
  if (drivers_are_inherited() && needs_driver(provider_of(id))) throw_forked(id);
  return verdict_of(require(id, "`device`")).rates;
}

void pretend_rates(const std::string& id, const Rates& rates) {
  registry().verdicts[require(id, "`device`").info.id].rates = rates;
}

std::vector<std::string> usable_gpus() {
  std::vector<std::string> ids;
  for (const Provider& provider : providers()) {
    if (!ids.empty() || drivers_are_inherited()) break;
    for (const DeviceEntry& device : discovery(provider).devices) {
      if (device.info.kind != DeviceKind::kCpu && fault_of(device).empty())
        ids.push_back(device.info.id);
    }
  }
  return ids;
}

const std::string& default_device() {
  if (registry().default_id.empty()) {
    choose_default(environment("GPUBASE_DEVICE"), "GPUBASE_DEVICE");
  }
  return registry().default_id;
}

bool is_default_automatic() { return !default_device().empty() && registry().is_automatic; }

void set_default_device(const std::string& id) {
  choose_default(id == kAutomatic ? id : require(id, "`device`").info.id, "`device`");
}

void throw_forked(const std::string& id) {
  throw Error(ErrorKind::kDevice,
              "Device " + in_quotes(id) +
                  " cannot be used in a forked process, such as a worker of `mclapply()`. Use a "
                  "socket cluster (`parallel::makeCluster()`) or `device = \"cpu\"`.");
}

}  // namespace gpubase
