#include "core/expression.h"

#include <utility>

namespace gpubase {
namespace {

Expr make_vector(Source source, DType type, Size length) {
  auto node = std::make_shared<Node>();
  node->type = type;
  node->length = length;
  node->source = std::move(source);
  return node;
}

}  // namespace

Expr device_vector(SharedBuffer buffer, DType type, Size length) {
  return make_vector({std::move(buffer), nullptr}, type, length);
}

Expr host_vector(const void* data, DType type, Size length) {
  return make_vector({nullptr, data}, type, length);
}

Expr scalar(double value, DType type) {
  auto node = std::make_shared<Node>();
  node->kind = Node::Kind::kScalar;
  node->type = type;
  node->scalar = value;
  return node;
}

Expr operation(std::string_view name, std::vector<Expr> operands) {
  auto node = std::make_shared<Node>();
  node->kind = Node::Kind::kOperation;
  node->op = &find_op(name, operands.front()->type);
  node->type = node->op->result;
  for (const Expr& operand : operands) {
    if (operand->length != 1) node->length = operand->length;
  }
  node->operands = std::move(operands);
  return node;
}

Expr cast(const Expr& x, DType type) {
  return x->type == type ? x : operation(type_name(type), {x});
}

}  // namespace gpubase
