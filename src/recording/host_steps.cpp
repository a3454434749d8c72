#include "recording/host_steps.h"

#include <algorithm>
#include <cmath>

#include "array/summary.h"
#include "linalg/host_dense.h"
#include "recording/formulas.h"

namespace gpubase::recording {
namespace {

Matrix matrix_at(const double* values, Size rows, Size columns) {
  return Eigen::Map<const Matrix>(values, rows, columns);
}

void spread(const Axis& axis, const double* from, double* to) {
  for (Size block = 0; block < axis.outer; ++block, from += axis.inner) {
    if (axis.inner == 1) {
      to = std::fill_n(to, axis.length, *from);
    } else {
      for (Size turn = 0; turn < axis.length; ++turn) to = std::copy_n(from, axis.inner, to);
    }
  }
}

// Eigen adds in vector lanes, and the blocks keep the rounding from growing with the length.
double sum_of(const double* values, Size count) {
  constexpr Size kBlock = 64;
  KahanSum total;
  for (Size first = 0; first < count; first += kBlock)
    total.add(Eigen::Map<const Vector>(values + first, std::min(kBlock, count - first)).sum());
  return total.value();
}

template <class Combine>
void fold_with(const Axis& axis, const double* from, double* to, const Combine& combine) {
  for (Size block = 0; block < axis.outer; ++block, to += axis.inner) {
    std::copy_n(from, axis.inner, to);
    from += axis.inner;
    for (Size turn = 1; turn < axis.length; ++turn, from += axis.inner)
      std::transform(to, to + axis.inner, from, to, combine);
  }
}

void fold(Fold how, const Axis& axis, const double* from, double* to) {
  if (how == Fold::kLeast) {
    fold_with(axis, from, to, [](double a, double b) { return b < a || std::isnan(b) ? b : a; });
  } else if (how == Fold::kGreatest) {
    fold_with(axis, from, to, [](double a, double b) { return b > a || std::isnan(b) ? b : a; });
  } else if (axis.inner > 1) {
    fold_with(axis, from, to, std::plus<>());
  } else {
    for (Size block = 0; block < axis.outer; ++block)
      to[block] = sum_of(from + block * axis.length, axis.length);
  }
}

void scan(const Axis& axis, const double* from, double* to) {
  for (Size run = 0; run < axis.outer; ++run) {
    KahanSum total;
    for (Size i = 0; i < axis.length; ++i) {
      total.add(*from++);
      *to++ = total.value();
    }
  }
}

// These matrices are small, so packing them for a blocked product would cost more than it saves.
void multiply(const Step& step, const double* a, const double* b, double* c) {
  const auto [m, depth, n] = step.axis;
  for (Size column = 0; column < n; ++column) {
    Eigen::Map<Vector> result(c + column * m, m);
    if (step.option == kLeft) {
      const Eigen::Map<const Vector> right(b + column * depth, depth);
      for (Size row = 0; row < m; ++row)
        result[row] = Eigen::Map<const Vector>(a + row * depth, depth).dot(right);
      continue;
    }
    result.setZero();
    for (Size k = 0; k < depth; ++k) {
      result += b[step.option == kRight ? column + k * n : k + column * depth] *
                Eigen::Map<const Vector>(a + k * m, m);
    }
  }
}

void write(const std::optional<Matrix>& found, Size length, double* to) {
  found ? std::copy_n(found->data(), length, to) : std::fill_n(to, length, kNan);
}

}  // namespace

void compute_on_host(const Graph& graph, const Step& step, const void* const* operands,
                     void* result) {
  const auto operand = [&](std::size_t k) { return static_cast<const double*>(operands[k]); };
  const double* from = operand(0);
  auto* to = static_cast<double*>(result);
  const Size order = step.axis.inner;
  switch (step.kind) {
    case Kind::kOperation:
      return run_on_host(*step.op, operands, result, step.length);
    case Kind::kSpread:
      return spread(step.axis, from, to);
    case Kind::kFold:
      return fold(static_cast<Fold>(step.option), step.axis, from, to);
    case Kind::kScan:
      return scan(step.axis, from, to);
    case Kind::kGather:
      for (Size i = 0; i < step.length; ++i) to[i] = from[step.position(i)];
      return;
    case Kind::kScatter:
      std::fill_n(to, step.length, 0.0);
      for (Size i = 0, count = graph[step.operands[0]].length; i < count; ++i)
        to[step.position(i)] += from[i];
      return;
    case Kind::kJoin:
      for (std::size_t k = 0; k < step.operands.size(); ++k)
        to = std::copy_n(operand(k), graph[step.operands[k]].length, to);
      return;
    case Kind::kProduct:
      return multiply(step, from, operand(1), to);
    case Kind::kSolve:
      return write(solve_general(matrix_at(from, order, order),
                                 matrix_at(operand(1), order, step.axis.outer), step.number),
                   step.length, to);
    case Kind::kCholesky:
      return write(upper_cholesky(matrix_at(from, order, order)), step.length, to);
    case Kind::kLogDeterminant:
      *to = determinant_of(matrix_at(from, order, order)).log_size;
      return;
    case Kind::kDeterminantSign:
      *to = determinant_of(matrix_at(from, order, order)).sign;
      return;
    case Kind::kInput:
    case Kind::kConstant:
      return;
  }
}

}  // namespace gpubase::recording
