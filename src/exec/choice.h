#pragma once

#include "runtime/device.h"

namespace gpubase {

// What a call on the host's data asks of a device.
struct Job {
  // Between the host and a GPU, both ways.
  double moved_bytes = 0;
  // From the device's own memory, in all its passes.
  double read_bytes = 0;
  double multiply_adds = 0;
  // Further ones that floats may do. The CPU does the others for a GPU without doubles.
  double float_multiply_adds = 0;
  // How often the host waits for a result.
  double waits = 1;
};

// The CPU, or the GPU that would finish sooner by its measured rates.
Device& quickest_device(const Job& job);

}  // namespace gpubase
