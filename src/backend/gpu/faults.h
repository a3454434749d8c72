#pragma once

#include <atomic>
#include <memory>

#include "backend/gpu/driver.h"

// A driver in front of a real one that fails on request, for tests/testthat/test-runtime-faults.R.
namespace gpubase::gpu {

enum class Fault : std::uint8_t { kNone, kAllocation, kCopy, kCompile, kLaunch, kWait };

struct FaultPlan {
  std::atomic<Fault> fault{Fault::kNone};
  // The call that brings this to 0 fails, and if the fault `lasts`, so do all later ones.
  std::atomic<Size> countdown{0};
  std::atomic<bool> lasts{false};
  // Blocks of the device's memory that have not been released.
  std::atomic<Size> blocks{0};
};

FaultPlan& fault_plan();

// `real` itself, unless GPUBASE_TEST_FAULTS is set.
std::unique_ptr<Driver> with_faults(std::unique_ptr<Driver> real);

}  // namespace gpubase::gpu
