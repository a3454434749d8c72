#pragma once

#include "recording/device_steps.h"
#include "recording/schedule.h"

namespace gpubase::recording {

// Computes some steps of a graph for several points, whose inputs and results are on the device.
// Short steps are there too, so the host waits for nothing.
class DeviceReplay {
 public:
  // The graph and the workbench must outlive it.
  DeviceReplay(const Graph& graph, const std::vector<Id>& results, Workbench& workbench);

  [[nodiscard]] Device& device() const { return workbench_.device(); }
  // False if a step is the host's alone, or if the launches would be too many to gain.
  [[nodiscard]] bool suits_device() const;
  // Each result for one of the `lanes` after another, as the parameters are.
  void run(Size lanes, const Expr& parameters, const std::vector<Buffer*>& results);

 private:
  Expr compute(const Task& task, Size lanes, const std::vector<Expr>& earlier);

  const Graph& graph_;
  Workbench& workbench_;
  Schedule schedule_;
  // Those of the tasks that are not laned, after the first run.
  std::vector<Expr> shared_;
};

}  // namespace gpubase::recording
