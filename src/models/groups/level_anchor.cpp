#include "models/groups/level_anchor.h"

#include <cmath>
#include <utility>

namespace gpubase {
namespace {

constexpr Size kPassesPerCheck = 128;
// Of the difference between two points' log posteriors.
constexpr double kMostError = 1e-4;
// A typical draw is about half its dimension below the anchor's tangent. A point is far if it is
// below by more than twice its dimension and this much.
constexpr double kFarMargin = 100;

}  // namespace

LevelAnchor::LevelAnchor(const ModelData& data, const Sparse& design, Device& device, Point point,
                         int chains)
    : point_(std::move(point)),
      anchor_(data, point_.own),
      sign_(data.traits().canonical_sign),
      products_(transfer(design, device, DType::kFloat), chains),
      terms_(anchor_.terms().size()),
      beyond_(design.columns(), chains) {
  find_gradients(data, design);
  for (std::size_t i = 0; i < terms_.size(); ++i) {
    terms_[i].pass = data.remainder_pass(anchor_.terms()[i].query, chains, products_.rows());
    if (!terms_[i].pass) anchor_.give_up();
  }
}

void LevelAnchor::find_gradients(const ModelData& data, const Sparse& design) {
  LevelProducts exact(design, 1);
  const std::unique_ptr<GradientPass> pass = data.gradient_pass(data.regression(), 1, exact.rows());
  const auto gradient_at = [&](const std::vector<double>& own) -> Vector {
    std::vector<double> unused(own.size() + 1);
    Vector gradient(design.columns());
    pass->run(1, own.data(), unused.data());
    exact.collect(gradient.data(), 1);
    return sign_ * gradient;
  };
  terms_[0].gradient = gradient_at(point_.own);
  if (terms_.size() == 1) return;
  // The gradient is linear in theta while the mean keeps its ratio to theta.
  std::vector<double> doubled = point_.own;
  doubled.back() *= 2;
  exact.set_offsets(std::log(2.0));
  terms_[1].gradient = (gradient_at(doubled) - terms_[0].gradient) / point_.own.back();
}

bool LevelAnchor::try_floats(const double* points, const Eigen::Ref<const Matrix>& moves,
                             Eigen::Ref<Matrix> results, Matrix& by_effects) {
  if (!anchor_.is_worth_trying()) return false;
  const auto count = static_cast<int>(moves.cols());
  const Matrix own_moves = anchor_.moves_to(count, points);
  const Size size = own_moves.rows();
  const auto own_size = static_cast<Size>(point_.own.size());
  beyond_.leftCols(count) = sign_ * moves;
  products_.spread(beyond_.data(), count);

  bool is_near = true;
  Matrix sums(size + 2, count);
  std::vector<Anchor::Changes> changes;
  for (std::size_t i = 0; i < terms_.size(); ++i) {
    const Vector& own_gradient = anchor_.terms()[i].gradient;
    terms_[i].pass->run(count, own_moves.data(), sums.data());
    products_.collect(beyond_.data(), count);
    Anchor::Changes& change = changes.emplace_back(Anchor::Changes{
        Vector(count), sums.topRows(size).colwise() + own_gradient, Vector::Zero(count)});
    for (int k = 0; k < count; ++k) {
      // See take_second_order() in remainders.cl.
      const double bend = sums(size, k) + (own_moves.col(k).dot(sums.col(k).head(size)) +
                                           sign_ * moves.col(k).dot(beyond_.col(k))) /
                                              2;
      change.values[k] =
          own_moves.col(k).dot(own_gradient) + sign_ * moves.col(k).dot(terms_[i].gradient) + bend;
      is_near = is_near && std::isfinite(sums(size + 1, k));
      if (i == 0) {
        is_near = is_near && -bend * point_.precision <
                                 2 * static_cast<double>(size + moves.rows()) + kFarMargin;
        by_effects.col(k) = sign_ * (terms_[i].gradient + beyond_.col(k));
      } else {
        by_effects.col(k) += (points[(k + 1) * own_size - 1] - point_.own.back()) *
                             (terms_[i].gradient + beyond_.col(k));
      }
    }
  }
  results = anchor_.combine(changes, points).columns;
  is_near = is_near && results.allFinite();
  anchor_.record(is_near ? 1 : 0, is_near ? 0 : 1);
  passes_ += is_near ? 1 : 0;
  return is_near;
}

bool LevelAnchor::is_due_for_check() const { return passes_ % kPassesPerCheck == 0; }

void LevelAnchor::check(const Vector& errors) {
  for (const double error : from_eigen(errors)) {
    if (!(std::abs(error - last_error_.value_or(error)) * point_.precision <= kMostError))
      anchor_.give_up();
    last_error_ = error;
  }
}

}  // namespace gpubase
