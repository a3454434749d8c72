// Two rows of one level of the first factor give an equation for the rest: their sums are equal.
// Each equation that is new expresses one level by others, as in Gauss's elimination. With two
// factors that is the search for connected parts. The arithmetic is modulo a prime, and so exact.

#include "models/absorbed/redundancy.h"

#include <algorithm>
#include <utility>

#include "runtime/host.h"
#include "runtime/random.h"

namespace gpubase {
namespace {

constexpr Size kRowsOfPoll = 64 * kKiB;
// The terms that the search may handle: this many, and some more for each row.
constexpr Size kLeastTerms = 200'000'000;
constexpr Size kWorkOfRow = 32;
constexpr Size kWorkOfPoll = 1 << 22;

struct Term {
  SparseIndex level;
  Size share;
};
using Form = std::vector<Term>;

constexpr Size kMinusOne = kWitnessModulus - 1;

Size product(Size a, Size b) { return a * b % kWitnessModulus; }

// By Fermat's little theorem.
Size reciprocal(Size x) {
  if (x == 1 || x == kMinusOne) return x;
  Size power = 1;
  for (Size exponent = kWitnessModulus - 2; exponent > 0; exponent /= 2, x = product(x, x)) {
    if (exponent % 2 == 1) power = product(power, x);
  }
  return power;
}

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
  [[nodiscard]] const std::vector<Size>& witness() const { return witness_; }

  [[nodiscard]] std::vector<SparseIndex> free_levels() const {
    std::vector<SparseIndex> levels;
    for (SparseIndex level = 0; level < panel_.rest_levels(); ++level) {
      if (!is_bound_[level]) levels.push_back(level);
    }
    return levels;
  }

  [[nodiscard]] Size witness_of(Size row) const {
    Size sum = 0;
    panel_.each_other(row, [&](Size level) { sum += witness_[level]; });
    return sum;
  }

  void equate(Size row, Size other) {
    // An equation that the witness obeys follows from those before it.
    if ((witness_of(row) - witness_of(other)) % kWitnessModulus == 0) return;
    equation_.clear();
    for (const auto& [own, sign] : {std::pair(row, Size{1}), std::pair(other, kMinusOne)}) {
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
    for (Size& value : witness_)
      value = static_cast<Size>(random_.uniform() * static_cast<double>(kWitnessModulus));
    for (auto level = bound_.rbegin(); level != bound_.rend(); ++level) {
      Size sum = 0;
      for (const Term& term : forms_[*level]) sum += product(term.share, witness_[term.level]);
      witness_[*level] = sum % kWitnessModulus;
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
    const auto add = [&](SparseIndex level, Size share) {
      touched_.push_back(level);
      sums_[level] += share;
    };
    for (const auto [level, share] : form) {
      if (!is_bound_[level]) add(level, share);
      for (const Term& term : forms_[level]) add(term.level, product(share, term.share));
      count_work(forms_[level]);
    }
    form.clear();
    for (const SparseIndex level : touched_) {
      const Size share = std::exchange(sums_[level], 0) % kWitnessModulus;
      if (share != 0) form.push_back({level, share});
    }
    touched_.clear();
  }

  // The factors with few levels come last, and stay free longest. So the forms stay short.
  void bind() {
    const Term pivot =
        *std::min_element(equation_.begin(), equation_.end(),
                          [](const Term& a, const Term& b) { return a.level < b.level; });
    const Size factor = kWitnessModulus - reciprocal(pivot.share);
    for (const Term& term : equation_) {
      if (term.level != pivot.level)
        forms_[pivot.level].push_back({term.level, product(term.share, factor)});
    }
    is_bound_[pivot.level] = true;
    bound_.push_back(pivot.level);
  }

  const Panel& panel_;
  std::vector<Form> forms_;
  std::vector<bool> is_bound_;
  std::vector<SparseIndex> bound_;
  std::vector<Size> sums_;
  std::vector<Size> witness_;
  Form equation_;
  std::vector<SparseIndex> touched_;
  std::vector<SparseIndex> pending_;
  RandomStream random_{1, 0};
  Size unwitnessed_ = 0;
  Size work_ = 0;
};

// Each other factor's parts with the first one.
Redundancy by_pairs(const Panel& panel, const double* weights) {
  Redundancy all{0, {}, {}, false};
  for (auto factor = panel.factors().begin() + 1; factor != panel.factors().end(); ++factor) {
    std::vector<bool> is_used(factor->levels);
    for (Size row = 0; row < panel.rows(); ++row) {
      if (weights == nullptr || weights[row] > 0) is_used[factor->codes[row]] = true;
    }
    const Size used = std::count(is_used.begin(), is_used.end(), true);
    const Redundancy own = find_redundancy(
        {panel.rows(), {panel.factors().front(), {factor->codes, factor->levels}}}, weights, used);
    all.count += own.count;
    for (const SparseIndex level : own.anchors)
      all.anchors.push_back(static_cast<SparseIndex>(factor->first + level));
  }
  return all;
}

}  // namespace

Redundancy find_redundancy(const Panel& panel, const double* weights, Size used_rest_levels) {
  Equations equations(panel);
  const SparseIndex* codes = panel.factors().front().codes;
  std::vector<SparseIndex> first_rows(panel.first_levels(), -1);
  const Size most_work = kLeastTerms + kWorkOfRow * panel.rows();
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
    if (equations.work() > most_work && panel.others() > 1) return by_pairs(panel, weights);
  }
  Redundancy found{used_rest_levels - equations.rank(), equations.free_levels(), {}, true};
  if (is_least()) return found;
  equations.renew_witness();
  for (const SparseIndex row : first_rows)
    found.witness.push_back(row >= 0 ? static_cast<double>(-equations.witness_of(row)) : 0);
  for (const Size value : equations.witness()) found.witness.push_back(static_cast<double>(value));
  return found;
}

}  // namespace gpubase
