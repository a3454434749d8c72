#include "linalg/conjugate.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "runtime/host.h"

namespace gpubase {
namespace {

// As isSymmetric(), mirrored elements may differ by this many roundings.
constexpr double kAsymmetry = 100;
// Steps between two looks at the residual. Those after the last one needed are wasted, so they
// grow with the steps so far.
constexpr Size kLeastBatch = 8;
constexpr Size kMostBatch = 128;
constexpr Size kWastedShare = 8;
// A run of fewer steps has seen too few directions to vouch for the matrix, so a probe takes these.
constexpr Size kProbeSteps = 24;

double epsilon_of(DType type) {
  return type == DType::kFloat ? std::numeric_limits<float>::epsilon()
                               : std::numeric_limits<double>::epsilon();
}

double element_of(const HostSparse& matrix, Size i, Size j) {
  const SparseIndex* end = matrix.indices + matrix.starts[i + 1];
  const SparseIndex* found = std::lower_bound(matrix.indices + matrix.starts[i], end, j);
  return found != end && *found == j ? matrix.values[found - matrix.indices] : 0;
}

std::optional<Flaw> search_for_flaw(const HostSparse& a, double epsilon) {
  std::vector<double> roots(a.rows);
  for (Size row = 0; row < a.rows; ++row) roots[row] = std::sqrt(std::abs(element_of(a, row, row)));
  for (Size row = 0; row < a.rows; ++row) {
    for (Size entry = a.starts[row]; entry < a.starts[row + 1]; ++entry) {
      const Size column = a.indices[entry];
      const double value = a.values[entry];
      const double mirrored = element_of(a, column, row);
      if (!std::isfinite(value)) return Flaw{Flaw::Kind::kNotFinite, row, column, value, mirrored};
      // In a positive definite matrix, no element exceeds its two diagonal ones' geometric mean.
      const double size = std::max(std::abs(value), roots[row] * roots[column]);
      if (std::isfinite(mirrored) && std::abs(value - mirrored) > kAsymmetry * epsilon * size) {
        return Flaw{Flaw::Kind::kNotSymmetric, row, column, value, mirrored};
      }
    }
  }
  for (Size row = 0; row < a.rows; ++row) {
    const double value = element_of(a, row, row);
    if (value <= 0) return Flaw{Flaw::Kind::kDiagonal, row, row, value, value};
  }
  return std::nullopt;
}

Expr diagonal_of(const Sparse& a) {
  const Expr entries = device_vector(a.diagonal_by_rows, DType::kInteger, a.rows());
  return gather(values_of(a.by_rows), cast(entries, DType::kIndex));
}

// Whether the device alone can tell that there is no flaw, which needs a symmetric pattern.
bool is_plainly_sound(const Sparse& a) {
  if (!a.diagonal_by_rows || a.by_rows.indices != a.by_columns.indices) return false;
  const Expr values = values_of(a.by_rows);
  const Expr slack =
      operation("abs", {values}) * scalar(kAsymmetry * epsilon_of(a.type()), a.type());
  // Any infinite or missing value makes this NaN.
  const Expr excess = a.shares_values()
                          ? values * scalar(0, a.type())
                          : operation("abs", {values - values_of(a.by_columns)}) - slack;
  const std::vector<Summary> ranges =
      a.device->arrays().reduce({{excess, Statistic::kRange}, {diagonal_of(a), Statistic::kRange}});
  return ranges[0].missing == 0 && ranges[0].greatest <= 0 && ranges[1].least > 0;
}

class Solver {
 public:
  Solver(const Sparse& a, Expr b)
      : device_(*a.device),
        a_(a.by_rows),
        b_(std::move(b)),
        solution_(copy(device_, scalar(0, a_.type, a_.rows))),
        residual_(copy(device_, b_)),
        direction_(allocate_array(device_, a_.type, a_.rows)),
        image_(allocate_array(device_, a_.type, a_.rows)),
        inverse_diagonal_(copy(device_, operation("/", {scalar(1, a_.type), diagonal_of(a)}))) {}

  // The steps carry a residual that drifts from the true one. So when they are done, they start
  // again from that, for as long as it still falls.
  ConjugateRun run(double tolerance, Size most_steps) {
    using Outcome = ConjugateRun::Outcome;
    measure();
    const double first = state_.squares;
    // The floor keeps the sums of squares from underflowing.
    const double aim = std::max(tolerance, epsilon_of(a_.type) / 16);
    state_.target = aim * aim * first;
    for (double before = first;; before = state_.squares) {
      iterate(most_steps);
      device_.linalg().multiply_sparse(a_, column(solution_), column(image_));
      device_.arrays().evaluate(b_ - image_.expression(), *residual_.buffer);
      measure();
      const double residual = std::sqrt(state_.squares / first);
      const auto ended = [&](Outcome how) { return ConjugateRun{how, state_.steps, residual}; };
      if (residual <= tolerance) return ended(Outcome::kConverged);
      if (state_.is_indefinite) return ended(Outcome::kIndefinite);
      if (state_.steps >= most_steps) return ended(Outcome::kOutOfSteps);
      if (!(state_.squares < before / 2)) return ended(Outcome::kStalled);
      state_.target = std::min(state_.target, state_.squares / 4);
    }
  }

  [[nodiscard]] Expr solution() const { return solution_.expression(); }

 private:
  [[nodiscard]] MatrixView column(const Array& vector) const {
    return MatrixView::dense(*vector.buffer, a_.rows, 1);
  }

  void measure() {
    const Expr r = residual_.expression();
    const std::vector<Summary> sums = device_.arrays().reduce(
        {{r * inverse_diagonal_.expression() * r, Statistic::kTotal}, {r * r, Statistic::kTotal}});
    const double unless_missing = sums[1].missing != 0 ? std::nan("") : 0;
    state_.weighted_squares = sums[0].total.value();
    state_.squares = sums[1].total.value() + unless_missing;
  }

  void iterate(Size most_steps) {
    device_.arrays().evaluate(residual_.expression() * inverse_diagonal_.expression(),
                              *direction_.buffer);
    const auto affordable = static_cast<Size>(device_.launch_work(a_.type) /
                                              (kWorkOfEntry * static_cast<double>(a_.entries)));
    while (state_.goes_on() && state_.steps < most_steps) {
      host().poll_interrupt();
      const Size batch = std::clamp(state_.steps / kWastedShare, kLeastBatch, kMostBatch);
      device_.linalg().conjugate_steps(a_,
                                       {*solution_.buffer, *residual_.buffer, *direction_.buffer,
                                        *image_.buffer, *inverse_diagonal_.buffer},
                                       std::min({batch, affordable + 1, most_steps - state_.steps}),
                                       state_);
    }
  }

  Device& device_;
  const Compressed& a_;
  Expr b_;
  Array solution_;
  Array residual_;
  Array direction_;
  Array image_;
  Array inverse_diagonal_;
  ConjugateState state_;
};

}  // namespace

std::optional<Flaw> find_flaw(const Sparse& a) {
  if (is_plainly_sound(a)) return std::nullopt;
  return search_for_flaw(download_sparse(*a.device, a.by_rows).view(), epsilon_of(a.type()));
}

ConjugateRun solve_conjugate(const Sparse& a, const Expr& b, double tolerance, Size most_steps,
                             Buffer& solution, Size offset) {
  Device& device = *a.device;
  const Summary range = device.arrays().reduce({{b, Statistic::kRange}}).front();
  const double largest = std::max(-range.least, range.greatest);
  if (largest == 0) {
    device.arrays().evaluate(b, solution, offset);
    return {};
  }
  // Sums of squares stay in range for a right-hand side near 1. A power of two scales without
  // rounding.
  const Expr unit = scalar(std::ldexp(1.0, std::ilogb(largest)), a.type());
  Solver solver(a, operation("/", {b, unit}));
  const ConjugateRun run = solver.run(tolerance, most_steps);
  device.arrays().evaluate(solver.solution() * unit, solution, offset);
  return run;
}

bool hides_indefiniteness(const Sparse& a, const ConjugateRun& run) {
  if (run.steps >= kProbeSteps || a.rows() == 0) return false;
  const Expr place = cast(counter(a.rows()), a.type()) + scalar(1, a.type());
  Solver solver(a, operation("sin", {place * place}));
  return solver.run(std::sqrt(epsilon_of(a.type())), kProbeSteps).outcome ==
         ConjugateRun::Outcome::kIndefinite;
}

}  // namespace gpubase
