#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "models/family_traits.h"
#include "models/query.h"

namespace gpubase {

struct ColumnRange {
  double least = 1;
  double greatest = 1;
  double mean = 1;
};

enum class Precision : std::uint8_t { kAuto, kDouble, kMixed };

// The checked data of a regression.
class ModelData {
 public:
  // `intercept` asks for a column of ones in front, unless the rows have one somewhere.
  ModelData(std::unique_ptr<Rows> rows, bool intercept, const Family& family = kLogistic,
            Precision precision = Precision::kDouble);

  [[nodiscard]] const Family& family() const { return family_; }
  [[nodiscard]] FamilyTraits traits() const { return traits_of(family_); }
  void set_theta(double theta) { family_.theta = theta; }

  [[nodiscard]] Size coefficients() const { return static_cast<Size>(ranges_.size()); }
  // Those of a point of a pass for values or gradients.
  [[nodiscard]] Size parameters() const { return coefficients() + family_.shared_count; }
  // Whether the first coefficient is an intercept, whose column passes do not read.
  [[nodiscard]] bool leads_with_ones() const { return ones_ == 0; }
  [[nodiscard]] bool added_intercept() const { return added_intercept_; }
  // The first coefficient whose column is all ones, or -1.
  [[nodiscard]] Size ones() const { return ones_; }
  [[nodiscard]] Device* sparse_device() const { return rows_->sparse_device(); }
  [[nodiscard]] bool is_resident() const { return rows_->is_resident(); }
  // One for each coefficient.
  [[nodiscard]] const std::vector<ColumnRange>& ranges() const { return ranges_; }
  // Without the rows of weight 0, whose values could put a centre far from those that count.
  [[nodiscard]] std::vector<ColumnRange> weighted_ranges() const;
  [[nodiscard]] std::vector<double> standard_deviations() const;
  [[nodiscard]] const ResponseTotals& totals() const { return totals_; }

  // Whether the likelihood rises for ever along this direction of the coefficients.
  [[nodiscard]] bool is_separated_by(const std::vector<double>& direction) const;

  // See NewtonQuery.
  [[nodiscard]] NewtonSums newton_pass(NewtonPoint point,
                                       std::optional<std::vector<double>> rotation = {}) const;
  // The log-likelihood at each column of parameters.
  [[nodiscard]] std::vector<double> values(std::vector<double> points) const;

  // Whether Newton's first steps should be in floats, and whether a sampler should have an anchor.
  [[nodiscard]] bool wants_rough_steps() const;
  [[nodiscard]] bool wants_anchor(bool has_many_passes) const;

  [[nodiscard]] Regression regression() const;
  [[nodiscard]] Answer ask(const Query& query) const;
  [[nodiscard]] std::unique_ptr<GradientPass> gradient_pass(const Regression& regression,
                                                            int chains,
                                                            const ChainRows& rows = {}) const {
    return rows_->gradient_pass(regression, chains, rows);
  }
  [[nodiscard]] std::unique_ptr<GradientPass> remainder_pass(const AnchorQuery& anchor, int chains,
                                                             const ChainRows& rows = {}) const {
    return rows_->remainder_pass(anchor, chains, rows);
  }
  [[nodiscard]] bool draw(RowSample& sample, double share) const {
    return rows_->draw(sample, share);
  }

 private:
  [[nodiscard]] bool is_mixed() const;

  std::unique_ptr<Rows> rows_;
  Family family_;
  Precision precision_;
  mutable int passes_ = 0;
  bool added_intercept_ = false;
  Size ones_ = -1;
  std::vector<ColumnRange> ranges_;
  ResponseTotals totals_;
};

}  // namespace gpubase
