#include <algorithm>

#include "array/sorting.h"
#include "r_array.h"

using namespace gpubase;

namespace {

Array keys_of(SEXP x) {
  const r::Held& held = r::held_in(x);
  return store_keys(*held.device, held.values);
}

}  // namespace

// A list of the `values` and the `order` of each run of `length`.
// [[Rcpp::export(rng = false)]]
SEXP cpp_sort(SEXP x, double length, bool is_descending, bool has_missing_first, bool with_order) {
  return r::guarded([&]() -> SEXP {
    const Array keys = keys_of(x);
    const Sorted sorted =
        sort_runs(keys, r::to_size(length), {is_descending, has_missing_first}, with_order);
    const Rcpp::Shield<SEXP> values(
        r::make_object({keys.device, sorted.values, keys.type, keys.length}));
    const Rcpp::Shield<SEXP> order(
        with_order ? r::make_object({keys.device, sorted.order, DType::kInteger, keys.length})
                   : R_NilValue);
    return Rcpp::List::create(Rcpp::_["values"] = static_cast<SEXP>(values),
                              Rcpp::_["order"] = static_cast<SEXP>(order));
  });
}

// `ranks` count from 1.
// [[Rcpp::export(rng = false)]]
std::vector<double> cpp_order_statistics(SEXP x, double present, const std::vector<double>& ranks) {
  return r::guarded([&] {
    std::vector<Size> from_zero;
    from_zero.reserve(ranks.size());
    for (const double rank : ranks) from_zero.push_back(r::to_size(rank) - 1);
    std::vector<Size> distinct = from_zero;
    std::sort(distinct.begin(), distinct.end());
    distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());
    const std::vector<double> found = order_statistics(keys_of(x), r::to_size(present), distinct);
    std::vector<double> values;
    values.reserve(ranks.size());
    for (const Size rank : from_zero)
      values.push_back(
          found[std::lower_bound(distinct.begin(), distinct.end(), rank) - distinct.begin()]);
    return values;
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_search(SEXP x, SEXP sorted, bool counts_equal) {
  return r::guarded([&] {
    Device& device = r::choose_device(R_NilValue, {x, sorted});
    return r::make_object(device,
                          search_sorted(r::held_in(x).values, keys_of(sorted), counts_equal));
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_match(SEXP x, SEXP table) {
  return r::guarded([&] {
    Device& device = r::choose_device(R_NilValue, {x, table});
    return r::make_object(device, match(keys_of(x), keys_of(table)));
  });
}

// NULL if the device has nothing better than matching.
// [[Rcpp::export(rng = false)]]
SEXP cpp_unique(SEXP x) {
  return r::guarded([&] {
    const Array keys = keys_of(x);
    const Expr distinct = unique(keys);
    return distinct ? r::make_object(*keys.device, distinct) : R_NilValue;
  });
}
