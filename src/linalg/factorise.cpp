#include "linalg/factorise.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "exec/pieces.h"

namespace gpubase {
namespace {

// Splitting at a power of two keeps most blocks whole tiles of the product.
Size first_half(Size order) { return floor_power_of_two(2 * order / 3); }

// Half of a smaller square is not worth a product of its own.
constexpr Size kLeastSymmetric = 1500;
constexpr Size kLeastPanel = 128;

struct Blocked {
  Device& device;
  DType type;
  mutable Backlog backlog{device, type};

  void subtract_product(const MatrixView& a, const MatrixView& b, const MatrixView& c) const {
    if (c.transposed) return subtract_product(b.transpose(), a.transpose(), c.transpose());
    backlog.add(multiply_adds(a, b));
    device.linalg().multiply(type, a, b, c, {-1, false});
  }

  void solve(const Triangle& triangle, const MatrixView& b) const {
    if (device.linalg().solve_triangular(type, triangle, b)) return;
    pause_between_pieces(nullptr);
    const MatrixView& t = triangle.matrix;
    const Size early = first_half(t.rows);
    const Size late = t.rows - early;
    const Size early_at = triangle.is_lower ? 0 : late;
    const Size late_at = triangle.is_lower ? early : 0;
    const MatrixView solved = b.middle_rows(early_at, early);
    const MatrixView rest = b.middle_rows(late_at, late);
    solve({t.block(early_at, early_at, early, early), triangle.is_lower, triangle.is_unit}, solved);
    subtract_product(t.block(late_at, early_at, late, early), solved, rest);
    solve({t.block(late_at, late_at, late, late), triangle.is_lower, triangle.is_unit}, rest);
  }

  // Also solves for the rows of `a` below its square, which saves many small steps.
  void cholesky(const MatrixView& a, const Buffer& status) const {
    const MatrixView corner = a.middle_rows(0, a.columns);
    if (device.linalg().cholesky(type, corner, status)) {
      if (a.rows > a.columns)
        solve({corner, true}, a.middle_rows(a.columns, a.rows - a.columns).transpose());
      return;
    }
    const Size left = first_half(a.columns);
    const Size right = a.columns - left;
    const MatrixView panel = a.block(left, 0, a.rows - left, left);
    const MatrixView beside = panel.middle_rows(0, right);
    const MatrixView rest = a.block(left, left, a.rows - left, right);
    cholesky(a.middle_columns(0, left), status);
    if (right < kLeastSymmetric) {
      subtract_product(panel, beside.transpose(), rest);
    } else {
      backlog.add(multiply_adds(beside, beside.transpose()) / 2);
      device.linalg().multiply(type, beside, beside.transpose(), rest.middle_rows(0, right),
                               {-1, true});
      const Size below = rest.rows - right;
      if (below > 0)
        subtract_product(panel.middle_rows(right, below), beside.transpose(),
                         rest.middle_rows(right, below));
    }
    cholesky(rest, status);
  }

  void lu(const MatrixView& a, const Pivots& pivots) const {
    if (device.linalg().lu(type, a, pivots)) return;
    const Size left = first_half(a.columns);
    const Size right = a.columns - left;
    const Size below = a.rows - left;
    const MatrixView upper_right = a.block(0, left, left, right);
    const MatrixView lower_left = a.block(left, 0, below, left);
    const MatrixView rest = a.block(left, left, below, right);
    const Pivots later{pivots.buffer, pivots.first + left};
    lu(a.middle_columns(0, left), pivots);
    device.linalg().swap_rows(type, a.middle_columns(left, right), pivots, left);
    solve({a.block(0, 0, left, left), true, true}, upper_right);
    subtract_product(lower_left, upper_right, rest);
    lu(rest, later);
    device.linalg().swap_rows(type, lower_left, later, right);
  }
};

template <class Value>
std::vector<Value> to_host(const Array& array, DType type) {
  std::vector<Value> values(array.length);
  array.device->download(values.data(), type, *array.buffer, array.type, 0, array.length);
  return values;
}

}  // namespace

Size factorise_cholesky(const Array& matrix, Size order) {
  Device& device = *matrix.device;
  const Array status = copy(device, scalar(0, DType::kInteger));
  Blocked{device, matrix.type}.cholesky(MatrixView::dense(*matrix.buffer, order, order),
                                        *status.buffer);

  const Expr places = counter(order) * scalar(static_cast<double>(order + 1), DType::kIndex);
  const auto diagonal =
      to_host<double>(copy(device, gather(matrix.expression(), places)), DType::kDouble);
  const Size reported = to_host<std::int32_t>(status, DType::kInteger).front();
  const auto end = reported > 0 ? diagonal.begin() + reported - 1 : diagonal.end();
  const auto failed = std::find_if(diagonal.begin(), end, [](double x) { return !(x > 0); });
  return failed == diagonal.end() ? 0 : failed - diagonal.begin() + 1;
}

RowOrder factorise_lu(const Array& matrix, Size order) {
  Device& device = *matrix.device;
  const Array pivots = allocate_array(device, DType::kInteger, order);
  Blocked{device, matrix.type}.lu(MatrixView::dense(*matrix.buffer, order, order),
                                  {pivots.buffer.get(), 0});

  RowOrder result{to_host<std::int32_t>(pivots, DType::kInteger)};
  const std::vector<std::int32_t> others = result.rows;
  std::iota(result.rows.begin(), result.rows.end(), 0);
  for (Size row = 0; row < order; ++row) {
    // A vendor's search for a pivot among NaNs need not find one.
    const Size other = std::clamp<Size>(others[row] - 1, row, order - 1);
    std::swap(result.rows[row], result.rows[other]);
    if (other != row) result.sign = -result.sign;
  }
  return result;
}

std::vector<double> factorise_signed_lu(double* matrix, Size order) {
  std::vector<double> signs(order);
  for (Size j = 0; j < order; ++j) {
    double* column = matrix + j * order;
    signs[j] = column[j] < 0 ? 1 : -1;
    column[j] -= signs[j];
    for (Size i = j + 1; i < order; ++i) column[i] /= column[j];
    for (double* later = column + order; later < matrix + order * order; later += order) {
      const double factor = later[j];
      for (Size i = j + 1; i < order; ++i) later[i] -= factor * column[i];
    }
  }
  return signs;
}

void solve_triangular(Device& device, DType type, const Triangle& triangle, const MatrixView& b) {
  if (b.rows > 0 && b.columns > 0) Blocked{device, type}.solve(triangle, b);
}

void solve_cholesky(Device& device, DType type, const MatrixView& lower, const MatrixView& b) {
  solve_triangular(device, type, {lower, true}, b);
  solve_triangular(device, type, {lower.transpose(), false}, b);
}

// A panel of it needs only the part of L from its own corner on, which saves two thirds.
Array lower_inverse(const Array& lower, Size order) {
  Device& device = *lower.device;
  const Expr off_diagonal = cast(counter(order * order, {1, order + 1}), lower.type);
  Array inverse =
      copy(device, cast(operation("==", {off_diagonal, scalar(0, lower.type)}), lower.type));
  const Size panel = std::max(kLeastPanel, floor_power_of_two(order) / 8);
  for (Size first = 0; first < order; first += panel) {
    const Size rest = order - first;
    solve_cholesky(device, lower.type,
                   MatrixView::dense(*lower.buffer, order, order).block(first, first, rest, rest),
                   MatrixView::dense(*inverse.buffer, order, order)
                       .block(first, first, rest, std::min(panel, rest)));
    pause_between_pieces(&device);
  }
  return inverse;
}

}  // namespace gpubase
