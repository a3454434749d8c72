#include "recording/recorded_rows.h"

#include <algorithm>
#include <cstddef>

#include "array/fusion.h"
#include "recording/derivatives.h"
#include "recording/row_elements.h"
#include "runtime/host.h"

namespace gpubase::recording {
namespace {

// A lighter expression is computed again in less time than it is stored and read.
constexpr Size kLeastStoredWeight = 5;

// What no row changes is computed once for each point, on the host.
RowOperand on_host(const Op& op, const std::vector<const RowOperand*>& operands) {
  std::size_t count = 1;
  for (const RowOperand* operand : operands) count = std::max(count, operand->by_point.size());
  RowOperand result{nullptr, std::vector<double>(count)};
  for (std::size_t point = 0; point < count; ++point) {
    std::array<double, kMostOperands + 1> slots{};
    std::array<const void*, kMostOperands> addresses{};
    for (std::size_t k = 0; k < operands.size(); ++k) {
      const std::vector<double>& numbers = operands[k]->by_point;
      convert(&slots[k], k == 0 && op.takes_condition ? DType::kLogical : op.operand,
              &numbers[point % numbers.size()], kDouble, 1);
      addresses[k] = &slots[k];
    }
    run_on_host(op, addresses.data(), &slots.back(), 1);
    convert(&result.by_point[point], kDouble, &slots.back(), op.result, 1);
  }
  return result;
}

// What no point changes is computed once for each row.
RowOperand on_device(Device& device, const Op& op, const std::vector<const RowOperand*>& operands,
                     Size rows, Size points) {
  const bool has_points = std::any_of(operands.begin(), operands.end(), [&](const RowOperand* x) {
    return x->by_row ? x->by_row->length > rows : x->by_point.size() > 1;
  });
  std::vector<Expr> spread;
  spread.reserve(operands.size());
  for (const RowOperand* operand : operands) {
    spread.push_back(cast(spread_operand(device, *operand, rows, has_points ? points : 1),
                          spread.empty() && op.takes_condition ? DType::kLogical : op.operand));
  }
  return {fuse_silently(device, op, spread)};
}

}  // namespace

RecordedRows::RecordedRows(Size data, Size predictors)
    : predictors_(graph_.input(kParameters, predictors)), data_(graph_.input(kDirection, data)) {}

std::unique_ptr<RecordedRows> RecordedRows::of_rows(Term result, Size data, Size predictors) {
  auto formula = std::make_unique<RecordedRows>(data, predictors);
  Graph& graph = formula->graph_;
  const Size rows = result.length();
  for (Size row = 0; row < rows; ++row) {
    Elements elements(graph, [&](Term /*input*/, Size element) {
      const Size column = element / rows;
      if (element % rows != row) return Term{};
      return column < data ? graph.slice(formula->data_, column, 1)
                           : graph.slice(formula->predictors_, column - data, 1);
    });
    // The graph merges equal steps, so equal formulas are one step.
    const Term value = elements.at(result, row);
    if (!value || (row > 0 && value.id != formula->value_.id)) return nullptr;
    formula->value_ = value;
  }
  return formula;
}

std::vector<Term> RecordedRows::results_up_to(int order) {
  Elements elements(graph_, [&](Term input, Size k) { return graph_.slice(input, k, 1); });
  std::vector<Term> results = {value_};
  const auto add_derivatives = [&](Term of, Size count) {
    host().poll_interrupt();
    const Term all = gradient(of, predictors_);
    for (Size k = 0; k < count; ++k) results.push_back(elements.at(all, k));
  };
  if (order > 0) add_derivatives(value_, predictors_.length());
  for (Size k = 0; order > 1 && k < predictors_.length(); ++k)
    add_derivatives(results[1 + k], k + 1);
  return results;
}

Size RecordedRows::argument_of(const Step& step) const {
  if (step.kind != Kind::kInput && step.kind != Kind::kGather) return -1;
  return (step.inputs == kParameters ? data_.length() : 0) + step.axis.inner;
}

RecordedRows::Plan RecordedRows::plan_for(const std::vector<Term>& results) {
  constexpr Id kUnused = -1;
  // The step that ends the kernel in which each is computed.
  std::vector<Id> kernel_of(graph_.size(), kUnused);
  std::vector<bool> is_shared(graph_.size());
  const auto use = [&](Id id, Id kernel) {
    is_shared[id] = is_shared[id] || (kernel_of[id] != kUnused && kernel_of[id] != kernel);
    kernel_of[id] = is_shared[id] ? id : kernel;
  };
  for (const Term result : results) use(result.id, result.id);
  for (auto id = static_cast<Id>(graph_.size()) - 1; id >= 0; --id) {
    if (kernel_of[id] == kUnused || graph_[id].kind != Kind::kOperation) continue;
    for (const Id operand : graph_[id].operands) use(operand, kernel_of[id]);
  }

  Plan plan;
  std::vector<std::size_t> task_of(graph_.size());
  for (Id id = 0; id < graph_.size(); ++id) {
    if (kernel_of[id] == kUnused) continue;
    task_of[id] = plan.tasks.size();
    Task task{&graph_[id], argument_of(graph_[id]), {}, is_shared[id]};
    for (std::size_t k = 0; task.argument < 0 && k < task.step->operands.size(); ++k) {
      task.operands.push_back(task_of[task.step->operands[k]]);
      plan.tasks[task.operands.back()].last_user = task_of[id];
    }
    plan.tasks.push_back(std::move(task));
  }
  for (const Term result : results) {
    plan.results.push_back(task_of[result.id]);
    plan.tasks[task_of[result.id]].last_user = plan.tasks.size();
  }
  return plan;
}

std::vector<Expr> RecordedRows::compute(Device& device, const std::vector<RowOperand>& operands,
                                        Size rows, Size points, int order) {
  Plan& plan = plans_.at(order);
  if (plan.tasks.empty()) plan = plan_for(results_up_to(order));
  std::vector<RowOperand> values(plan.tasks.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Task& task = plan.tasks[i];
    if (task.operands.empty()) {
      values[i] = task.argument >= 0 ? operands.at(task.argument)
                                     : RowOperand{nullptr, {task.step->number}};
      continue;
    }
    std::vector<const RowOperand*> given;
    bool has_rows = false;
    for (const std::size_t operand : task.operands) {
      given.push_back(&values[operand]);
      has_rows = has_rows || values[operand].by_row;
    }
    const Op& op = *task.step->op;
    values[i] = has_rows ? on_device(device, op, given, rows, points) : on_host(op, given);
    if (has_rows && task.is_shared && values[i].by_row->bound.weight >= kLeastStoredWeight) {
      values[i].by_row = store(device, values[i].by_row).expression();
      if (rows * points >= kMiB / 8) host().poll_interrupt();
    }
    for (const std::size_t operand : task.operands) {
      if (plan.tasks[operand].last_user == i) values[operand] = {};
    }
  }
  std::vector<Expr> results;
  for (const std::size_t task : plan.results) {
    const Expr result = spread_operand(device, values[task], rows, points);
    results.push_back(result->is_scalar() ? scalar(result->scalar, kDouble, rows * points)
                                          : result);
  }
  return results;
}

}  // namespace gpubase::recording
