#include "backend/gpu/code_generation.h"

#include <sstream>

namespace gpubase::gpu {

const char* kernel_type(DType type) {
  constexpr const char* kNames[kTypeCount] = {"double", "float", "int", "int", "uchar"};
  return kNames[static_cast<int>(type)];
}

std::string generate_element(const Program& program) {
  std::ostringstream parameters;
  std::ostringstream arguments;
  std::ostringstream body;
  const std::vector<Program::Step>& steps = program.steps();
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const Node& node = *steps[i].node;
    const char* type = kernel_type(node.type);
    switch (node.kind) {
      case Node::Kind::kVector:
        parameters << ", __global const " << type << "* in" << i << ", i64 first" << i;
        arguments << ", in" << i << ", first" << i;
        body << "  const " << type << " v" << i << " = in" << i << "[index - first" << i << "];\n";
        break;
      case Node::Kind::kScalar:
        parameters << ", " << type << " v" << i;
        arguments << ", v" << i;
        break;
      case Node::Kind::kOperation:
        body << "  " << type << " v" << i << ";\n  {";
        for (int k = 0; k < node.op->arity; ++k) {
          body << " const " << kernel_type(node.operands[k]->type) << ' '
               << static_cast<char>('a' + k) << " = v" << steps[i].operands[k] << ';';
        }
        body << " v" << i << " = " << node.op->kernel << "; }\n";
        break;
    }
  }
  std::ostringstream text;
  text << "typedef " << kernel_type(program.type()) << " value_t;\n"
       << "#define PARAMETERS " << parameters.str() << '\n'
       << "#define ARGUMENTS " << arguments.str() << '\n'
       << "HELPER value_t element(i64 index PARAMETERS) {\n"
       << body.str() << "  return v" << steps.size() - 1 << ";\n}\n";
  return text.str();
}

}  // namespace gpubase::gpu
