#include "backend/gpu/array/code_generation.h"

#include <algorithm>
#include <sstream>

#include "backend/gpu/array/parameters.h"
#include "backend/gpu/kernel_cache.h"
#include "backend/gpu/kernel_types.h"

namespace gpubase::gpu {
namespace {

using Step = Program::Step;

std::string function_of(const Op& op) {
  const bool is_guarded = op.missing == Missing::kSpreads ||
                          (op.missing == Missing::kInHardware && op.operand == DType::kFloat);
  std::ostringstream text;
  std::ostringstream guards;
  text << "HELPER " << kernel_type(op.result) << " op" << op.id << '(';
  for (int k = 0; k < op.arity; ++k) {
    const std::string name(1, static_cast<char>('a' + k));
    const DType type = operand_type(op, k);
    text << (k > 0 ? ", " : "") << kernel_type(type) << ' ' << name;
    if (!is_guarded || !has_na(type)) continue;
    guards << "  if " << missing_test(type, name) << " return "
           << (type == op.result ? name : na_text(op.result)) << ";\n";
  }
  text << ") {\n";
  if (op.body.find("real") != std::string_view::npos) {
    text << "  typedef " << kernel_type(op.operand) << " real;\n";
  }
  text << guards.str() << "  " << op.body << "\n}\n";
  return text.str();
}

// Loads, and all that their addresses depend on.
std::vector<bool> steps_to_fetch(const std::vector<Step>& steps) {
  std::vector<bool> fetched(steps.size());
  for (std::size_t i = steps.size(); i-- > 0;) {
    const Node& node = *steps[i].node;
    fetched[i] = fetched[i] || node.reads_memory();
    for (std::size_t k = 0; fetched[i] && k < node.operands.size(); ++k) {
      fetched[steps[i].operands[k]] = true;
    }
  }
  return fetched;
}

std::string value_of(const Step& step, std::size_t i) {
  const Node& node = *step.node;
  std::ostringstream text;
  if (node.kind == Node::Kind::kVector) {
    text << "in" << i << "[index - first" << i << ']';
  } else if (node.kind == Node::Kind::kCounter) {
    text << "index";
    if (node.counter.each > 1) text << " / each" << i;
    if (node.counter.cycle > 0) text << " % cycle" << i;
  } else {
    const std::string at = numbered("v", step.operands[0]);
    text << at << " >= 0 && " << at << " < end" << i << " ? in" << i << '[' << at
         << "] : " << na_text(node.type);
  }
  return text.str();
}

std::string statement_of(const Step& step, std::size_t i) {
  const Node& node = *step.node;
  if (node.op == nullptr) {
    return std::string("  const ") + kernel_type(node.type) + numbered(" v", i) + " = " +
           value_of(step, i) + ";\n";
  }
  std::vector<std::string> operands(node.op->arity);
  for (int k = 0; k < node.op->arity; ++k) operands[k] = numbered("v", step.operands[k]);
  return ' ' + generate_call(*node.op, numbered("v", i), operands, numbered("warning", i)) + '\n';
}

}  // namespace

DType operand_type(const Op& op, int k) {
  return k == 0 && op.takes_condition ? DType::kLogical : op.operand;
}

std::string generate_functions(const std::vector<const Op*>& ops) {
  std::string text;
  if (std::any_of(ops.begin(), ops.end(), [](const Op* op) { return op->is_random; }))
    text += read_kernel_file("array/random.cl");
  if (std::any_of(ops.begin(), ops.end(), [](const Op* op) { return op->library_work > 0; })) {
    for (const char* part : {"logarithms", "tails", "inverses", "continuous", "discrete"})
      text += read_kernel_file(std::string("array/distributions/") + part + ".cl");
  }
  for (const Op* op : ops) text += function_of(*op);
  return text;
}

std::string generate_call(const Op& op, const std::string& name,
                          const std::vector<std::string>& operands, const std::string& flag) {
  std::ostringstream text;
  text << " const " << kernel_type(op.result) << ' ' << name << " = op" << op.id << '(';
  for (int k = 0; k < op.arity; ++k) text << (k > 0 ? ", " : "") << operands[k];
  text << ");";
  if (op.warning != Warning::kNone) {
    text << " if (" << missing_test(op.result, name);
    for (const std::string& operand : operands)
      text << " && !" << missing_test(op.operand, operand);
    text << ") raised[" << flag << "] = 1;";
  }
  return text.str();
}

std::string generate_element(const Program& program) {
  const std::vector<Step>& steps = program.steps();
  const std::vector<bool> fetched = steps_to_fetch(steps);
  std::vector<const Op*> ops;
  std::ostringstream members;
  std::ostringstream fetch;
  std::ostringstream compute;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const Node& node = *steps[i].node;
    if (node.op != nullptr && std::count(ops.begin(), ops.end(), node.op) == 0)
      ops.push_back(node.op);
    if (node.is_scalar()) continue;
    if (fetched[i]) {
      const char* type = kernel_type(node.type);
      members << ' ' << type << " v" << i << ';';
      fetch << statement_of(steps[i], i) << "  inputs->v" << i << " = v" << i << ";\n";
      compute << "  const " << type << " v" << i << " = inputs->v" << i << ";\n";
    } else {
      compute << statement_of(steps[i], i);
    }
  }

  std::ostringstream text;
  text << generate_functions(ops) << generate_value_type(program.type())
       << declare_parameters(program) << "typedef struct { i64 index;" << members.str()
       << " } Inputs;\n"
       << "HELPER void fetch(Inputs* inputs, i64 index PARAMETERS) {\n  inputs->index = index;\n"
       << fetch.str() << "}\n"
       << "HELPER value_t compute(const Inputs* inputs PARAMETERS) {\n"
       << "  const i64 index = inputs->index;\n"
       << compute.str() << "  return v" << steps.size() - 1 << ";\n}\n"
       << "HELPER value_t element(i64 index PARAMETERS) {\n  Inputs inputs;\n"
       << "  fetch(&inputs, index ARGUMENTS);\n  return compute(&inputs ARGUMENTS);\n}\n";
  return text.str();
}

}  // namespace gpubase::gpu
