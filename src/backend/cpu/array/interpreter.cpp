#include "backend/cpu/array/interpreter.h"

#include <algorithm>
#include <utility>

#include "backend/cpu/array/operation.h"

namespace gpubase::cpu {
namespace {

const void* data_of(const Source& source) {
  return source.on_host() ? source.host : source.buffer->handle;
}

void fill(const Node& scalar, void* block, Size count) {
  with_element(scalar.type, [&](auto value) {
    convert(&value, scalar.type, &scalar.scalar, DType::kDouble, 1);
    std::fill_n(static_cast<decltype(value)*>(block), count, value);
  });
}

void count_from(const Counter& counter, Size first, Size count, Size* to) {
  Size value = counter.cycle > 0 ? first / counter.each % counter.cycle : first / counter.each;
  Size repeats = first % counter.each;
  for (Size i = 0; i < count; ++i) {
    to[i] = value;
    if (++repeats < counter.each) continue;
    repeats = 0;
    if (++value == counter.cycle) value = 0;
  }
}

void gather_from(const Node& node, const Size* positions, Size count, void* block) {
  with_element(node.type, [&](auto zero) {
    using Value = decltype(zero);
    const auto* from = static_cast<const Value*>(data_of(node.source));
    const Size length = node.source.length;
    for (Size i = 0; i < count; ++i) {
      const Size at = positions[i];
      static_cast<Value*>(block)[i] = at >= 0 && at < length ? from[at] : na_of<Value>();
    }
  });
}

}  // namespace

Pass::Pass(Expr expression)
    : expression_(std::move(expression)),
      program_(expression_),
      has_warned_(program_.steps().size()) {
  const std::vector<Program::Step>& steps = program_.steps();
  std::vector<std::size_t> last_reader(steps.size(), steps.size());
  for (std::size_t i = 0; i < steps.size(); ++i) {
    for (std::size_t k = 0; k < steps[i].node->operands.size(); ++k)
      last_reader[steps[i].operands[k]] = i;
  }
  block_of_.assign(steps.size(), -1);
  std::vector<int> unused;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const Node& node = *steps[i].node;
    if (node.kind == Node::Kind::kVector) continue;
    if (unused.empty() || node.is_scalar()) unused.push_back(blocks_++);
    block_of_[i] = unused.back();
    unused.pop_back();
    for (std::size_t j = 0; j < i; ++j) {
      if (last_reader[j] == i && block_of_[j] >= 0 && !steps[j].node->is_scalar())
        unused.push_back(block_of_[j]);
    }
  }
}

void Pass::finish() const {
  for (std::size_t i = 0; i < has_warned_.size(); ++i) {
    const Op* op = program_.steps()[i].node->op;
    if (has_warned_[i]) pending_warnings().emplace(op->warning, op->name);
  }
  program_.mark_computed();
}

Interpreter::Interpreter(const Pass& pass)
    : pass_(pass),
      steps_(pass.program_.steps()),
      memory_(new double[pass.blocks_ * kBlock]),
      values_(steps_.size()) {
  const Size longest = std::min(kBlock, pass.program_.length());
  for (std::size_t i = 0; i < steps_.size(); ++i) {
    if (pass.block_of_[i] >= 0) values_[i] = block(i);
    if (steps_[i].node->is_scalar()) fill(*steps_[i].node, block(i), longest);
  }
}

void Interpreter::compute(std::size_t step, Size first, Size count) {
  const Node& node = *steps_[step].node;
  const void* operands[kMostOperands];
  for (int k = 0; k < kMostOperands; ++k) operands[k] = values_[steps_[step].operands[k]];
  switch (node.kind) {
    case Node::Kind::kVector:
      values_[step] = static_cast<const std::byte*>(data_of(node.source)) +
                      (node.source.first + first) * size_of(node.type);
      break;
    case Node::Kind::kCounter:
      count_from(node.counter, first, count, static_cast<Size*>(block(step)));
      break;
    case Node::Kind::kGather:
      gather_from(node, static_cast<const Size*>(operands[0]), count, block(step));
      break;
    case Node::Kind::kOperation:
      if (run_operation(*node.op, operands, block(step), count) &&
          node.open_warning() != Warning::kNone && node.op->check(operands, block(step), count)) {
        pass_.has_warned_[step] = true;
      }
      break;
    case Node::Kind::kScalar:
      break;
  }
}

const void* Interpreter::run(Size first, Size count) {
  for (std::size_t i = 0; i < steps_.size(); ++i) compute(i, first, count);
  first_ = first;
  end_ = first + count;
  return values_.back();
}

const void* Interpreter::run_ahead(Size first, Size count, Size end) {
  if (first < first_ || first + count > end_) run(first, std::min(kBlock, end - first));
  return static_cast<const std::byte*>(values_.back()) +
         (first - first_) * size_of(pass_.program_.type());
}

}  // namespace gpubase::cpu
