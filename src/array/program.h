#pragma once

#include <array>
#include <string>
#include <vector>

#include "array/expression.h"

namespace gpubase {

// An expression as a straight line of steps, each after its operands; the last is the result.
// It points into the expression, which must outlive it.
class Program {
 public:
  struct Step {
    const Node* node;
    std::array<int, kMostOperands> operands;
  };

  explicit Program(const Expr& root);

  [[nodiscard]] const std::vector<Step>& steps() const { return steps_; }
  [[nodiscard]] DType type() const { return steps_.back().node->type; }
  [[nodiscard]] Size length() const { return steps_.back().node->length; }
  [[nodiscard]] bool uses_doubles() const;
  [[nodiscard]] bool is_random() const;
  // The sum of its steps' Op::library_work.
  [[nodiscard]] Size library_work() const;
  [[nodiscard]] bool reads_host() const;
  [[nodiscard]] Cost cost() const;
  // For `count` of its elements. A gather reads its source at most once.
  [[nodiscard]] Size bytes_read(Size count) const;
  [[nodiscard]] Size bytes_read() const { return bytes_read(length()); }
  [[nodiscard]] Size result_bytes() const { return length() * size_of(type()); }
  [[nodiscard]] bool can_warn() const;
  // Whether it has a step that can warn and that no kernel has computed before.
  [[nodiscard]] bool may_warn() const;
  // To be called when a kernel has been through all its elements.
  void mark_computed() const;
  // Names the structure and types but no values, so that a loop compiles its kernel once.
  [[nodiscard]] std::string key() const;

 private:
  int add(const Node& node);

  std::vector<Step> steps_;
};

}  // namespace gpubase
