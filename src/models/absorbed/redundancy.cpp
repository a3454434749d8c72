// Two rows of one level of the first factor give an equation for the rest: their sums are equal.
// Each equation that is new expresses one level by others, as in Gauss's elimination. With two
// factors that is the search for connected parts.

#include "models/absorbed/redundancy.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "runtime/host.h"
#include "runtime/random.h"

namespace gpubase {
namespace {

constexpr double kZero = 1e-9;
constexpr double kLeastPivotShare = 0.1;
constexpr Size kRowsOfPoll = 64 * kKiB;
// The terms that the search may handle: this many, and some more for each row.
constexpr Size kLeastWork = 200'000'000;
constexpr Size kWorkOfRow = 32;
constexpr Size kWorkOfPoll = 1 << 22;

struct Term {
  SparseIndex level;
  double share;
};
using Form = std::vector<Term>;

class Equations {
 public:
  explicit Equations(const Panel& panel)
      : panel_(panel),
        forms_(panel.rest_levels()),
        is_bound_(panel.rest_levels()),
        sums_(panel.rest_levels()),
        witness_(panel.rest_levels()) {
    renew_witness();
  }

  [[nodiscard]] Size rank() const { return static_cast<Size>(bound_.size()); }
  [[nodiscard]] Size work() const { return work_; }
  [[nodiscard]] const std::vector<double>& witness() const { return witness_; }

  [[nodiscard]] double witness_of(Size row) const {
    double sum = 0;
    panel_.each_other(row, [&](Size level) { sum += witness_[level]; });
    return sum;
  }

  void equate(Size row, Size other) {
    // An equation that the witness obeys follows from those before it.
    if (std::abs(witness_of(row) - witness_of(other)) < kZero) return;
    equation_.clear();
    for (const auto& [own, sign] : {std::pair(row, 1.0), std::pair(other, -1.0)}) {
      panel_.each_other(own, [&, share = sign](Size level) {
        update(static_cast<SparseIndex>(level));
        equation_.push_back({static_cast<SparseIndex>(level), share});
      });
    }
    substitute(equation_);
    if (!equation_.empty()) bind();
    if (++unwitnessed_ > panel_.rest_levels()) renew_witness();
  }

  // Later levels are expressed by levels that were free then, so those get their values first.
  void renew_witness() {
    for (double& value : witness_) value = 1 + random_.uniform();
    for (auto level = bound_.rbegin(); level != bound_.rend(); ++level) {
      double sum = 0;
      for (const Term& term : forms_[*level]) sum += term.share * witness_[term.level];
      witness_[*level] = sum;
      count_work(forms_[*level]);
    }
    unwitnessed_ = 0;
  }

 private:
  void count_work(const Form& form) {
    const Size before = std::exchange(work_, work_ + static_cast<Size>(form.size()));
    if (before / kWorkOfPoll != work_ / kWorkOfPoll) host().poll_interrupt();
  }

  [[nodiscard]] bool is_stale(SparseIndex level) const {
    const auto is_bound = [&](const Term& term) { return is_bound_[term.level]; };
    return std::any_of(forms_[level].begin(), forms_[level].end(), is_bound);
  }

  // Makes the level's form one of free levels.
  void update(SparseIndex first) {
    if (is_stale(first)) pending_.push_back(first);
    while (!pending_.empty()) {
      const SparseIndex level = pending_.back();
      const std::size_t before = pending_.size();
      for (const Term& term : forms_[level]) {
        if (is_stale(term.level)) pending_.push_back(term.level);
        count_work(forms_[term.level]);
      }
      if (pending_.size() > before) continue;
      substitute(forms_[level]);
      pending_.pop_back();
    }
  }

  // The forms of its levels are up to date.
  void substitute(Form& form) {
    const auto add = [&](SparseIndex level, double share) {
      touched_.push_back(level);
      sums_[level] += share;
    };
    for (const auto [level, share] : form) {
      if (!is_bound_[level]) add(level, share);
      for (const Term& term : forms_[level]) add(term.level, share * term.share);
      count_work(forms_[level]);
    }
    form.clear();
    for (const SparseIndex level : touched_) {
      const double share = std::exchange(sums_[level], 0);
      if (std::abs(share) > kZero) form.push_back({level, share});
    }
    touched_.clear();
  }

  // The factors with few levels come last, and stay free longest. So the forms stay short.
  void bind() {
    double largest = 0;
    for (const Term& term : equation_) largest = std::max(largest, std::abs(term.share));
    const auto order = [&](const Term& term) {
      return std::pair(std::abs(term.share) < kLeastPivotShare * largest, term.level);
    };
    const Term pivot =
        *std::min_element(equation_.begin(), equation_.end(),
                          [&](const Term& a, const Term& b) { return order(a) < order(b); });
    for (const Term& term : equation_) {
      if (term.level != pivot.level)
        forms_[pivot.level].push_back({term.level, -term.share / pivot.share});
    }
    is_bound_[pivot.level] = true;
    bound_.push_back(pivot.level);
  }

  const Panel& panel_;
  std::vector<Form> forms_;
  std::vector<bool> is_bound_;
  std::vector<SparseIndex> bound_;
  std::vector<double> sums_;
  std::vector<double> witness_;
  Form equation_;
  std::vector<SparseIndex> touched_;
  std::vector<SparseIndex> pending_;
  RandomStream random_{1, 0};
  Size unwitnessed_ = 0;
  Size work_ = 0;
};

// Each other factor's parts with the first one.
Size count_parts(const Panel& panel, const double* weights) {
  Size parts = 0;
  for (auto factor = panel.factors().begin() + 1; factor != panel.factors().end(); ++factor) {
    std::vector<bool> is_used(factor->levels);
    for (Size row = 0; row < panel.rows(); ++row) {
      if (weights == nullptr || weights[row] > 0) is_used[factor->codes[row]] = true;
    }
    const Size used = std::count(is_used.begin(), is_used.end(), true);
    parts +=
        find_redundancy({panel.rows(), {panel.factors().front(), *factor}}, weights, used).count;
  }
  return parts;
}

}  // namespace

Redundancy find_redundancy(const Panel& panel, const double* weights, Size used_rest_levels) {
  Equations equations(panel);
  const SparseIndex* codes = panel.factors().front().codes;
  std::vector<SparseIndex> first_rows(panel.first_levels(), -1);
  const Size most_work = kLeastWork + kWorkOfRow * panel.rows();
  // Each other factor can always give a constant to the first.
  const auto is_least = [&] { return used_rest_levels - equations.rank() == panel.others(); };
  for (SparseIndex row = 0; row < panel.rows() && !is_least(); ++row) {
    if (row % kRowsOfPoll == 0) host().poll_interrupt();
    if (weights != nullptr && weights[row] == 0) continue;
    SparseIndex& first = first_rows[codes[row]];
    if (first < 0) {
      first = row;
    } else {
      equations.equate(row, first);
    }
    if (equations.work() > most_work && panel.others() > 1)
      return {count_parts(panel, weights), {}, false};
  }
  Redundancy found{used_rest_levels - equations.rank(), {}, true};
  if (is_least()) return found;
  equations.renew_witness();
  for (const SparseIndex row : first_rows)
    found.witness.push_back(row >= 0 ? -equations.witness_of(row) : 0);
  found.witness.insert(found.witness.end(), equations.witness().begin(), equations.witness().end());
  return found;
}

}  // namespace gpubase
