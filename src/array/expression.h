#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "array/ops.h"
#include "runtime/memory_pool.h"

namespace gpubase {

// Elements on a device or in the host's memory. Host memory is only borrowed for one call.
struct Source {
  SharedBuffer buffer;
  const void* host = nullptr;
  Size length = 0;
  // Where a slice starts in the buffer.
  Size first = 0;

  [[nodiscard]] bool on_host() const { return buffer == nullptr; }
};

// Element i is i / each % cycle. A cycle of 0 never ends.
struct Counter {
  Size each = 1;
  Size cycle = 0;
};

// What an expression asks of one kernel.
struct Cost {
  Size weight = 0;
  Size argument_bytes = 0;
  Size held_bytes = 0;

  Cost& operator+=(const Cost& other) {
    weight += other.weight;
    argument_bytes += other.argument_bytes;
    held_bytes += other.held_bytes;
    return *this;
  }
};

struct Node;
// An element-wise expression, whose values never change. Its operands have its length, but for
// scalars.
using Expr = std::shared_ptr<const Node>;

struct Node {
  // A gather reads its source at the positions in its one operand.
  enum class Kind : std::uint8_t { kVector, kScalar, kCounter, kGather, kOperation };

  Kind kind = Kind::kVector;
  DType type = DType::kDouble;
  Size length = 1;
  Source source;
  double scalar = 0;
  Counter counter;
  const Op* op = nullptr;
  std::vector<Expr> operands;
  // At least the cost of the whole expression: a shared operand may count twice.
  mutable Cost bound;
  // Whether some kernel has been through all its elements, and so has given its warning.
  mutable bool was_computed = false;

  [[nodiscard]] bool is_host_vector() const { return kind == Kind::kVector && source.on_host(); }
  [[nodiscard]] bool is_stored() const { return kind == Kind::kVector && !source.on_host(); }
  [[nodiscard]] bool is_scalar() const { return kind == Kind::kScalar; }
  [[nodiscard]] bool reads_memory() const { return kind == Kind::kVector || kind == Kind::kGather; }
  // The warning that computing it can still give.
  [[nodiscard]] Warning open_warning() const {
    return op != nullptr && !was_computed ? op->warning : Warning::kNone;
  }
  [[nodiscard]] bool can_warn() const { return op != nullptr && op->warning != Warning::kNone; }
  // Without the operands'.
  [[nodiscard]] Cost own_cost() const;
};

Expr device_vector(SharedBuffer buffer, DType type, Size length);
Expr host_vector(const void* data, DType type, Size length);
// Part of a vector on a device, only to be evaluated at once: store() would take it for the whole.
Expr slice(const Expr& vector, Size first, Size count);
// `length` copies of `value`, converted as R would.
Expr scalar(double value, DType type = DType::kDouble, Size length = 1);
inline Expr index_scalar(Size value) { return scalar(static_cast<double>(value), DType::kIndex); }
Expr counter(Size length, Counter counter = {});
// `vector` is on a device. A position outside it gives NA.
Expr gather(const Expr& vector, Expr positions);
// A vector on a device, again and again.
Expr recycled(const Expr& vector, Size length);
// The last operand's type chooses the row of the table.
Expr operation(std::string_view name, std::vector<Expr> operands);
Expr operation(const Op& op, std::vector<Expr> operands);
Expr cast(const Expr& x, DType type);

// Makes the expression a vector of its own values, for all that share it.
void settle(const Expr& expression, SharedBuffer values);

inline Expr operator+(const Expr& a, const Expr& b) { return operation("+", {a, b}); }
inline Expr operator-(const Expr& a, const Expr& b) { return operation("-", {a, b}); }
inline Expr operator*(const Expr& a, const Expr& b) { return operation("*", {a, b}); }
inline Expr operator*(double a, const Expr& b) { return scalar(a) * b; }
inline Expr operator/(const Expr& a, double b) { return operation("/", {a, scalar(b)}); }

}  // namespace gpubase
