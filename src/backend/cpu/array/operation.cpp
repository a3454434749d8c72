#include "backend/cpu/array/operation.h"

#include <cmath>
#include <vector>

#include "backend/cpu/simd/simd.h"

namespace gpubase::cpu {
namespace {

// Null if there is none.
const ElementFunction* vector_form(const Op& op) {
  static const std::vector<const ElementFunction*> by_id = [] {
    std::vector<const ElementFunction*> forms(all_ops().size());
    for (Size i = 0; i < simd().function_count; ++i) {
      const ElementFunction& function = simd().functions[i];
      forms[require_op(function.name, DType::kDouble).id] = &function;
      if (function.serves_floats) forms[require_op(function.name, DType::kFloat).id] = &function;
    }
    return forms;
  }();
  return by_id[op.id];
}

// The row has the last word on each NaN, so it alone knows of NA and of R's rarer cases.
template <class Real>
void redo_nans(const Op& op, const void* const* operands, Real* result, Size count) {
  for (Size first = 0; first < count; ++first) {
    if (!std::isnan(result[first])) continue;
    Size end = first + 1;
    while (end < count && std::isnan(result[end])) ++end;
    const void* own[kMostOperands];
    for (int k = 0; k < op.arity; ++k) own[k] = static_cast<const Real*>(operands[k]) + first;
    op.loop(own, result + first, end - first);
    first = end;
  }
}

}  // namespace

bool run_operation(const Op& op, const void* const* operands, void* result, Size count) {
  const ElementFunction* function = vector_form(op);
  if (function == nullptr) {
    op.loop(operands, result, count);
  } else if (op.operand == DType::kDouble) {
    if (!simd().apply_to_doubles(*function, operands, result, count)) return false;
    redo_nans(op, operands, static_cast<double*>(result), count);
  } else {
    if (!simd().apply_to_floats(*function, operands, result, count)) return false;
    redo_nans(op, operands, static_cast<float*>(result), count);
  }
  return true;
}

}  // namespace gpubase::cpu

void gpubase::run_on_host(const Op& op, const void* const* operands, void* result, Size count) {
  cpu::run_operation(op, operands, result, count);
}
