// A device's rates, from the operations that users' work is made of.

#include <algorithm>
#include <functional>
#include <vector>

#include "array/array.h"
#include "array/tier.h"
#include "exec/operand.h"
#include "linalg/backend.h"
#include "runtime/host.h"
#include "runtime/profile.h"
#include "runtime/verdict.h"

namespace gpubase {
namespace {

constexpr DType kFloat = DType::kFloat;
// A shorter time is mostly that of starting the work.
constexpr double kLongEnough = 0.004;
constexpr int kTrials = 4;
// A device that takes this long gets two trials.
constexpr double kTooLong = 0.05;
constexpr Size kSmallestSide = 64;
constexpr Size kLargestSide = 4096;
// Well beyond any cache.
constexpr Size kMostBytes = 256 * kMiB;
constexpr Size kMostTransfer = 64 * kMiB;
constexpr Size kMemoryShare = 16;

// The first trial may compile or allocate, and others may be disturbed.
double least_seconds(Device& device, const std::function<void()>& work) {
  double least = std::numeric_limits<double>::infinity();
  for (int trial = 0; trial < (least > kTooLong ? 2 : kTrials); ++trial) {
    const double start = host_seconds();
    work();
    device.wait();
    least = std::min(least, host_seconds() - start);
    host().poll_interrupt();
  }
  return std::max(least, 1e-9);
}

double product_rate(Device& device, DType type, Size most_bytes) {
  double before = 0;
  for (Size side = kSmallestSide;; side *= 2) {
    const Array values = copy(device, scalar(1, type, side * side));
    const Array result = allocate_array(device, type, side * side);
    const MatrixView x = MatrixView::dense(*values.buffer, side, side);
    const double seconds =
        least_seconds(device, [&] { device.linalg().multiply(type, x, x, *result.buffer); });
    // On a card that other programs share, a time that has not grown is a wait for those.
    const bool is_work = before > 0 && seconds > std::max(kLongEnough, 3 * before);
    if (is_work || seconds > kTooLong || side == kLargestSide || 4 * x.bytes(type) > most_bytes)
      return multiply_adds(x, x) / seconds;
    before = seconds;
  }
}

double seconds_of_sum(Device& device, DType type, Size bytes) {
  const Array values = copy(device, scalar(1, type, bytes / size_of(type)));
  return least_seconds(device, [&] {
    device.arrays().reduce({{values.expression(), Statistic::kTotal}});
  });
}

double transfer_rate(Device& device, Size bytes) {
  const std::vector<float> values(bytes / size_of(kFloat), 1);
  const Array to = allocate_array(device, kFloat, static_cast<Size>(values.size()));
  return static_cast<double>(bytes) / least_seconds(device, [&] {
           device.upload(*to.buffer, kFloat, values.data(), kFloat, to.length);
         });
}

bool gains_from_emulation(Device& device, Rates rates, Size most_bytes) {
  if (device.info().backend != "cuda" || !rates.has_slow_doubles()) return false;
  rates.emulates_doubles = true;
  device.set_rates(rates);
  const double emulated = product_rate(device, DType::kDouble, most_bytes);
  device.set_rates({});
  return emulated >= 2 * rates.doubles;
}

Rates measure_within(Device& device, Size most_bytes) {
  const DType widest = type_on(device, DType::kDouble);
  Rates rates;
  rates.floats = product_rate(device, kFloat, most_bytes);
  if (widest != kFloat) rates.doubles = product_rate(device, DType::kDouble, most_bytes);
  rates.emulates_doubles = gains_from_emulation(device, rates, most_bytes);
  rates.latency = seconds_of_sum(device, widest, kKiB);
  // A slow device shows its rate on less.
  for (Size bytes = most_bytes / 256; bytes <= most_bytes; bytes *= 4) {
    const double seconds = seconds_of_sum(device, widest, bytes);
    rates.bandwidth = static_cast<double>(bytes) / std::max(seconds - rates.latency, seconds / 2);
    if (seconds > kLongEnough) break;
  }
  rates.transfer = transfer_rate(device, std::min(most_bytes, kMostTransfer));
  return rates;
}

}  // namespace

Rates measure_rates(Device& device) {
  const ChosenTier interpreted(Tier::kInterpreted);
  const MemoryPool& pool = device.pool();
  const Size wanted = std::min({kMostBytes, pool.largest_block(), pool.capacity() / kMemoryShare});
  Rates rates;
  within_memory(device, wanted, [&](Size budget) {
    rates = measure_within(device, std::clamp(budget, kMiB, std::max(wanted, kMiB)));
  });
  return rates;
}

}  // namespace gpubase
