#include "recording/passes.h"

#include <algorithm>
#include <map>
#include <utility>

#include "linalg/backend.h"

namespace gpubase::recording {
namespace {

bool is_long(const Task& task) { return task.step->length >= kLeastDeviceLength; }

bool has_row_shape(const Schedule& schedule, const Task& task) {
  const Step& step = *task.step;
  const auto operand = [&](int k) -> const Task& {
    return schedule.tasks[schedule.operand(task, k)];
  };
  for (int k = 0; k < task.operand_count; ++k) {
    if (operand(k).is_laned && is_long(operand(k)) && !operand(k).is_on_device) return false;
  }
  const bool is_with_data =
      step.kind == Kind::kProduct && step.axis.outer == 1 && !operand(0).is_laned;
  if (!is_long(task)) {
    return (step.kind == Kind::kFold && static_cast<Fold>(step.option) == Fold::kSum &&
            step.length == 1) ||
           step.kind == Kind::kScatter ||
           (is_with_data && step.option == kLeft && is_long(operand(1)));
  }
  return !task.is_wanted_on_host &&
         (step.kind == Kind::kOperation ||
          (step.kind == Kind::kSpread && operand(0).step->length == 1) ||
          (step.kind == Kind::kGather && !is_long(operand(0))) ||
          (is_with_data && step.option != kLeft && !is_long(operand(1))));
}

// The task whose rows a short one adds up.
int summand_of(const Schedule& schedule, const Task& task) {
  return schedule.operand(task, task.operand_count - 1);
}

// Writes the formula of a job, and fills its lists of sources and numbers.
class Writer {
 public:
  Writer(const Schedule& schedule, RowJob& job) : schedule_(schedule), job_(job) {}

  RowFormula write() && {
    formula_.rows = job_.rows;
    for (const int index : job_.results) {
      const Task& task = schedule_.tasks[index];
      RowSum sum{RowSum::Kind::kTotal, step_of(summand_of(schedule_, task)), -1, task.step->length};
      if (task.step->kind == Kind::kProduct) {
        sum.kind = RowSum::Kind::kByColumn;
        sum.source = source_of(schedule_.operand(task, 0), false);
      } else if (task.step->kind == Kind::kScatter) {
        sum.kind = RowSum::Kind::kByGroup;
        sum.source = source_of(index, true);
      }
      formula_.sums.push_back(sum);
    }
    return std::move(formula_);
  }

 private:
  [[nodiscard]] const Step& step_at(int index) const { return *schedule_.tasks[index].step; }

  int source_of(int index, bool is_positions) {
    const Step& step = step_at(index);
    const auto is_same = [&](const RowJob::Source& source) {
      if (!is_positions || !source.is_positions)
        return source.task == index && source.is_positions == is_positions;
      const Step& other = step_at(source.task);
      return other.positions == step.positions && other.resident == step.resident;
    };
    const auto found = std::find_if(job_.sources.begin(), job_.sources.end(), is_same);
    if (found != job_.sources.end()) return static_cast<int>(found - job_.sources.begin());
    job_.sources.push_back({index, is_positions});
    formula_.source_types.push_back(is_positions ? DType::kInteger : step.type);
    return static_cast<int>(job_.sources.size()) - 1;
  }

  Size first_number_of(int index) {
    const auto [at, is_new] = first_numbers_.try_emplace(index, formula_.numbers);
    if (is_new) {
      job_.numbers.push_back(index);
      formula_.numbers += is_long(schedule_.tasks[index]) ? 1 : step_at(index).length;
    }
    return at->second;
  }

  RowStep translate(int index) {
    const Task& task = schedule_.tasks[index];
    const Step& step = *task.step;
    const auto operand = [&](int k) { return schedule_.operand(task, k); };
    if (step.is_number()) return {RowStep::Kind::kNumber, -1, first_number_of(index)};
    if (step.kind == Kind::kSpread && step_at(operand(0)).length == 1)
      return {RowStep::Kind::kNumber, -1, first_number_of(operand(0))};
    if (!task.is_laned) return {RowStep::Kind::kVector, source_of(index, false)};
    if (step.kind == Kind::kGather) {
      return {RowStep::Kind::kLookup, source_of(index, true), first_number_of(operand(0)),
              step_at(operand(0)).length};
    }
    if (step.kind == Kind::kProduct) {
      return {RowStep::Kind::kProduct, source_of(operand(0), false), first_number_of(operand(1)),
              step.axis.length};
    }
    RowStep made{RowStep::Kind::kOperation, -1, 0, 1, step.op};
    for (int k = 0; k < task.operand_count; ++k) made.operands[k] = step_of(operand(k));
    return made;
  }

  int step_of(int index) {
    if (const auto found = steps_.find(index); found != steps_.end()) return found->second;
    formula_.steps.push_back(translate(index));
    return steps_[index] = static_cast<int>(formula_.steps.size()) - 1;
  }

  const Schedule& schedule_;
  RowJob& job_;
  RowFormula formula_;
  // By task.
  std::map<int, int> steps_;
  std::map<int, Size> first_numbers_;
};

}  // namespace

std::vector<RowJob> row_jobs_of(const Schedule& schedule, Device& device) {
  std::vector<RowJob> jobs;
  Size steps = 0;
  for (int i = schedule.first_laned; i < static_cast<int>(schedule.tasks.size()); ++i) {
    const Task& task = schedule.tasks[i];
    if (!task.is_on_device) continue;
    if (++steps > RowFormula::kMostSteps || !has_row_shape(schedule, task)) return {};
    if (is_long(task)) continue;
    const Size rows = schedule.tasks[summand_of(schedule, task)].step->length;
    const auto found = std::find_if(jobs.begin(), jobs.end(), [&](const RowJob& job) {
      return job.stage == task.stage && job.rows == rows;
    });
    (found != jobs.end() ? *found : jobs.emplace_back(RowJob{task.stage, rows}))
        .results.push_back(i);
  }
  for (RowJob& job : jobs) {
    job.pass = device.linalg().build_row_pass(Writer(schedule, job).write());
    if (!job.pass) return {};
  }
  return jobs;
}

}  // namespace gpubase::recording
