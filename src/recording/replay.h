#pragma once

#include "recording/device_steps.h"
#include "recording/passes.h"

namespace gpubase::recording {

// Computes some steps of a graph for several points at once, its lanes. Long steps run on the
// device, and short ones on the host.
class Replay {
 public:
  // Lanes differ in the input `laned`, and there are at most `wanted_lanes`. The graph and the
  // workbench must outlive it, and so must the values that are `known`.
  Replay(const Graph& graph, const std::vector<Id>& results, Workbench& workbench, Input laned,
         Size wanted_lanes, const Known& known = {});

  [[nodiscard]] Size lanes() const { return lanes_; }
  [[nodiscard]] bool has_row_jobs() const { return !jobs_.empty(); }
  // Computes what all lanes share, which may depend on the other input.
  void prepare(const double* other_input);
  // `inputs` has a column for each of `count` lanes.
  void run(Size count, const double* inputs);
  [[nodiscard]] const double* result(int k, Size lane) const;
  // Adds the doubles that prepare() has left on the host.
  void remember(Known& known) const;

 private:
  // A task's values on the host. Single numbers that all lanes share are repeated for each.
  struct Slot {
    std::byte* data = nullptr;
    // In bytes, or 0 if there is one copy for all lanes.
    Size lane_step = 0;
    // Not null for an operation on single numbers, of which a recursion has thousands.
    Loop loop = nullptr;
  };

  void lay_out(Size wanted_lanes, const Known& known);
  void perform(int first, int end, Size count, const double* inputs);
  void perform_on_host(int index, Size count, const double* inputs);
  void perform_on_device(int index, Size count);
  Expr on_device(int index, Size count);
  void perform_job(const RowJob& job, Size count);
  void fetch(Size count);

  const Graph& graph_;
  Workbench& workbench_;
  Schedule schedule_;
  // If there are any, they stand for all laned tasks on the device.
  std::vector<RowJob> jobs_;
  Size lanes_ = 1;
  bool is_running_ = false;
  std::vector<double> memory_;
  std::vector<Slot> slots_;
  // For each of schedule_.operands, its first lane.
  std::vector<const void*> addresses_;
  std::vector<const void*> lane_addresses_;
  std::vector<Expr> on_device_;
  // The tasks whose values the host waits for.
  std::vector<int> sums_due_;
  std::vector<std::pair<int, Expr>> downloads_due_;
  std::vector<Reduction> reductions_;
};

}  // namespace gpubase::recording
