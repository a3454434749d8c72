#pragma once

#include <unordered_map>

#include "recording/graph.h"

// Which steps some results need, where each is computed, and in which order.
namespace gpubase::recording {

// The values of steps that need not be computed again.
using Known = std::unordered_map<Id, std::vector<double>>;

// A step of fewer elements takes longer to hand to a device than to compute on the host.
constexpr Size kLeastDeviceLength = 4096;

struct Task {
  const Step* step;
  Id id;
  // The operands' tasks are a run of Schedule::operands. A constant or known step has none.
  int first_operand = 0;
  int operand_count = 0;
  // Whether it differs between the points of one run.
  bool is_laned = false;
  bool is_on_device = false;
  bool is_wanted_on_host = false;
  // On a device, a step is fused into its one user unless it is stored.
  bool is_stored = false;
  // How often its operands have come from the device to the host.
  int stage = 0;
  // The last task that reads it, and the last on the device. Both are -1 if it must last from one
  // run to the next.
  int last_user = 0;
  int last_device_user = -1;
};

struct Schedule {
  // Lanes differ in the input `laned`. Steps shorter than `least_on_device` are the host's.
  Schedule(const Graph& graph, const std::vector<Id>& wanted, Input laned, const Known& known,
           Size least_on_device = kLeastDeviceLength);

  // In the order of their work. Those that are laned come last.
  std::vector<Task> tasks;
  std::vector<int> operands;
  std::vector<int> results;
  int first_laned = 0;

  [[nodiscard]] int operand(const Task& task, int k) const {
    return operands[task.first_operand + k];
  }

 private:
  void collect(const Graph& graph, const std::vector<Id>& wanted, const Known& known);
  void place(Input laned, Size least_on_device);
  void choose_stored();
  void sort();
};

}  // namespace gpubase::recording
