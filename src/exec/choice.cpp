#include "exec/choice.h"

#include <algorithm>

#include "runtime/registry.h"

namespace gpubase {
namespace {

// No GPU starts and returns anything in less time, so none is looked for.
constexpr double kLeastGpuSeconds = 5e-5;

double seconds_of(const Job& job, const Rates& rates, double double_rate, double float_rate) {
  return job.waits * rates.latency +
         std::max(job.read_bytes / rates.bandwidth,
                  job.multiply_adds / double_rate + job.float_multiply_adds / float_rate);
}

}  // namespace

Device& quickest_device(const Job& job) {
  const Rates& cpu = rates_of("cpu");
  std::string quickest = "cpu";
  double least = seconds_of(job, cpu, cpu.doubles, cpu.floats);
  if (least < kLeastGpuSeconds) return open_device(quickest);
  for (const std::string& id : usable_gpus()) {
    const Rates& gpu = rates_of(id);
    if (gpu.doubles == 0 && job.float_multiply_adds == 0) continue;
    // Each copy also waits.
    const double seconds = 2 * gpu.latency + job.moved_bytes / gpu.transfer +
                           seconds_of(job, gpu, gpu.doubles > 0 ? gpu.doubles : cpu.doubles,
                                      gpu.has_slow_doubles() ? gpu.floats : gpu.doubles);
    if (seconds >= least) continue;
    least = seconds;
    quickest = id;
  }
  return open_device(quickest);
}

}  // namespace gpubase
