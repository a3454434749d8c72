#include "models/groups/centring.h"

#include <cmath>
#include <utility>

namespace gpubase {
namespace {

// One logarithm serves many levels, until their product grows this large.
constexpr double kLargestProduct = 1e100;

// With L the root, H the information and b the pull: C C' = L' H L + I, t = C^-1 L' b, w = t + z
// and v = C'^-1 w. The effects are L v, and v is standard normal before the data. A `kColumns` of 0
// stands for any number.
template <Size kColumns>
class Level {
 public:
  static constexpr Size kRoom = kColumns > 0 ? kColumns : kMostGroupColumns;
  using Square = double[kRoom][kRoom];

  explicit Level(const LevelRun& run) : run_(run) {
    for (Size i = 0; i < size(); ++i) {
      for (Size j = 0; j < size(); ++j) l_[i][j] = (*run.root)(i, turned(j));
    }
  }

  [[nodiscard]] Size size() const { return kColumns > 0 ? kColumns : run_.term->columns; }

  void move_to(Size level) {
    const double* information = &run_.term->information[level * size() * size()];
    for (Size i = 0; i < size(); ++i) {
      b_[i] = run_.precision * run_.term->pull[level * size() + i];
      for (Size j = 0; j < size(); ++j) {
        double sum = 0;
        for (Size k = 0; k < size(); ++k) sum += information[i * size() + k] * l_[k][j];
        hl_[i][j] = run_.precision * sum;
      }
    }
    for (Size i = 0; i < size(); ++i) {
      for (Size j = 0; j <= i; ++j) {
        double sum = i == j ? 1 : 0;
        for (Size k = 0; k < size(); ++k) sum += l_[k][i] * hl_[k][j];
        for (Size k = 0; k < j; ++k) sum -= c_[i][k] * c_[j][k];
        c_[i][j] = i == j ? std::sqrt(sum) : sum * inverse_[j];
      }
      inverse_[i] = 1 / c_[i][i];
    }
    times_root_transposed(b_, t_);
    solve(t_);
    for (Size i = 0; i < size(); ++i)
      v_[i] = w_[i] = t_[i] + run_.standard[level * size() + turned(i)];
    solve_transposed(v_);
  }

  void write_effects(double* effects) const {
    for (Size i = 0; i < size(); ++i) {
      effects[i] = 0;
      for (Size k = 0; k < size(); ++k) effects[i] += l_[i][k] * v_[k];
    }
  }

  // The reverse mode of move_to(). Returns the determinant of C.
  double pull_back(const double* by_effects, double* by_standard, CentringSums& sums) const {
    double by_w[kRoom];
    times_root_transposed(by_effects, by_w);
    for (Size i = 0; i < size(); ++i) by_w[i] -= v_[i];
    solve(by_w);
    double by_pull[kRoom];
    std::copy_n(by_w, size(), by_pull);
    solve_transposed(by_pull);

    // Twice the gradient by C C' (Murray 2016).
    Square by_square;
    for (Size i = 0; i < size(); ++i) {
      for (Size j = 0; j <= i; ++j)
        by_square[i][j] = by_square[j][i] = -w_[i] * by_w[j] - by_w[i] * t_[j] - (i == j ? 1 : 0);
    }
    for (Size i = 0; i < size(); ++i) solve_transposed(by_square[i]);
    for (Size i = 0; i < size(); ++i) {
      for (Size j = 0; j < i; ++j) std::swap(by_square[i][j], by_square[j][i]);
    }
    for (Size i = 0; i < size(); ++i) solve_transposed(by_square[i]);

    double determinant = 1;
    for (Size i = 0; i < size(); ++i) {
      determinant *= c_[i][i];
      by_standard[turned(i)] = by_w[i];
      sums.log_density -= v_[i] * v_[i] / 2;
      for (Size j = 0; j < size(); ++j) {
        double through_square = 0;
        for (Size k = 0; k < size(); ++k) through_square += hl_[i][k] * by_square[k][j];
        const double through_pull = b_[i] * by_pull[j];
        sums.by_root(i, turned(j)) += by_effects[i] * v_[j] + through_pull + through_square;
        sums.by_log_precision += l_[i][j] * (through_pull + through_square / 2);
      }
    }
    return determinant;
  }

 private:
  // L has its columns in reverse. Where H is large, z then does not turn as the correlations
  // change.
  [[nodiscard]] Size turned(Size column) const { return size() - 1 - column; }

  void times_root_transposed(const double* x, double* to) const {
    for (Size i = 0; i < size(); ++i) {
      to[i] = 0;
      for (Size k = 0; k < size(); ++k) to[i] += l_[k][i] * x[k];
    }
  }

  void solve(double* x) const {
    for (Size i = 0; i < size(); ++i) {
      for (Size k = 0; k < i; ++k) x[i] -= c_[i][k] * x[k];
      x[i] *= inverse_[i];
    }
  }

  void solve_transposed(double* x) const {
    for (Size i = size() - 1; i >= 0; --i) {
      for (Size k = i + 1; k < size(); ++k) x[i] -= c_[k][i] * x[k];
      x[i] *= inverse_[i];
    }
  }

  const LevelRun& run_;
  Square l_{}, hl_{}, c_{};
  double inverse_[kRoom]{}, b_[kRoom]{}, t_[kRoom]{}, w_[kRoom]{}, v_[kRoom]{};
};

// Calls visit(level, place) for each level of the run, with the place of its effects.
template <class Visit>
void each_level(const LevelRun& run, const Visit& visit) {
  const auto go_through = [&](auto&& level) {
    for (Size j = run.first; j < run.first + run.count; ++j) {
      level.move_to(j);
      visit(level, j * level.size());
    }
  };
  if (run.term->columns == 1) return go_through(Level<1>(run));
  if (run.term->columns == 2) return go_through(Level<2>(run));
  go_through(Level<0>(run));
}

}  // namespace

void find_effects(const LevelRun& run, double* effects) {
  each_level(run, [&](const auto& level, Size place) { level.write_effects(effects + place); });
}

CentringSums pull_back_effects(const LevelRun& run, const double* by_effects, double* by_standard) {
  CentringSums sums{0, Matrix::Zero(run.term->columns, run.term->columns)};
  double product = 1;
  each_level(run, [&](const auto& level, Size place) {
    product *= level.pull_back(by_effects + place, by_standard + place, sums);
    if (product > kLargestProduct) sums.log_density -= std::log(std::exchange(product, 1));
  });
  sums.log_density -= std::log(product);
  return sums;
}

}  // namespace gpubase
