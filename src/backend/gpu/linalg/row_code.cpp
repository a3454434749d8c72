#include "backend/gpu/linalg/row_code.h"

#include <algorithm>
#include <sstream>

#include "backend/gpu/array/code_generation.h"
#include "backend/gpu/array/parameters.h"
#include "backend/gpu/kernel_cache.h"
#include "backend/gpu/kernel_types.h"

namespace gpubase::gpu {
namespace {

std::string element_of(int source, Size column = 0) {
  return numbered("in", source) + numbered("[row + rows * ", column) + ']';
}

// A product adds in the order of multiply_vector.cl.
std::string value_of(const RowStep& step) {
  std::ostringstream text;
  switch (step.kind) {
    case RowStep::Kind::kVector:
      return element_of(step.source);
    case RowStep::Kind::kNumber:
      return numbered("numbers[", step.first) + ']';
    case RowStep::Kind::kLookup:
      return numbered("numbers[", step.first) + " + " + element_of(step.source) + ']';
    case RowStep::Kind::kProduct:
      return "0";
    case RowStep::Kind::kOperation:
      text << "op" << step.op->id << '(';
      for (int k = 0; k < step.op->arity; ++k) text << (k > 0 ? ", v" : "v") << step.operands[k];
      text << ')';
  }
  return text.str();
}

DType type_of(const RowFormula& formula, const RowStep& step) {
  if (step.op != nullptr) return step.op->result;
  return step.kind == RowStep::Kind::kVector ? formula.source_types[step.source] : DType::kDouble;
}

std::string addition_of(const RowSum& sum, Size k, const std::string& total) {
  const std::string value = numbered("v", sum.step);
  switch (sum.kind) {
    case RowSum::Kind::kByColumn:
      return "MAD(" + element_of(sum.source, k) + ", " + value + ", " + total + ')';
    case RowSum::Kind::kByGroup:
      return total + " + (" + element_of(sum.source) + numbered(" == ", k) + " ? " + value +
             " : 0)";
    case RowSum::Kind::kTotal:
      break;
  }
  return total + " + " + value;
}

}  // namespace

std::string generate_row_code(const RowFormula& formula) {
  std::ostringstream sources;
  for (std::size_t k = 0; k < formula.source_types.size(); ++k)
    sources << ", __global const " << kernel_type(formula.source_types[k]) << "* restrict in" << k;

  std::vector<const Op*> ops;
  std::ostringstream row;
  for (std::size_t i = 0; i < formula.steps.size(); ++i) {
    const RowStep& step = formula.steps[i];
    if (step.op != nullptr && std::count(ops.begin(), ops.end(), step.op) == 0)
      ops.push_back(step.op);
    row << ' ' << kernel_type(type_of(formula, step)) << " v" << i << " = " << value_of(step)
        << ';';
    for (Size k = 0; step.kind == RowStep::Kind::kProduct && k < step.count; ++k) {
      row << " v" << i << " = MAD(" << element_of(step.source, k) << ", numbers[" << step.first + k
          << "], v" << i << ");";
    }
  }
  Size next = 0;
  for (const RowSum& sum : formula.sums) {
    for (Size k = 0; k < sum.count; ++k) {
      const std::string total = numbered("sums[", next++) + ']';
      row << ' ' << total << " = " << addition_of(sum, k, total) << ';';
    }
  }
  return generate_functions(ops) + define("SOURCES", sources.str()) + define("ADD_ROW", row.str()) +
         define({{"NUMBERS", formula.numbers}, {"SUMS", next}});
}

}  // namespace gpubase::gpu
