#include "backend/cpu/linalg/factorise.h"

#include <algorithm>
#include <utility>

#include "exec/pieces.h"
#include "linalg/eigen.h"

namespace gpubase::cpu {
namespace {

// Larger blocks are split, which leaves nearly all the work to the threaded product.
constexpr Size kBlockOrder = 64;
constexpr Size kPanelWidth = 8;
constexpr Size kColumnsPerTask = 128;
// One unknown of so many right-hand sides stays in registers.
constexpr Size kSolvedTogether = 16;
constexpr Size kSolvedPerTask = 32;

template <class Real>
using Strided = Eigen::Map<Eigen::Matrix<Real, Eigen::Dynamic, Eigen::Dynamic>, 0,
                           Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>>;

template <class Real>
using Columns =
    Eigen::Map<Eigen::Matrix<Real, Eigen::Dynamic, Eigen::Dynamic>, 0, Eigen::OuterStride<>>;

template <class Real>
Strided<Real> strided(const MatrixView& view) {
  return {view.data<Real>(), view.rows, view.columns, {view.column_step(), view.row_step()}};
}

template <class Real>
Columns<Real> columns_of(const MatrixView& view) {
  return {view.data<Real>(), view.rows, view.columns, Eigen::OuterStride<>(view.stride)};
}

template <class Use>
void with_real(DType type, const Use& use) {
  return type == DType::kDouble ? use(double{}) : use(float{});
}

// Eigen's own LLT does not say which pivot failed.
template <class Real>
void factorise_block(Columns<Real> a) {
  for (Size j = 0; j < a.cols(); ++j) {
    const Size below = a.rows() - j - 1;
    for (Size k = 0; k < j; ++k) a.col(j).tail(below + 1) -= a(j, k) * a.col(k).tail(below + 1);
    a(j, j) = a(j, j) > 0 ? std::sqrt(a(j, j)) : std::numeric_limits<Real>::quiet_NaN();
    a.col(j).tail(below) /= Real{a(j, j)};
  }
}

template <class Real>
void factorise_panel(Columns<Real> a, std::int32_t* pivots, Size first) {
  for (Size j = 0; j < a.cols(); ++j) {
    Eigen::Index further = 0;
    a.col(j).tail(a.rows() - j).cwiseAbs().maxCoeff(&further);
    pivots[first + j] = static_cast<std::int32_t>(first + j + further + 1);
    a.row(j).swap(a.row(j + further));
    if (a(j, j) == 0) continue;
    const Size below = a.rows() - j - 1;
    a.col(j).tail(below) /= Real{a(j, j)};
    for (Size k = j + 1; k < a.cols(); ++k) a.col(k).tail(below) -= a(j, k) * a.col(j).tail(below);
  }
}

// Every case is copied into one: a lower triangle of doubles, with the unknowns in columns.
template <class Real>
void solve_block(const Triangle& triangle, const MatrixView& b) {
  Eigen::MatrixXd lower = strided<Real>(triangle.matrix).template cast<double>();
  if (!triangle.is_lower) lower.reverseInPlace();
  if (triangle.is_unit) lower.diagonal().setOnes();
  run_ranges(b.columns, kSolvedPerTask, [&](Size first, Size count) {
    Eigen::Matrix<double, kSolvedTogether, kBlockOrder> strip;
    auto x = strip.leftCols(b.rows);
    for (Size at = first; at < first + count; at += kSolvedTogether) {
      const Size width = std::min(kSolvedTogether, first + count - at);
      Strided<Real> part = strided<Real>(b.transpose().middle_rows(at, width));
      x.topRows(width) = part.template cast<double>();
      x.bottomRows(kSolvedTogether - width).setZero();
      if (!triangle.is_lower) x.rowwise().reverseInPlace();
      for (Size i = 0; i < b.rows; ++i) {
        Eigen::Matrix<double, kSolvedTogether, 1> rest = strip.col(i);
        for (Size j = 0; j < i; ++j) rest -= lower(i, j) * strip.col(j);
        strip.col(i) = rest / lower(i, i);
      }
      if (!triangle.is_lower) x.rowwise().reverseInPlace();
      part = x.topRows(width).cast<Real>();
    }
  });
}

}  // namespace

bool cholesky(DType type, const MatrixView& a) {
  if (a.rows > kBlockOrder) return false;
  with_real(type, [&](auto zero) { factorise_block(columns_of<decltype(zero)>(a)); });
  return true;
}

bool lu(DType type, const MatrixView& a, const Pivots& pivots) {
  if (a.columns > kPanelWidth) return false;
  with_real(type, [&](auto zero) {
    factorise_panel(columns_of<decltype(zero)>(a),
                    static_cast<std::int32_t*>(pivots.buffer->handle), pivots.first);
  });
  return true;
}

bool solve_triangular(DType type, const Triangle& triangle, const MatrixView& b) {
  if (b.rows > kBlockOrder) return false;
  with_real(type, [&](auto zero) { solve_block<decltype(zero)>(triangle, b); });
  return true;
}

void swap_rows(DType type, const MatrixView& a, const Pivots& pivots, Size count) {
  const std::int32_t* others =
      static_cast<const std::int32_t*>(pivots.buffer->handle) + pivots.first;
  with_real(type, [&](auto zero) {
    run_ranges(a.columns, kColumnsPerTask, [&](Size first, Size columns) {
      for (Size j = first; j < first + columns; ++j) {
        auto* column = a.data<decltype(zero)>() + j * a.stride;
        for (Size row = 0; row < count; ++row)
          std::swap(column[row], column[others[row] - 1 - pivots.first]);
      }
    });
  });
}

}  // namespace gpubase::cpu
