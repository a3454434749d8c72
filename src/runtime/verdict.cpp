#include "runtime/verdict.h"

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

std::string test(Device& device) {
  const Aside aside;
  const std::string subject = find_wrong_answers(device);
  device.pool().empty();
  return subject.empty() ? "" : "its driver gave wrong answers for " + subject;
}

}  // namespace

std::string find_fault(const DeviceInfo& info, const std::function<Device&()>& open) {
  const std::string key = host().package_version + '\n' + info.backend + '\n' + info.name + '\n' +
                          info.driver + (info.has_doubles ? "\ndoubles" : "");
  if (const auto remembered = read_cached(Cached::kVerdict, key)) return *remembered;
  try {
    std::string fault = test(open());
    write_cached(Cached::kVerdict, key, fault);
    return fault;
  } catch (const Error& error) {
    // A full or busy card is not to blame for good, so these are not written down.
    if (error.kind() == ErrorKind::kMemory) throw;
    return std::string("its self-test stopped with an error (") + error.what() + ')';
  }
}

}  // namespace gpubase
