#include "array/program.h"

#include <algorithm>

namespace gpubase {

Program::Program(const Expr& root) { add(*root); }

int Program::add(const Node& node) {
  const auto known = std::find_if(steps_.begin(), steps_.end(),
                                  [&](const Step& step) { return step.node == &node; });
  if (known != steps_.end()) return static_cast<int>(known - steps_.begin());
  Step step{&node, {}};
  for (std::size_t i = 0; i < node.operands.size(); ++i) step.operands[i] = add(*node.operands[i]);
  steps_.push_back(step);
  return static_cast<int>(steps_.size()) - 1;
}

bool Program::uses_doubles() const {
  return std::any_of(steps_.begin(), steps_.end(),
                     [](const Step& step) { return step.node->type == DType::kDouble; });
}

bool Program::is_random() const {
  return std::any_of(steps_.begin(), steps_.end(), [](const Step& step) {
    return step.node->op != nullptr && step.node->op->is_random;
  });
}

Size Program::library_work() const {
  Size work = 0;
  for (const Step& step : steps_)
    work += step.node->op != nullptr ? step.node->op->library_work : 0;
  return work;
}

bool Program::reads_host() const {
  return std::any_of(steps_.begin(), steps_.end(),
                     [](const Step& step) { return step.node->is_host_vector(); });
}

Cost Program::cost() const {
  Cost cost;
  for (const Step& step : steps_) cost += step.node->own_cost();
  return cost;
}

Size Program::bytes_read(Size count) const {
  Size bytes = 0;
  for (const Step& step : steps_) {
    bytes += std::min(count, step.node->source.length) * size_of(step.node->type);
  }
  return bytes;
}

bool Program::can_warn() const {
  return std::any_of(steps_.begin(), steps_.end(),
                     [](const Step& step) { return step.node->can_warn(); });
}

bool Program::may_warn() const {
  return std::any_of(steps_.begin(), steps_.end(),
                     [](const Step& step) { return step.node->open_warning() != Warning::kNone; });
}

void Program::mark_computed() const {
  for (const Step& step : steps_) step.node->was_computed = true;
}

std::string Program::key() const {
  std::string key;
  const auto append = [&key](int number) {
    key += static_cast<char>(number / 256);
    key += static_cast<char>(number % 256);
  };
  for (const Step& step : steps_) {
    const Node& node = *step.node;
    append(static_cast<int>(node.kind) * kTypeCount + static_cast<int>(node.type));
    if (node.op != nullptr) append(node.op->id);
    if (node.kind == Node::Kind::kCounter) {
      append((node.counter.each > 1 ? 1 : 0) + (node.counter.cycle > 0 ? 2 : 0));
    }
    for (std::size_t i = 0; i < node.operands.size(); ++i) append(step.operands[i]);
  }
  return key;
}

}  // namespace gpubase
