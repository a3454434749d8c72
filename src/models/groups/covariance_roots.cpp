#include "models/groups/covariance_roots.h"

#include <cmath>

namespace gpubase {
namespace {

// It stands for 0 on the diagonal, so that bend() can divide.
constexpr double kLeastRoot = 1e-30;

}  // namespace

CovarianceRoots::CovarianceRoots(const std::vector<GroupFactor>& factors) {
  Size first = 0;
  for (const GroupFactor& factor : factors) {
    for (const Size width : factor.term_widths) {
      terms_.push_back({first, width});
      for (Size column = first; column < first + width; ++column) {
        starts_.push_back(starts_.back() + factor.levels);
        for (Size row = column; row < first + width; ++row) elements_.push_back({row, column});
      }
      first += width;
    }
  }
  square_ = Matrix::Zero(first, first);
}

void CovarianceRoots::set(const double* parameters) {
  for (const auto [row, column] : elements_) {
    const double value = *parameters++;
    square_(row, column) = row == column && std::abs(value) < kLeastRoot ? kLeastRoot : value;
  }
}

Matrix CovarianceRoots::apply(const Matrix& x, bool is_transposed) const {
  Matrix product = Matrix::Zero(x.rows(), x.cols());
  for (const auto [row, column] : elements_) {
    const Size levels = levels_of(row);
    product.middleRows(starts_[is_transposed ? column : row], levels) +=
        square_(row, column) * x.middleRows(starts_[is_transposed ? row : column], levels);
  }
  return product;
}

Matrix CovarianceRoots::slopes_of(const Matrix& a, const Matrix& b) const {
  Matrix slopes = Matrix::Zero(square_.rows(), square_.cols());
  for (const auto [first, width] : terms_) {
    const Size levels = levels_of(first);
    for (Size i = first; i < first + width; ++i) {
      for (Size j = first; j < first + width; ++j) {
        slopes(i, j) =
            a.middleRows(starts_[i], levels).cwiseProduct(b.middleRows(starts_[j], levels)).sum();
      }
    }
  }
  return slopes;
}

Vector CovarianceRoots::parameters_in(const Matrix& square) const {
  Vector found(parameters());
  for (Size k = 0; k < parameters(); ++k) found[k] = square(elements_[k].row, elements_[k].column);
  return found;
}

Matrix CovarianceRoots::directions(const Vector& effects) const {
  const Vector standard = transposed_times(effects);
  Matrix found = Matrix::Zero(effects.size(), parameters());
  for (Size k = 0; k < parameters(); ++k) {
    const auto [row, column] = elements_[k];
    const Size levels = levels_of(row);
    found.col(k).segment(starts_[column], levels) = effects.segment(starts_[row], levels);
  }
  found = times(found);
  for (Size k = 0; k < parameters(); ++k) {
    const auto [row, column] = elements_[k];
    const Size levels = levels_of(row);
    found.col(k).segment(starts_[row], levels) += standard.segment(starts_[column], levels);
  }
  return found;
}

Matrix CovarianceRoots::bend(const Matrix& slopes) const {
  // The slopes are G Lambda, for a symmetric G that is twice the derivative by the covariance.
  Matrix doubled = Matrix::Zero(square_.rows(), square_.cols());
  for (const auto [first, width] : terms_) {
    for (Size j = first + width - 1; j >= first; --j) {
      for (Size i = first; i <= j; ++i) {
        double rest = slopes(i, j);
        for (Size k = j + 1; k < first + width; ++k) rest -= doubled(i, k) * square_(k, j);
        doubled(i, j) = doubled(j, i) = rest / square_(j, j);
      }
    }
  }
  Matrix found = Matrix::Zero(parameters(), parameters());
  for (Size a = 0; a < parameters(); ++a) {
    for (Size b = 0; b < parameters(); ++b) {
      if (elements_[a].column == elements_[b].column)
        found(a, b) = doubled(elements_[a].row, elements_[b].row);
    }
  }
  return found;
}

}  // namespace gpubase
