#pragma once

#include <string_view>
#include <vector>

#include "runtime/types.h"
#include "runtime/warning.h"

namespace gpubase {

constexpr int kMostOperands = 4;

using Loop = void (*)(const void* const* operands, void* result, Size count);
using Check = bool (*)(const void* const* operands, const void* result, Size count);

// What a missing operand does.
enum class Missing : std::uint8_t {
  kInBody,      // whatever the body says
  kSpreads,     // it is the result, or NA is; the body never sees it
  kInHardware,  // the same, but only a GPU's floats need the test
};

// One element-wise operation on one operand type: a row of the tables in array/ops/.
struct Op {
  int id;
  std::string_view name;
  int arity;
  DType operand;
  DType result;
  // Whether the first operand is logical, whatever the others are.
  bool takes_condition;
  Missing missing;
  Warning warning;
  // The size of its machine code, in additions.
  int weight;
  // Whether the body calls inst/kernels/array/random.cl.
  bool is_random;
  // If it calls inst/kernels/array/distributions/, the multiply-adds that this may take.
  int library_work;
  // The body of a function of `a`, `b`, `c` and `d` in OpenCL C, where `real` is the operand type.
  std::string_view body;
  Loop loop;
  // Whether the warning is due.
  Check check;
};

// In the order of their ids.
const std::vector<Op>& all_ops();
// Null if there is none. Conversions are named after their result: "double", "float" and so on.
const Op* find_op(std::string_view name, DType operand);
// Throws if there is none.
const Op& require_op(std::string_view name, DType operand);

// As op.loop, with the CPU's vector maths. The result is not an operand. Defined in backend/cpu/.
void run_on_host(const Op& op, const void* const* operands, void* result, Size count);

// Copies `count` elements on the calling thread, converting them as R would.
void convert(void* to, DType to_type, const void* from, DType from_type, Size count);

}  // namespace gpubase
