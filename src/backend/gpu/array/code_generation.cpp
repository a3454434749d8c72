#include "backend/gpu/array/code_generation.h"

#include <set>
#include <sstream>

#include "backend/gpu/kernel_cache.h"

namespace gpubase::gpu {
namespace {

using Step = Program::Step;

struct TypeText {
  const char* name;
  const char* na;
  const char* highest;
};

const TypeText& text_of(DType type) {
  static constexpr TypeText kTexts[kTypeCount] = {{"double", "NA_DOUBLE", "FLOAT_INFINITY"},
                                                  {"float", "NA_FLOAT", "FLOAT_INFINITY"},
                                                  {"int", "NA_INTEGER", "LARGEST_INTEGER"},
                                                  {"int", "NA_INTEGER", "LARGEST_INTEGER"},
                                                  {"uchar", "0", "255"},
                                                  {"i64", "-1", "0x7FFFFFFFFFFFFFFF"}};
  return kTexts[static_cast<int>(type)];
}

bool has_na(DType type) { return type != DType::kRaw && type != DType::kIndex; }

std::string missing_test(DType type, const std::string& value) {
  if (!has_na(type)) return "false";
  return '(' + value + (is_real(type) ? " != " + value : " == NA_INTEGER") + ')';
}

std::string numbered(const char* prefix, std::size_t number) {
  return prefix + std::to_string(number);
}

std::string function_of(const Op& op) {
  const bool is_guarded = op.missing == Missing::kSpreads ||
                          (op.missing == Missing::kInHardware && op.operand == DType::kFloat);
  std::ostringstream text;
  std::ostringstream guards;
  text << "HELPER " << kernel_type(op.result) << " op" << op.id << '(';
  for (int k = 0; k < op.arity; ++k) {
    const std::string name(1, static_cast<char>('a' + k));
    const DType type = k == 0 && op.takes_condition ? DType::kLogical : op.operand;
    text << (k > 0 ? ", " : "") << kernel_type(type) << ' ' << name;
    if (!is_guarded || !has_na(type)) continue;
    guards << "  if " << missing_test(type, name) << " return "
           << (type == op.result ? name : text_of(op.result).na) << ";\n";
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

class Signature {
 public:
  void add(const std::string& type, const std::string& name) {
    parameters_ += ", " + type + ' ' + name;
    arguments_ += ", " + name;
  }

  void add_step(const Node& node, std::size_t i) {
    const std::string type = kernel_type(node.type);
    if (node.is_scalar()) add(type, numbered("v", i));
    if (node.can_warn()) add("int", numbered("warning", i));
    if (node.reads_memory()) {
      add("__global const " + type + '*', numbered("in", i));
      add("i64", numbered(node.kind == Node::Kind::kVector ? "first" : "end", i));
    }
    if (node.kind == Node::Kind::kCounter) {
      add("i64", numbered("each", i));
      add("i64", numbered("cycle", i));
    }
  }

  [[nodiscard]] std::string macros() const {
    return define("PARAMETERS", parameters_) + define("ARGUMENTS", arguments_);
  }

 private:
  std::string parameters_;
  std::string arguments_;
};

std::string value_of(const Step& step, std::size_t i) {
  const Node& node = *step.node;
  std::ostringstream text;
  if (node.kind == Node::Kind::kVector) {
    text << "in" << i << "[index - first" << i << ']';
  } else if (node.kind == Node::Kind::kCounter) {
    text << "index";
    if (node.counter.each > 1) text << " / each" << i;
    if (node.counter.cycle > 0) text << " % cycle" << i;
  } else if (node.kind == Node::Kind::kGather) {
    const std::string at = numbered("v", step.operands[0]);
    text << at << " >= 0 && " << at << " < end" << i << " ? in" << i << '[' << at
         << "] : " << text_of(node.type).na;
  } else {
    text << "op" << node.op->id << '(';
    for (int k = 0; k < node.op->arity; ++k) text << (k > 0 ? ", v" : "v") << step.operands[k];
    text << ')';
  }
  return text.str();
}

std::string statement_of(const Step& step, std::size_t i) {
  const Node& node = *step.node;
  std::ostringstream text;
  text << "  const " << kernel_type(node.type) << " v" << i << " = " << value_of(step, i) << ";\n";
  if (node.can_warn()) {
    text << "  if (" << missing_test(node.type, numbered("v", i));
    for (int k = 0; k < node.op->arity; ++k) {
      text << " && !" << missing_test(node.op->operand, numbered("v", step.operands[k]));
    }
    text << ") raised[warning" << i << "] = 1;\n";
  }
  return text.str();
}

}  // namespace

const char* kernel_type(DType type) { return text_of(type).name; }

std::string generate_value_type(DType type) {
  const TypeText& text = text_of(type);
  const std::string name = text.name;
  return "typedef " + name + " value_t;\n" + define({{"IS_REAL", is_real(type) ? 1 : 0}}) +
         define("NA_VALUE", text.na) + define("HIGHEST_VALUE", text.highest) +
         define("is_missing(x)", missing_test(type, "(x)")) +
         define("is_na(x)", has_na(type) ? "is_na_" + name + "(x)" : "false");
}

std::string generate_element(const Program& program) {
  const std::vector<Step>& steps = program.steps();
  const std::vector<bool> fetched = steps_to_fetch(steps);
  Signature signature;
  std::set<const Op*> defined;
  std::ostringstream functions;
  std::ostringstream members;
  std::ostringstream fetch;
  std::ostringstream compute;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const Node& node = *steps[i].node;
    signature.add_step(node, i);
    if (node.op != nullptr && defined.insert(node.op).second) functions << function_of(*node.op);
    if (node.is_scalar()) continue;
    if (fetched[i]) {
      const char* type = kernel_type(node.type);
      members << ' ' << type << " v" << i << ';';
      fetch << statement_of(steps[i], i) << "  inputs.v" << i << " = v" << i << ";\n";
      compute << "  const " << type << " v" << i << " = inputs.v" << i << ";\n";
    } else {
      compute << statement_of(steps[i], i);
    }
  }
  if (program.can_warn()) signature.add("__global int*", "raised");

  std::ostringstream text;
  if (program.is_random()) text << read_kernel_file("array/random.cl");
  text << generate_value_type(program.type()) << functions.str() << signature.macros()
       << "typedef struct { i64 index;" << members.str() << " } Inputs;\n"
       << "HELPER Inputs fetch(i64 index PARAMETERS) {\n  Inputs inputs;\n  inputs.index = index;\n"
       << fetch.str() << "  return inputs;\n}\n"
       << "HELPER value_t compute(Inputs inputs PARAMETERS) {\n  const i64 index = inputs.index;\n"
       << compute.str() << "  return v" << steps.size() - 1 << ";\n}\n";
  return text.str();
}

}  // namespace gpubase::gpu
