#pragma once

#include <memory>

#include "linalg/row_pass.h"
#include "recording/schedule.h"
#include "runtime/device.h"

// The usual shape of a likelihood is product, map and sum. A GPU takes that, and its derivatives,
// in one pass over the rows.
namespace gpubase::recording {

// One such pass. Its lists are of a schedule's tasks.
struct RowJob {
  // The values of a task that all lanes share, or the positions of a gather or scatter.
  struct Source {
    int task;
    bool is_positions;
  };

  int stage = 0;
  Size rows = 0;
  std::unique_ptr<RowPass> pass{};
  std::vector<Source> sources{};
  // Those whose values, one after another, are a lane's numbers. A long one is one number.
  std::vector<int> numbers{};
  // Those whose values are its sums.
  std::vector<int> results{};
};

// Passes that do all the device's work for the lanes. None if some of that has another shape, or
// if the device declines.
std::vector<RowJob> row_jobs_of(const Schedule& schedule, Device& device);

}  // namespace gpubase::recording
