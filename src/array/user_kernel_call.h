#pragma once

#include <array>
#include <string>

#include "array/array.h"

// Fits values to the parameters of a user's kernel, and brings its outputs back.
namespace gpubase {

struct KernelType {
  const char* name;
  // Ours of the same size.
  DType stored;
  // For whole numbers: the least, and one beyond the greatest.
  double least;
  double end;
  // The rows of array/ops/kernel_types.cpp, if R has no such type.
  const char* encode;
  const char* decode;

  [[nodiscard]] bool holds_na() const { return stored == DType::kInteger && encode == nullptr; }
};

const KernelType& kernel_type_named(const std::string& name);

struct Parameter {
  enum class Role : std::uint8_t { kValue, kInput, kOutput, kLocal };

  std::string name;
  Role role;
  const KernelType* type;
  // 2 for int2. A vector of 3 takes the room of 4.
  Size width;

  [[nodiscard]] Size room() const { return width == 3 ? 4 : width; }
  [[nodiscard]] Size bytes() const { return room() * size_of(type->stored); }
  [[noreturn]] void refuse(const std::string& wanted) const;
};

// Room for four of any type.
using EncodedValue = std::array<Size, 4>;

// These three throw an input error if the values do not fit.
EncodedValue encode_value(const Parameter& parameter, const Node& values);
Size local_bytes(const Parameter& parameter, const Node& count);
void check_pointer(Device& device, const Parameter& parameter, const Expr& values);

// An output gets memory of its own.
Array bind_pointer(Device& device, const Parameter& parameter, const Expr& values);

// An output of a type that R lacks, as doubles on `to`.
Array decode_output(const Parameter& parameter, const Array& output, Device& to);

}  // namespace gpubase
