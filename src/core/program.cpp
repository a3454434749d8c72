#include "core/program.h"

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

std::string Program::key() const {
  std::string key;
  for (const Step& step : steps_) {
    const Node& node = *step.node;
    key += type_name(node.type).front();
    if (node.kind == Node::Kind::kOperation) {
      key += node.op->name;
      for (int i = 0; i < node.op->arity; ++i) key += ' ' + std::to_string(step.operands[i]);
    } else if (node.kind == Node::Kind::kScalar) {
      key += '1';
    }
    key += ';';
  }
  return key;
}

}  // namespace gpubase
