// The least squares of a model with absorbed effects.

#include "models/absorbed/absorber.h"
#include "models/absorbed/pruning.h"
#include "models/absorbed/redundancy.h"
#include "r_array.h"
#include "r_linalg_dense.h"
#include "r_models_design.h"
#include "runtime/registry.h"

using namespace gpubase;
using Rcpp::as;
using Rcpp::Named;

namespace {

// Of doubles, that a fit holds beside three copies of its columns and the codes.
constexpr Size kWorkingVectors = 16;

// The tables of levels have an idle first row.
Panel panel_of(const Rcpp::List& factors) {
  std::vector<Panel::Factor> given;
  Size rows = 0;
  for (const Rcpp::List factor : factors) {
    SEXP codes = factor["codes"];
    rows = Rf_xlength(codes);
    given.push_back({INTEGER_RO(codes), as<int>(factor["count"]) + Size{1}});
  }
  return {rows, std::move(given)};
}

const double* doubles_or_null(SEXP values) {
  return values == R_NilValue ? nullptr : REAL_RO(values);
}

Absorber& absorber_of(SEXP pointer) { return *Rcpp::XPtr<Absorber>(pointer).checked_get(); }

}  // namespace

// The rows count from 0. `weights` and `y` are doubles or NULL.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_uninformative_rows(const Rcpp::List& factors, SEXP weights, SEXP y, double low,
                                  double high) {
  return r::guarded([&] {
    Panel panel = panel_of(factors);
    const Dropped found =
        uninformative_rows(panel, doubles_or_null(weights), {doubles_or_null(y), low, high});
    return Rcpp::List::create(Named("singletons") = found.singletons,
                              Named("at_ends") = found.at_ends, Named("are_used") = found.are_used);
  });
}

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_redundancy(const Rcpp::List& factors, SEXP weights, double used_rest_levels) {
  return r::guarded([&] {
    const Redundancy found =
        find_redundancy(panel_of(factors), doubles_or_null(weights), r::to_size(used_rest_levels));
    return Rcpp::List::create(Named("count") = static_cast<double>(found.count),
                              Named("anchors") = found.anchors,
                              Named("modulus") = static_cast<double>(kWitnessModulus),
                              Named("witness") = found.witness, Named("is_exact") = found.is_exact);
  });
}

// Whether each level of the factor lies in one cluster, in the rows that have a weight.
// [[Rcpp::export(rng = false)]]
bool cpp_is_nested(SEXP codes, int count, SEXP clusters, SEXP weights) {
  if (codes == clusters) return true;
  return r::guarded([&] {
    const int* levels = INTEGER_RO(codes);
    const int* own = INTEGER_RO(clusters);
    const double* weight = doubles_or_null(weights);
    std::vector<int> homes(count + Size{1});
    for (Size row = 0, rows = Rf_xlength(codes); row < rows; ++row) {
      if (weight != nullptr && weight[row] == 0) continue;
      const int before = std::exchange(homes[levels[row]], own[row]);
      if (before != 0 && before != own[row]) return false;
    }
    return true;
  });
}

// The design's first column is left out. The CPU stands in for a device that lacks the room.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_absorber(const Rcpp::List& factors, const std::vector<int>& anchors,
                        const Rcpp::List& design, const std::string& device_id) {
  return r::guarded([&] {
    const Design given = r::design_of(design);
    const Size column_bytes = given.rows * size_of(DType::kDouble);
    const Size vectors = kWorkingVectors + 4 * given.columns() + factors.size();
    const MemoryPool& pool = open_device(device_id).pool();
    const bool fits = vectors * column_bytes <= pool.capacity() &&
                      given.columns() * column_bytes <= pool.largest_block();
    Device& device = open_device(fits ? device_id : "cpu");
    const Array whole = given.expand(device, 0, given.rows);
    const Array x = copy(device, slice(whole.expression(), given.rows, whole.length - given.rows));
    const Rcpp::XPtr<Absorber> made(new Absorber(open_device("cpu"), panel_of(factors), anchors, x),
                                    true, R_NilValue, factors);
    return Rcpp::List::create(Named("pointer") = made, Named("device") = device.info().id);
  });
}

// [[Rcpp::export(rng = false)]]
void cpp_absorber_release(SEXP pointer) {
  r::guarded([&] { Rcpp::XPtr<Absorber>(pointer).release(); });
}

// [[Rcpp::export(rng = false)]]
void cpp_absorber_weigh(SEXP pointer, SEXP weights) {
  r::guarded([&] { absorber_of(pointer).weigh(r::expression_of(weights)); });
}

// [[Rcpp::export(rng = false)]]
std::vector<double> cpp_level_weights(SEXP pointer) {
  return r::guarded([&] { return from_eigen(absorber_of(pointer).level_weights()); });
}

// Takes a new `response`, or a `rotation` of the columns, before it absorbs the effects.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_absorb(SEXP pointer, SEXP response, SEXP rotation, double tolerance) {
  return r::guarded([&] {
    Absorber& absorber = absorber_of(pointer);
    if (response != R_NilValue) absorber.set_response(r::expression_of(response));
    if (rotation != R_NilValue) absorber.rotate(r::matrix_of(rotation));
    const bool converged = absorber.absorb(tolerance);
    return Rcpp::List::create(Named("converged") = converged,
                              Named("gram") = r::matrix_in_r(absorber.gram()),
                              Named("first_squares") = from_eigen(absorber.first_squares()),
                              Named("sweeps") = static_cast<double>(absorber.sweeps()),
                              Named("has_factor") = absorber.has_factor());
  });
}

// Effects by `combinations` of the columns, without dimensions.
// [[Rcpp::export(rng = false)]]
SEXP cpp_absorbed_effects(SEXP pointer, SEXP combinations) {
  return r::guarded([&]() -> SEXP {
    const Absorber& absorber = absorber_of(pointer);
    const Rcpp::Shield<SEXP> effects(
        r::allocate_vector(REALSXP, absorber.effect_count() * Rf_ncols(combinations)));
    absorber.write_effects(r::matrix_of(combinations), REAL(effects));
    return effects;
  });
}

// The `point` has the slopes and then the effects.
// [[Rcpp::export(rng = false)]]
SEXP cpp_absorbed_predictors(SEXP pointer, const Rcpp::NumericVector& point) {
  return r::guarded([&] {
    const Absorber& absorber = absorber_of(pointer);
    const Size slopes = point.size() - absorber.effect_count();
    return r::make_object(absorber.device(),
                          absorber.predictors(Eigen::Map<const Vector>(point.begin(), slopes),
                                              point.begin() + slopes));
  });
}

// Rows by columns: `scores` times each column of `x` less its `projections` at the rows' levels.
// The factors have their `codes` on the device, and their `first` row in that table, from 1.
// [[Rcpp::export(rng = false)]]
SEXP cpp_within_scores(SEXP x, SEXP scores, SEXP projections, const Rcpp::List& factors) {
  return r::guarded([&] {
    const Array columns = r::array_of(x);
    const Array factor = r::array_of(scores);
    const Array table = r::array_of(projections);
    Device& device = *columns.device;
    const Size rows = factor.length;
    const Size width = columns.length / rows;
    const Array found = allocate_array(device, DType::kDouble, columns.length);
    device.arrays().evaluate(scalar(0, DType::kDouble, rows), *found.buffer);
    for (Size j = 1; j < width; ++j) {
      VectorSum sum(device);
      for (const Rcpp::List own : factors) {
        const Size first = j * (table.length / width) + as<int>(own["first"]) - 1;
        const Expr codes = cast(r::expression_of(own["codes"]), DType::kIndex);
        sum.add(gather(table.expression(), codes + index_scalar(first)));
      }
      const Expr within = slice(columns.expression(), j * rows, rows) - sum.total();
      device.arrays().evaluate(factor.expression() * within, *found.buffer, j * rows);
    }
    return r::make_object(found, r::shape_of(x));
  });
}

// [[Rcpp::export(rng = false)]]
std::vector<double> cpp_effect_variances(SEXP pointer, SEXP gradients) {
  return r::guarded(
      [&] { return from_eigen(absorber_of(pointer).effect_variances(r::matrix_of(gradients))); });
}
