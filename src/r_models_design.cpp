#include "r_models_design.h"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "models/backend.h"
#include "r_array.h"
#include "r_models_query.h"
#include "runtime/registry.h"
#include "runtime/threads.h"

using namespace gpubase;

namespace {

using Claim = std::shared_ptr<KeptDesign>;

// A claim that comes from a file has lost its address.
Claim claim_in(SEXP handle) {
  if (handle == R_NilValue) return nullptr;
  if (R_ExternalPtrAddr(handle) == nullptr) {
    R_RegisterCFinalizer(handle, [](SEXP pointer) {
      delete static_cast<Claim*>(R_ExternalPtrAddr(pointer));
      R_ClearExternalPtr(pointer);
    });
    R_SetExternalPtrAddr(handle, new Claim(std::make_shared<KeptDesign>()));
  }
  return *static_cast<Claim*>(R_ExternalPtrAddr(handle));
}

}  // namespace

Design r::design_of(const Rcpp::List& design) {
  Design result{to_size(design["rows"]), {}, claim_in(design["claim"])};
  for (const Rcpp::List term : Rcpp::List(design["terms"])) {
    Design::Term& parts = result.terms.emplace_back();
    for (const Rcpp::List part : term) {
      const Design::Part& added = parts.emplace_back(
          Design::Part{expression_of(part["values"]), to_size(part["width"]),
                       expression_of(part["table"]), Rcpp::as<bool>(part["is_constant"])});
      const Size rows = added.is_constant ? 1 : result.rows;
      if (added.values->length != rows * (added.table ? 1 : added.width)) {
        throw Error(ErrorKind::kInput, "The variables of the model differ in length.");
      }
    }
  }
  return result;
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_new_claim() { return R_MakeExternalPtr(nullptr, R_NilValue, R_NilValue); }

// `count` rows from `first` on, which counts from 0.
// [[Rcpp::export(rng = false)]]
SEXP cpp_design_rows(const Rcpp::List& description, double first, double count,
                     const std::string& device_id, SEXP shape) {
  return r::guarded([&] {
    Device& device = open_device(device_id);
    const Design design = r::design_of(description);
    if (design.is_worth_keeping(device)) (void)design.expand(device, 0, design.rows);
    return r::make_object(design.expand(device, r::to_size(first), r::to_size(count)), shape);
  });
}

// All the rows of a design on the host, as R's numbers.
// [[Rcpp::export(rng = false)]]
SEXP cpp_design_values(const Rcpp::List& description) {
  return r::guarded([&] {
    const Design design = r::design_of(description);
    const Rcpp::Shield<SEXP> values(r::allocate_vector(REALSXP, design.rows * design.columns()));
    Device& cpu = open_device("cpu");
    design.write(cpu, 0, design.rows, *cpu.view(REAL(values), 0).buffer);
    return static_cast<SEXP>(values);
  });
}

// `quantity` counts from 0 in family_codes.cl. `y` is recycled, and `thetas` may have one for each
// turn of it.
// [[Rcpp::export(rng = false)]]
SEXP cpp_row_quantity(const Rcpp::List& family, int quantity, SEXP predictors, SEXP y,
                      SEXP thetas) {
  return r::guarded([&] {
    Device& device = r::choose_device(R_NilValue, {predictors, y});
    const auto in_doubles = [&](SEXP x) {
      return store(device, cast(r::expression_of(x), DType::kDouble));
    };
    const Array eta = in_doubles(predictors);
    const Array response = y == R_NilValue ? eta : in_doubles(y);
    return r::make_object(find_quantity(r::family_of(family), quantity, eta, response,
                                        thetas == R_NilValue ? Array{} : in_doubles(thetas)),
                          r::shape_of(predictors));
  });
}

// The mean, its slope, the curvature and half the deviance on the CPU, one after another.
// [[Rcpp::export(rng = false)]]
std::vector<double> cpp_probe_family(const Rcpp::List& family,
                                     const std::vector<double>& predictors,
                                     const std::vector<double>& y) {
  return r::guarded([&] {
    using namespace families;
    Device& cpu = open_device("cpu");
    const auto count = static_cast<Size>(predictors.size());
    const auto in_place = [&](const double* data) {
      return Array{&cpu, cpu.view(data, 0).buffer, DType::kDouble, count};
    };
    std::vector<double> all(4 * count);
    const double* next = all.data();
    for (const int quantity : {MEAN, SLOPE, CURVATURE, HALF_DEVIANCE}) {
      cpu.models().find_quantity(r::family_of(family), quantity, in_place(predictors.data()),
                                 in_place(y.data()), {}, *in_place(next).buffer);
      next += count;
    }
    return all;
  });
}

// As anyNA() of doubles, on all threads.
// [[Rcpp::export(rng = false)]]
bool cpp_has_nan(SEXP x) {
  const double* values = REAL_RO(x);
  return r::guarded([&] {
    constexpr Size kRange = 32 * kKiB;
    std::atomic<bool> has_nan{false};
    parallel_pieces(Rf_xlength(x), kRange, [&](Size first, Size count) {
      const auto is_nan = [](double value) { return std::isnan(value); };
      if (std::any_of(values + first, values + first + count, is_nan)) has_nan = true;
    });
    return has_nan.load();
  });
}
