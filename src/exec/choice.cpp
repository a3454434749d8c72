#include "exec/choice.h"

#include <algorithm>
#include <cmath>

#include "runtime/host.h"
#include "runtime/registry.h"

namespace gpubase {
namespace {

// No GPU starts and returns anything in less time, so none is looked for.
constexpr double kLeastGpuSeconds = 5e-5;
constexpr double kUsableShare = 0.75;
// Small products do not keep many cores busy. For each further thread, one that would take this
// long at the full rate gets half of it.
constexpr double kRampOfThread = 2e-5;

double seconds_of(const Job& job, const Rates& rates, double double_rate, double float_rate) {
  return job.waits * rates.latency +
         std::max(job.read_bytes / rates.bandwidth,
                  job.multiply_adds / double_rate + job.float_multiply_adds / float_rate);
}

}  // namespace

Device& quickest_device(const Job& job) {
  const Rates& cpu = rates_of("cpu");
  std::string quickest = "cpu";
  const double at_full_rate = job.multiply_adds / cpu.doubles;
  double least = seconds_of(job, cpu, cpu.doubles, cpu.floats) +
                 std::sqrt(at_full_rate * kRampOfThread * (host().threads - 1));
  if (least < kLeastGpuSeconds) return open_device(quickest);
  for (const std::string& id : usable_gpus()) {
    const Rates& gpu = rates_of(id);
    if (gpu.doubles == 0 && job.float_multiply_adds == 0) continue;
    // Data that do not fit are moved again for each pass. Each copy also waits.
    const bool fits = job.moved_bytes < kUsableShare * static_cast<double>(find_device(id)->memory);
    const double seconds = 2 * gpu.latency +
                           (fits ? job.moved_bytes : job.read_bytes) / gpu.transfer +
                           seconds_of(job, gpu, gpu.doubles > 0 ? gpu.doubles : cpu.doubles,
                                      gpu.has_slow_doubles() ? gpu.floats : gpu.doubles);
    if (seconds >= least) continue;
    least = seconds;
    quickest = id;
  }
  return open_device(quickest);
}

}  // namespace gpubase
