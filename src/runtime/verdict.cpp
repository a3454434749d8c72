#include "runtime/verdict.h"

#include <cstring>
#include <limits>
#include <utility>

#include "runtime/disk_cache.h"
#include "runtime/error.h"
#include "runtime/host.h"
#include "runtime/profile.h"

namespace gpubase {
namespace {

// The test is not the user's work: it is not under their limit, and not in their profile.
class Aside {
 public:
  Aside() = default;
  Aside(const Aside&) = delete;
  Aside& operator=(const Aside&) = delete;
  ~Aside() { host().memory_limit = limit_; }

 private:
  Profile::Suspension suspension_;
  Size limit_ = std::exchange(host().memory_limit, std::numeric_limits<Size>::max());
};

Verdict test(Device& device) {
  const Aside aside;
  const std::string subject = device.info().backend == "cpu" ? "" : find_wrong_answers(device);
  const Verdict verdict = subject.empty() ? Verdict{"", measure_rates(device)}
                                          : Verdict{"its driver gave wrong answers for " + subject};
  device.pool().empty();
  return verdict;
}

std::string key_of(const DeviceInfo& info) {
  return "rates, emulation and fault\n" + host().package_version + '\n' + info.backend + '\n' +
         info.name + '\n' + info.driver + (info.has_doubles ? "\ndoubles" : "") +
         (info.backend == "cpu" ? std::to_string(host().threads) : "");
}

}  // namespace

bool has_saved_verdict(const DeviceInfo& info) {
  return read_cached(Cached::kVerdict, key_of(info)).has_value();
}

Verdict find_verdict(const DeviceInfo& info, const std::function<Device&()>& open) {
  const std::string key = key_of(info);
  if (const auto remembered = read_cached(Cached::kVerdict, key)) {
    Verdict verdict{remembered->substr(sizeof(Rates))};
    std::memcpy(&verdict.rates, remembered->data(), sizeof(Rates));
    return verdict;
  }
  try {
    Verdict verdict = test(open());
    const std::string rates(reinterpret_cast<const char*>(&verdict.rates), sizeof(Rates));
    write_cached(Cached::kVerdict, key, rates + verdict.fault);
    return verdict;
  } catch (const Error& error) {
    // A full or busy card is not to blame for good, so these are not written down.
    if (error.kind() == ErrorKind::kMemory) throw;
    return {std::string("its self-test stopped with an error (") + error.what() + ')'};
  }
}

}  // namespace gpubase
