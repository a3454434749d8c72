#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <vector>

#include "array/program.h"

namespace gpubase::cpu {

// The intermediate values of a block stay in the first-level cache.
constexpr Size kBlock = 1024;
// One task and one partial result. It is fixed, so the number of threads changes no bit.
constexpr Size kTile = 32 * kBlock;

// One time through all the elements of an expression, which threads share.
class Pass {
 public:
  explicit Pass(Expr expression);

  [[nodiscard]] const Program& program() const { return program_; }
  // Hands over the warnings.
  void finish() const;

 private:
  friend class Interpreter;

  Expr expression_;
  Program program_;
  // Where each step writes. A block is used again once its last reader is done.
  std::vector<int> block_of_;
  int blocks_ = 0;
  // For each step.
  mutable std::vector<std::atomic<bool>> has_warned_;
};

// Runs a pass on one thread, a block at a time.
class Interpreter {
 public:
  explicit Interpreter(const Pass& pass);

  // At most kBlock values, which last until the next call.
  const void* run(Size first, Size count);

  // The same for short runs that follow each other up to `end`, computed a whole block at a time.
  const void* run_ahead(Size first, Size count, Size end);

  // Calls consume(values, first, count) on each block of a longer run.
  template <class Consume>
  void for_each_block(Size first, Size count, const Consume& consume) {
    for (Size at = first; at < first + count; at += kBlock) {
      const Size size = std::min(kBlock, first + count - at);
      consume(run(at, size), at, size);
    }
  }

 private:
  void* block(std::size_t step) { return memory_.get() + pass_.block_of_[step] * kBlock; }
  void compute(std::size_t step, Size first, Size count);

  const Pass& pass_;
  const std::vector<Program::Step>& steps_;
  std::unique_ptr<double[]> memory_;
  std::vector<const void*> values_;
  Size first_ = 0;
  Size end_ = 0;
};

}  // namespace gpubase::cpu
