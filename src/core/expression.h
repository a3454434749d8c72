#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "core/memory_pool.h"
#include "core/ops.h"

namespace gpubase {

// Elements on a device or in the host's memory. Host memory is only borrowed for one call.
struct Source {
  SharedBuffer buffer;
  const void* host = nullptr;

  [[nodiscard]] bool on_host() const { return buffer == nullptr; }
};

struct Node;
// An immutable element-wise expression. Its vectors all have one length.
using Expr = std::shared_ptr<const Node>;

struct Node {
  enum class Kind : std::uint8_t { kVector, kScalar, kOperation };

  Kind kind = Kind::kVector;
  DType type = DType::kDouble;
  Size length = 1;
  Source source;
  double scalar = 0;
  const Op* op = nullptr;
  std::vector<Expr> operands;

  [[nodiscard]] bool is_host_vector() const { return kind == Kind::kVector && source.on_host(); }
};

Expr device_vector(SharedBuffer buffer, DType type, Size length);
Expr host_vector(const void* data, DType type, Size length);
// `type` is double or float.
Expr scalar(double value, DType type = DType::kDouble);
// The operands have one type.
Expr operation(std::string_view name, std::vector<Expr> operands);
Expr cast(const Expr& x, DType type);

inline Expr operator+(const Expr& a, const Expr& b) { return operation("+", {a, b}); }
inline Expr operator-(const Expr& a, const Expr& b) { return operation("-", {a, b}); }
inline Expr operator*(const Expr& a, const Expr& b) { return operation("*", {a, b}); }

}  // namespace gpubase
