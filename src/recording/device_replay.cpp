#include "recording/device_replay.h"

#include <algorithm>

#include "runtime/host.h"

namespace gpubase::recording {
namespace {

// The host computes a loop over single numbers far sooner.
constexpr std::size_t kMostDeviceTasks = 400;

}  // namespace

DeviceReplay::DeviceReplay(const Graph& graph, const std::vector<Id>& results, Workbench& workbench)
    : graph_(graph), workbench_(workbench), schedule_(graph, results, kParameters, {}, 0) {}

bool DeviceReplay::suits_device() const {
  const std::vector<Task>& tasks = schedule_.tasks;
  const auto is_fit = [](const Task& task) { return task.is_on_device || task.operand_count == 0; };
  return tasks.size() <= kMostDeviceTasks && std::all_of(tasks.begin(), tasks.end(), is_fit);
}

Expr DeviceReplay::compute(const Task& task, Size lanes, const std::vector<Expr>& earlier) {
  host().poll_interrupt();
  if (task.step->kind == Kind::kConstant) return workbench_.numbers_of(*task.step);
  std::vector<Expr> operands(task.operand_count);
  for (int k = 0; k < task.operand_count; ++k) operands[k] = earlier[schedule_.operand(task, k)];
  const Expr values = workbench_.compute(graph_, *task.step, operands, lanes);
  return task.is_stored && !values->is_scalar() ? store(device(), values).expression() : values;
}

void DeviceReplay::run(Size lanes, const Expr& parameters, const std::vector<Buffer*>& results) {
  const std::vector<Task>& tasks = schedule_.tasks;
  while (static_cast<int>(shared_.size()) < schedule_.first_laned)
    shared_.push_back(compute(tasks[shared_.size()], 1, shared_));
  std::vector<Expr> values = shared_;
  while (values.size() < tasks.size()) {
    const Task& task = tasks[values.size()];
    values.push_back(task.step->kind == Kind::kInput ? parameters : compute(task, lanes, values));
  }
  for (std::size_t k = 0; k < results.size(); ++k) {
    const int index = schedule_.results[k];
    device().arrays().evaluate(
        workbench_.for_lanes(values[index], tasks[index].step->length, lanes), *results[k]);
  }
}

}  // namespace gpubase::recording
