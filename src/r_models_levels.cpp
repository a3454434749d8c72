// Numbers the values of a grouping variable.

#include <algorithm>
#include <atomic>
#include <cmath>
#include <vector>

#include "exec/pieces.h"
#include "r_call.h"

using namespace gpubase;

namespace {

constexpr Size kTaskValues = 64 * kKiB;
// The table has a place for each number from the least to the greatest.
constexpr Size kPlacesOfValue = 4;
constexpr Size kSmallTable = 4096;

struct Span {
  double least = HUGE_VAL;
  double greatest = -HUGE_VAL;
  bool is_whole = true;
};

bool is_whole(int x) { return x != NA_INTEGER; }
bool is_whole(double x) {
  return std::abs(x) < 0x1p53 && x == static_cast<double>(static_cast<Size>(x));
}

template <class Value>
Span span_of(const Value* values, Size length) {
  std::vector<Span> parts(ceil_div(length, kTaskValues));
  run_ranges(length, kTaskValues, [&](Size first, Size count) {
    Value least = values[first];
    Value greatest = least;
    bool all_are_whole = true;
    for (Size k = first; k < first + count; ++k) {
      least = std::min(least, values[k]);
      greatest = std::max(greatest, values[k]);
      all_are_whole &= is_whole(values[k]);
    }
    parts[first / kTaskValues] = {static_cast<double>(least), static_cast<double>(greatest),
                                  all_are_whole};
  });
  Span all;
  for (const Span& part : parts) {
    all = {std::min(all.least, part.least), std::max(all.greatest, part.greatest),
           all.is_whole && part.is_whole};
  }
  return all;
}

template <class Value>
SEXP rank_by_table(SEXP x, const Value* values) {
  const Size length = Rf_xlength(x);
  const Span span = span_of(values, length);
  const auto room = static_cast<double>(kSmallTable + kPlacesOfValue * length);
  if (length == 0 || !span.is_whole || span.greatest - span.least >= room) return R_NilValue;
  const auto least = static_cast<Size>(span.least);
  std::vector<std::atomic<int>> table(static_cast<Size>(span.greatest) - least + 1);
  run_ranges(length, kTaskValues, [&](Size first, Size count) {
    for (Size k = first; k < first + count; ++k) {
      std::atomic<int>& place = table[static_cast<Size>(values[k]) - least];
      if (place.load(std::memory_order_relaxed) == 0) place.store(1, std::memory_order_relaxed);
    }
  });
  std::vector<Value> distinct;
  for (std::size_t k = 0; k < table.size(); ++k) {
    if (table[k].load(std::memory_order_relaxed) == 0) continue;
    distinct.push_back(static_cast<Value>(least + static_cast<Size>(k)));
    table[k].store(static_cast<int>(distinct.size()), std::memory_order_relaxed);
  }
  const bool is_coded = TYPEOF(x) == INTSXP && least == 1 && distinct.size() == table.size();
  const Rcpp::Shield<SEXP> codes(is_coded ? x : r::allocate_vector(INTSXP, length));
  int* found = is_coded ? nullptr : INTEGER(codes);
  run_ranges(is_coded ? 0 : length, kTaskValues, [&](Size first, Size count) {
    for (Size k = first; k < first + count; ++k)
      found[k] = table[static_cast<Size>(values[k]) - least].load(std::memory_order_relaxed);
  });
  return Rcpp::List::create(Rcpp::Named("distinct") = distinct,
                            Rcpp::Named("codes") = static_cast<SEXP>(codes));
}

}  // namespace

// As ranked_values(), or NULL unless `x` has whole numbers that lie close together.
// [[Rcpp::export(rng = false)]]
SEXP cpp_rank_whole_numbers(SEXP x) {
  return r::guarded([&]() -> SEXP {
    if (TYPEOF(x) == INTSXP) return rank_by_table(x, INTEGER_RO(x));
    return TYPEOF(x) == REALSXP ? rank_by_table(x, REAL_RO(x)) : R_NilValue;
  });
}
