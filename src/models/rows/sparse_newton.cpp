// The Newton pass of a SparseDesign.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "models/family_traits.h"
#include "models/rows/sparse_design.h"
#include "runtime/host.h"
#include "runtime/threads.h"

namespace gpubase {

// A column that a pass sees, which is a multiple of a stored one.
struct PlainColumn {
  Size place;
  Size source;
  double scale;
};

// One that is not: the intercept, or what a rotation has mixed. It is dense, so only one exists at
// a time.
struct MixedColumn {
  Size place;
  double shift;
  // For the stored columns. Empty if all are 0.
  std::vector<double> slopes;
};

struct PassColumns {
  std::vector<PlainColumn> plain;
  std::vector<MixedColumn> mixtures;
};

namespace {

// A further piece of a column needs a spare column of the result, so it has at least eight entries
// for each element of that. And a short one would be all overhead.
constexpr Size kEntriesPerSpareElement = 8;
constexpr Size kLeastPiece = 4096;
constexpr Size kColumnsPerTask = 32;

PassColumns columns_of(const NewtonQuery& query, Size stored) {
  const NewtonPoint& point = query.point;
  const auto width = static_cast<Size>(point.coefficients.size());
  const Size skipped = query.regression.skips_first_column ? 1 : 0;
  const auto is_used = [](double slope) { return slope != 0; };
  PassColumns columns;
  for (Size j = 0; j < width; ++j) {
    if (query.rotation) {
      const double* first = query.rotation->data() + j * (stored - skipped);
      const double* end = first + stored - skipped;
      const double* used = std::find_if(first, end, is_used);
      if (used != end && point.shift[j] == 0 && std::none_of(used + 1, end, is_used)) {
        columns.plain.push_back({j, skipped + (used - first), *used});
        continue;
      }
      std::vector<double> slopes(used != end ? stored : 0);
      if (used != end) std::copy(first, end, slopes.begin() + skipped);
      columns.mixtures.push_back({j, point.shift[j], std::move(slopes)});
    } else if (j == 0 && query.regression.intercept) {
      columns.mixtures.push_back({j, point.scale[j], {}});
    } else {
      columns.plain.push_back({j, j - (width - stored), point.scale[j]});
    }
  }
  return columns;
}

std::vector<GramPiece> cut_into_pieces(const std::vector<SparseIndex>& starts) {
  const auto columns = static_cast<SparseIndex>(starts.size() - 1);
  const Size longest = std::max(kLeastPiece, kEntriesPerSpareElement * columns);
  std::vector<GramPiece> pieces;
  SparseIndex spare = columns;
  for (SparseIndex column = 0; column < columns; ++column) {
    const Size entries = starts[column + 1] - starts[column];
    const Size count = std::max<Size>(1, entries / longest);
    for (Size k = 0; k < count; ++k) {
      const auto first = static_cast<SparseIndex>(entries * k / count);
      const auto end = static_cast<SparseIndex>(entries * (k + 1) / count);
      pieces.push_back({column, starts[column] + first, end - first, k == 0 ? column : spare++});
    }
  }
  return pieces;
}

}  // namespace

class SparseDesign::NewtonPass {
 public:
  NewtonPass(SparseDesign& design, const NewtonQuery& query)
      : design_(design),
        device_(*design.x_.device),
        family_(query.regression.family),
        point_(query.point),
        stored_(design.x_.columns()),
        width_(static_cast<Size>(point_.coefficients.size())),
        columns_(columns_of(query, stored_)) {}

  NewtonSums run() {
    const Terms terms = find_terms();
    const Array curvatures = store(device_, terms.curvature);
    const Array residuals = store(device_, terms.residual);
    // Rows without weight give NaN, which a total skips.
    const Expr pearson = operation("/", {terms.residual * terms.residual, terms.curvature});
    const std::vector<Summary> totals = device_.arrays().reduce(
        {{terms.log_likelihood, Statistic::kTotal}, {pearson, Statistic::kTotal}});
    const Summary& value = totals.front();
    const std::vector<double> slopes = design_.transposed_times(residuals);
    add_plain(curvatures);
    sums_.log_likelihood = value.missing != 0 ? std::nan("") : value.total.value();
    sums_.pearson = totals.back().total.value();
    for (const PlainColumn& column : columns_.plain) {
      sums_.gradient[column.place] = column.scale * slopes[column.source];
    }
    for (const MixedColumn& mixture : columns_.mixtures)
      add_mixture(mixture, curvatures, residuals);
    return std::move(sums_);
  }

 private:
  struct Terms {
    Expr log_likelihood;
    Expr residual;
    Expr curvature;
  };

  [[nodiscard]] Terms find_terms() const {
    using namespace families;
    const Array eta = design_.with_offset(predictors());
    const auto weighted = [&](Quantity quantity) {
      return design_.weighted(find_quantity(family_, quantity, eta, design_.y_));
    };
    if (point_.from_response) return {scalar(0), weighted(FIRST_SCORE), weighted(FIRST_CURVATURE)};
    const bool is_relative = !traits_of(family_).is_proportion;
    return {is_relative ? weighted(HALF_DEVIANCE) * scalar(-1) : weighted(LOG_LIKELIHOOD),
            weighted(SCORE), weighted(CURVATURE)};
  }

  [[nodiscard]] Expr values_of(const MixedColumn& mixture) const {
    host().poll_interrupt();
    const Expr shift = scalar(mixture.shift);
    return mixture.slopes.empty() ? shift : design_.times(mixture.slopes).expression() + shift;
  }

  // A mixture's rounding must be the same in every pass, so its slopes are not merged with others.
  [[nodiscard]] Expr predictors() const {
    std::vector<double> slopes(stored_);
    for (const PlainColumn& column : columns_.plain) {
      slopes[column.source] += column.scale * point_.coefficients[column.place];
    }
    const Array sum = design_.times(slopes);
    for (const MixedColumn& mixture : columns_.mixtures) {
      const double coefficient = point_.coefficients[mixture.place];
      if (coefficient == 0) continue;
      device_.arrays().evaluate(sum.expression() + values_of(mixture) * scalar(coefficient),
                                *sum.buffer);
    }
    return sum.expression();
  }

  double& information(Size row, Size column) { return sums_.information[width_ * column + row]; }

  void add_plain(const Array& curvatures) {
    if (columns_.plain.empty()) {
      sums_ = NewtonSums(width_);
      return;
    }
    std::vector<double> scales(stored_);
    for (const PlainColumn& column : columns_.plain) scales[column.source] = column.scale;
    const std::vector<GramPiece> pieces = cut_into_pieces(design_.column_starts_);
    const Array on_device = store(device_, host_vector(scales.data(), kDouble, stored_));
    const Array result =
        allocate_array(device_, kDouble, static_cast<Size>(pieces.size()) * stored_);
    device_.linalg().weighted_gram(
        {design_.x_.by_rows, design_.x_.by_columns, *curvatures.buffer, *on_device.buffer, pieces},
        *result.buffer);
    // These take the host a while, in which the device works.
    sums_ = NewtonSums(width_);
    std::vector<double>& gram = design_.gram_;
    gram.resize(result.length);
    device_.download(gram.data(), kDouble, *result.buffer, kDouble, 0, result.length);
    for (const GramPiece& piece : pieces) {
      for (Size j = 0; piece.destination != piece.column && j <= piece.column; ++j) {
        gram[piece.column * stored_ + j] += gram[piece.destination * stored_ + j];
      }
    }
    const std::vector<PlainColumn>& plain = columns_.plain;
    parallel_pieces(static_cast<Size>(plain.size()), kColumnsPerTask, [&](Size first, Size count) {
      for (const PlainColumn& row : plain) {
        for (Size k = first; k < first + count; ++k) {
          const auto [low, high] = std::minmax(row.source, plain[k].source);
          information(row.place, plain[k].place) = gram[high * stored_ + low] * scales[low];
        }
      }
    });
  }

  // Its products with the plain columns, with itself, and with the mixtures before it.
  void add_mixture(const MixedColumn& mixture, const Array& curvatures, const Array& residuals) {
    if (mixture.slopes.empty() && mixture.shift == 0) return;
    const Expr values = values_of(mixture);
    const Array weighted = copy(device_, curvatures.expression() * values);
    const std::vector<double> products = design_.transposed_times(weighted);
    const std::vector<Summary> sums =
        device_.arrays().reduce({{residuals.expression() * values, Statistic::kTotal},
                                 {weighted.expression() * values, Statistic::kTotal},
                                 {weighted.expression(), Statistic::kTotal}});
    const auto set = [&](Size other, double value) {
      information(other, mixture.place) = information(mixture.place, other) = value;
    };
    sums_.gradient[mixture.place] = sums[0].total.value();
    set(mixture.place, sums[1].total.value());
    for (const PlainColumn& column : columns_.plain) {
      set(column.place, column.scale * products[column.source]);
    }
    for (const MixedColumn& other : columns_.mixtures) {
      if (other.place == mixture.place) break;
      set(other.place, std::inner_product(other.slopes.begin(), other.slopes.end(),
                                          products.begin(), other.shift * sums[2].total.value()));
    }
  }

  SparseDesign& design_;
  Device& device_;
  Family family_;
  const NewtonPoint& point_;
  Size stored_;
  Size width_;
  PassColumns columns_;
  NewtonSums sums_{0};
};

Answer SparseDesign::answer_to(const NewtonQuery& query) {
  return Answer::of(NewtonPass(*this, query).run());
}

}  // namespace gpubase
