#include "backend/gpu/array/parameters.h"

#include "backend/gpu/kernel_cache.h"
#include "backend/gpu/kernel_types.h"

namespace gpubase::gpu {

std::string declare_parameters(const Program& program) {
  std::string parameters;
  std::string arguments;
  const auto declare = [&](const std::string& type, const std::string& name) {
    parameters += ", " + type + ' ' + name;
    arguments += ", " + name;
  };
  for (std::size_t i = 0; i < program.steps().size(); ++i) {
    const Node& node = *program.steps()[i].node;
    const std::string type = kernel_type(node.type);
    if (node.is_scalar()) declare(type, numbered("v", i));
    if (node.can_warn()) declare("int", numbered("warning", i));
    if (node.reads_memory()) {
      declare("__global const " + type + '*', numbered("in", i));
      declare("i64", numbered(node.kind == Node::Kind::kVector ? "first" : "end", i));
    }
    if (node.kind == Node::Kind::kCounter) {
      declare("i64", numbered("each", i));
      declare("i64", numbered("cycle", i));
    }
  }
  if (program.can_warn()) declare("__global int*", "raised");
  return define("PARAMETERS", parameters) + define("ARGUMENTS", arguments);
}

void add_arguments(Arguments& arguments, const Node& node) {
  switch (node.kind) {
    case Node::Kind::kVector:
      break;
    case Node::Kind::kGather:
      arguments.add(*node.source.buffer, node.source.length);
      break;
    case Node::Kind::kCounter:
      arguments.add(node.counter.each, node.counter.cycle);
      break;
    case Node::Kind::kScalar: {
      double converted = 0;
      convert(&converted, node.type, &node.scalar, DType::kDouble, 1);
      arguments.add_bytes(&converted, size_of(node.type));
      break;
    }
    case Node::Kind::kOperation:
      if (node.can_warn())
        arguments.add(node.open_warning() != Warning::kNone ? node.op->id + 1 : 0);
      break;
  }
}

}  // namespace gpubase::gpu
