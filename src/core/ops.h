#pragma once

#include <string_view>

#include "core/types.h"

namespace gpubase {

constexpr int kMostOperands = 2;

using Loop = void (*)(const void* const* operands, void* result, Size count);

// One element-wise operation on one operand type.
struct Op {
  std::string_view name;
  int arity;
  DType operand;
  DType result;
  // An OpenCL C expression in the operands `a` and `b`.
  std::string_view kernel;
  Loop loop;
};

// Conversions are named after their result: "double", "float" and so on.
const Op& find_op(std::string_view name, DType operand);

// Copies `count` elements on the calling thread, converting them as R would.
void convert(void* to, DType to_type, const void* from, DType from_type, Size count);

}  // namespace gpubase
