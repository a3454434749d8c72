#include "array/expression.h"

#include <utility>

namespace gpubase {
namespace {

Node make_node(Node::Kind kind, DType type, Size length) {
  Node node;
  node.kind = kind;
  node.type = type;
  node.length = length;
  return node;
}

Expr share(Node&& node) {
  node.bound = node.own_cost();
  for (const Expr& operand : node.operands) node.bound += operand->bound;
  return std::make_shared<Node>(std::move(node));
}

Expr make_vector(Source source, DType type) {
  Node node = make_node(Node::Kind::kVector, type, source.length);
  node.source = std::move(source);
  return share(std::move(node));
}

}  // namespace

Cost Node::own_cost() const {
  constexpr Size kWord = 8;
  if (kind == Kind::kOperation) return {op->weight, can_warn() ? kWord : 0, 0};
  if (kind == Kind::kScalar) return {0, kWord, 0};
  return {1, 2 * kWord, source.buffer ? source.buffer->bytes : 0};
}

Expr device_vector(SharedBuffer buffer, DType type, Size length) {
  return make_vector({std::move(buffer), nullptr, length}, type);
}

Expr host_vector(const void* data, DType type, Size length) {
  return make_vector({nullptr, data, length}, type);
}

Expr slice(const Expr& vector, Size first, Size count) {
  return make_vector({vector->source.buffer, nullptr, count, first}, vector->type);
}

Expr scalar(double value, DType type, Size length) {
  Node node = make_node(Node::Kind::kScalar, type, length);
  node.scalar = value;
  return share(std::move(node));
}

Expr counter(Size length, Counter counter) {
  if (length == 0 || counter.cycle == 1 || counter.each >= length) {
    return scalar(0, DType::kIndex, length);
  }
  if (counter.cycle >= ceil_div(length, counter.each)) counter.cycle = 0;
  Node node = make_node(Node::Kind::kCounter, DType::kIndex, length);
  node.counter = counter;
  return share(std::move(node));
}

Expr gather(const Expr& vector, Expr positions) {
  Node node = make_node(Node::Kind::kGather, vector->type, positions->length);
  node.source = vector->source;
  node.operands = {std::move(positions)};
  return share(std::move(node));
}

Expr recycled(const Expr& vector, Size length) {
  return length == vector->length ? vector : gather(vector, counter(length, {1, vector->length}));
}

Expr operation(std::string_view name, std::vector<Expr> operands) {
  const Op& op = require_op(name, operands.back()->type);
  return operation(op, std::move(operands));
}

Expr operation(const Op& op, std::vector<Expr> operands) {
  Node node = make_node(Node::Kind::kOperation, op.result, 1);
  node.op = &op;
  for (const Expr& operand : operands) {
    if (operand->length != 1) node.length = operand->length;
  }
  node.operands = std::move(operands);
  return share(std::move(node));
}

Expr cast(const Expr& x, DType type) {
  if (x->type == type) return x;
  // Converted here, so that a device without doubles can take R's numbers.
  if (x->is_scalar()) {
    double converted = 0;
    double value = 0;
    convert(&converted, type, &x->scalar, DType::kDouble, 1);
    convert(&value, DType::kDouble, &converted, type, 1);
    return scalar(value, type, x->length);
  }
  return operation(type_name(type), {x});
}

void settle(const Expr& expression, SharedBuffer values) {
  const_cast<Node&>(*expression) =
      *device_vector(std::move(values), expression->type, expression->length);
}

}  // namespace gpubase
