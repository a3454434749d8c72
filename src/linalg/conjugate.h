#pragma once

#include <optional>

#include "linalg/sparse.h"

namespace gpubase {

// An element that keeps a square matrix from being symmetric and positive definite.
struct Flaw {
  enum class Kind : std::uint8_t { kNotFinite, kNotSymmetric, kDiagonal };
  Kind kind;
  Size row;
  Size column;
  double value;
  double mirrored;
};

std::optional<Flaw> find_flaw(const Sparse& a);

struct ConjugateRun {
  enum class Outcome : std::uint8_t { kConverged, kIndefinite, kOutOfSteps, kStalled };
  Outcome outcome = Outcome::kConverged;
  Size steps = 0;
  // The length of b - a x over that of b, computed afresh from the solution.
  double residual = 0;
};

// Solves a x = b into `solution` from element `offset` on. `a` has no flaw and `b` is finite.
ConjugateRun solve_conjugate(const Sparse& a, const Expr& b, double tolerance, Size most_steps,
                             Buffer& solution, Size offset);

// A short run may have had a right-hand side that misses the bad directions. This tries an
// irregular one.
bool hides_indefiniteness(const Sparse& a, const ConjugateRun& run);

}  // namespace gpubase
