#include "r_models_design.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <string_view>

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

// Rcpp's lists allocate for each element that is read, which a small design would notice.
SEXP element_named(SEXP list, std::string_view name) {
  SEXP names = Rf_getAttrib(list, R_NamesSymbol);
  for (R_xlen_t k = 0; k < Rf_xlength(names); ++k) {
    if (name == CHAR(STRING_ELT(names, k))) return VECTOR_ELT(list, k);
  }
  throw Error(ErrorKind::kInput, "The model's design lacks " + in_quotes(std::string(name)) + ".");
}

}  // namespace

Design r::design_of(const Rcpp::List& design) {
  Design result{to_size(Rf_asReal(element_named(design, "rows"))),
                {},
                claim_in(element_named(design, "claim"))};
  for (SEXP term : elements_of(element_named(design, "terms"))) {
    Design::Term& parts = result.terms.emplace_back();
    for (SEXP part : elements_of(term)) {
      const Design::Part& added = parts.emplace_back(
          Design::Part{expression_of(element_named(part, "values")),
                       to_size(Rf_asReal(element_named(part, "width"))),
                       expression_of(element_named(part, "table")),
                       Rf_asLogical(element_named(part, "is_constant")) == TRUE});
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
    return r::make_object(
        find_quantity(r::family_of(family), static_cast<families::Quantity>(quantity), eta,
                      response, thetas == R_NilValue ? Array{} : in_doubles(thetas)),
        r::shape_of(predictors));
  });
}

// The codes of the first family that gives `expected` on the CPU, or NULL. Those are its means,
// their slopes, the curvatures and half the deviances, one after another.
// [[Rcpp::export(rng = false)]]
SEXP cpp_matching_family(const std::vector<double>& predictors, const std::vector<double>& y,
                         const std::vector<double>& expected, double power, double theta,
                         double variance_power) {
  return r::guarded([&]() -> SEXP {
    using namespace families;
    using Rcpp::Named;
    constexpr std::array kQuantities{MEAN, SLOPE, CURVATURE, HALF_DEVIANCE};
    const std::size_t count = predictors.size();
    if (y.size() != count || expected.size() != kQuantities.size() * count) return R_NilValue;
    Device& cpu = open_device("cpu");
    const auto in_place = [&](const std::vector<double>& values) {
      return Array{&cpu, cpu.view(values.data(), 0).buffer, DType::kDouble,
                   static_cast<Size>(count)};
    };
    std::vector<double> found(count);
    const Array eta = in_place(predictors);
    const Array response = in_place(y);
    const Array result = in_place(found);
    const auto agrees = [&](const Family& family, std::size_t k) {
      // A small deviance is a difference of terms, which are large for a power near 1 or 2.
      const double noise = kQuantities.at(k) == HALF_DEVIANCE ? 1e-11 : 1e-14;
      const auto is_close = [noise](double ours, double theirs) {
        return std::abs(ours - theirs) <= 1e-9 * std::abs(theirs) + noise;
      };
      cpu.models().find_quantity(family, kQuantities.at(k), eta, response, {}, *result.buffer);
      return std::equal(found.begin(), found.end(), &expected[k * count], is_close);
    };
    for (int link = LOGIT; link <= POWER; ++link) {
      Family family = family_with(BINOMIAL, static_cast<LinkName>(link));
      if (link == POWER) family.power = power;
      family.variance_power = variance_power;
      // The means depend on the link alone.
      if (!agrees(family, 0)) continue;
      for (int distribution = BINOMIAL; distribution <= POWER_VARIANCE; ++distribution) {
        family.distribution = static_cast<Distribution>(distribution);
        family.theta = distribution == NEGATIVE_BINOMIAL ? theta : 1;
        if (agrees(family, 1) && agrees(family, 2) && agrees(family, 3)) {
          Rcpp::List codes =
              Rcpp::List::create(Named("distribution") = distribution, Named("link") = link,
                                 Named("power") = family.power, Named("theta") = family.theta,
                                 Named("typical") = family.typical);
          // The others keep the codes that saved fits have.
          if (distribution == POWER_VARIANCE) codes.push_back(variance_power, "variance_power");
          return codes;
        }
      }
    }
    return R_NilValue;
  });
}

// As anyNA() of doubles or integers, on all threads.
// [[Rcpp::export(rng = false)]]
bool cpp_has_nan(SEXP x) {
  const double* values = TYPEOF(x) == REALSXP ? REAL_RO(x) : nullptr;
  const int* whole = values == nullptr ? INTEGER_RO(x) : nullptr;
  return r::guarded([&] {
    constexpr Size kRange = 32 * kKiB;
    std::atomic<bool> has_nan{false};
    parallel_pieces(Rf_xlength(x), kRange, [&](Size first, Size count) {
      const auto is_nan = [](double value) { return std::isnan(value); };
      if (values != nullptr ? std::any_of(values + first, values + first + count, is_nan)
                            : std::count(whole + first, whole + first + count, NA_INTEGER) > 0)
        has_nan = true;
    });
    return has_nan.load();
  });
}
