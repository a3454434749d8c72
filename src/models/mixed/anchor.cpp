#include "models/mixed/anchor.h"

#include <cmath>
#include <utility>

#include "models/maximum/basis.h"

namespace gpubase {
namespace {

constexpr double kFloatRounding = 0x1p-24;
// For a row's own arithmetic, and the short sums that are not compensated.
constexpr double kSumRoundings = 3;
// With room for the rounding of a sum over many rows.
constexpr double kDoubleRounding = 0x1p-50;
// So many refusals may all be a sampler's first steps.
constexpr Size kPatience = 256;

Vector after(double first, const Vector& rest) {
  Vector all(rest.size() + 1);
  all[0] = first;
  all.tail(rest.size()) = rest;
  return all;
}

}  // namespace

Anchor::Anchor(const ModelData& data, std::vector<double> point)
    : data_(data),
      traits_(data.traits()),
      point_(std::move(point)),
      value_(data.values(point_).front()) {
  const Basis basis(data, std::vector<double>(data.coefficients(), std::nan("")));
  scale_ = data.leads_with_ones() ? basis.scale() : after(1, basis.scale());
  shift_ = data.leads_with_ones() ? basis.shift() : after(0, basis.shift());

  AnchorQuery query{data.regression(),
                    {from_eigen(scale_), from_eigen(shift_),
                     from_eigen(standardised(to_eigen(point_).head(data.coefficients())))}};
  query.regression.intercept = true;
  if (has_theta_term()) query.regression.family.theta = point_.back();
  for (int term = 0; term <= data.family().shared_count; ++term) {
    query.is_theta_term = term == 1;
    const NewtonSums sums = data.ask(query).newton;
    terms_.push_back(
        {query, sums.log_likelihood, to_eigen(sums.gradient),
         Eigen::Map<const Matrix>(sums.information.data(), scale_.size(), scale_.size())});
  }
}

Vector Anchor::standardised(const Vector& coefficients) const {
  Vector all = data_.leads_with_ones() ? coefficients : after(0, coefficients);
  all = traits_.canonical_sign * all.cwiseQuotient(scale_);
  all[0] -= shift_.dot(all);
  return all;
}

Matrix Anchor::moves_to(Size count, const double* points) const {
  const Size size = data_.coefficients();
  const Eigen::Map<const Vector> own(point_.data(), size);
  Matrix moves(scale_.size(), count);
  for (Size k = 0; k < count; ++k, points += parameters()) {
    moves.col(k) = standardised(Eigen::Map<const Vector>(points, size) - own);
    if (has_theta_term()) moves(0, k) -= std::log(points[size] / point_[size]);
  }
  return moves;
}

Anchor::Changes Anchor::changes_of(const Term& term, const Matrix& moves,
                                   const Matrix& remainders) {
  const Size count = moves.cols();
  const Size last = remainders.rows() - 1;
  Changes changes{Vector(count), times(term.information, moves), Vector(count)};
  for (Size k = 0; k < count; ++k) {
    auto gradient = changes.gradients.col(k);
    const double square = gradient.dot(moves.col(k));
    changes.values[k] = term.gradient.dot(moves.col(k)) - square / 2 + remainders(last - 1, k);
    gradient = term.gradient - gradient;
    if (last > 1) gradient += remainders.col(k).head(moves.rows());
    // Where the columns' shares of a predictor cancel, their rounding does not.
    const double shares = term.information.diagonal().dot(moves.col(k).cwiseAbs2());
    const double cancellation = shares > 0 ? std::sqrt(shares / square) : 0;
    changes.errors[k] = kFloatRounding * remainders(last, k) * (kSumRoundings + cancellation) +
                        kDoubleRounding * shares;
  }
  return changes;
}

Anchor::Results Anchor::combine(const std::vector<Changes>& changes, const double* points) const {
  const Size size = data_.coefficients();
  const Changes& main = changes.front();
  Results results{Matrix(parameters() + 1, main.values.size()), main.errors};
  for (Size k = 0; k < main.values.size(); ++k, points += parameters()) {
    double value = value_ + main.values[k];
    Vector gradient = main.gradients.col(k);
    if (has_theta_term()) {
      const double theta = points[size];
      const double change = theta - point_[size];
      const double factor = terms_[1].value + changes[1].values[k];
      const double counts = data_.totals().successes;
      value += counts * std::log(theta / point_[size]) + change * factor;
      gradient += change * changes[1].gradients.col(k);
      results.columns(size, k) = (counts - gradient[0]) / theta + factor;
      results.errors[k] += std::abs(change) * changes[1].errors[k];
    }
    results.columns.col(k).head(size) =
        traits_.canonical_sign * (gradient - gradient[0] * shift_).cwiseQuotient(scale_).tail(size);
    results.columns(parameters(), k) = value;
    if (!results.columns.col(k).allFinite()) results.errors[k] = std::nan("");
  }
  return results;
}

Anchor::Results Anchor::values(Size count, const double* points) const {
  const Matrix moves = moves_to(count, points);
  std::vector<Changes> changes;
  for (const Term& term : terms_) {
    Matrix remainders = Matrix::Zero(2, count);
    if (!traits_.is_quadratic) {
      const Query query = RemaindersQuery{term.query, from_eigen(moves)};
      remainders = Eigen::Map<const Matrix>(data_.ask(query).values.data(), 2, count);
    }
    changes.push_back(changes_of(term, moves, remainders));
  }
  const Results all = combine(changes, points);
  return {all.columns.bottomRows(1), all.errors};
}

Anchor::Passes Anchor::gradient_passes(int chains) const {
  Passes passes(terms_.size());
  for (std::size_t i = 0; i < terms_.size() && !traits_.is_quadratic; ++i) {
    passes[i] = data_.remainder_pass(terms_[i].query, chains);
    if (!passes[i]) return {};
  }
  return passes;
}

Anchor::Results Anchor::gradients(const Passes& passes, int count, const double* points) const {
  const Matrix moves = moves_to(count, points);
  Matrix remainders = Matrix::Zero(moves.rows() + 2, count);
  std::vector<Changes> changes;
  for (std::size_t i = 0; i < terms_.size(); ++i) {
    if (passes[i]) passes[i]->run(count, moves.data(), remainders.data());
    changes.push_back(changes_of(terms_[i], moves, remainders));
  }
  return combine(changes, points);
}

void Anchor::record(Size taken, Size refused) {
  taken_ += taken;
  refused_ += refused;
  if (refused_ > taken_ + kPatience) give_up();
}

}  // namespace gpubase
