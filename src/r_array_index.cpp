// `[` and `[<-`. An index is a symbol for the whole axis, or positive numbers. R turns any other
// into a selection, as R/array-selection.R describes, and calls again.

#include <algorithm>
#include <optional>

#include "array/fusion.h"
#include "r_array.h"
#include "r_array_altrep.h"

using namespace gpubase;

namespace {

// A device index of at most this length is fetched, which costs less than its checks there.
constexpr Size kShortIndex = 64;

// Positions from 0, where -1 is none.
struct Selection {
  Places places;
  // Empty for neighbours, and if the positions are on the device.
  std::vector<Size> on_host;

  // Uploads the positions.
  [[nodiscard]] Places on(Device& device) const {
    if (on_host.empty()) return places;
    const Expr at = host_vector(on_host.data(), DType::kIndex, places.count);
    return {places.count, 0, store(device, at).expression()};
  }

  [[nodiscard]] bool is_distinct() const {
    std::vector<Size> sorted = on_host;
    std::sort(sorted.begin(), sorted.end());
    return !places.at && (sorted.empty() || sorted.front() >= 0) &&
           std::adjacent_find(sorted.begin(), sorted.end()) == sorted.end();
  }
};

template <class Number>
std::optional<Selection> select_numbers(const Number* from_one, Size count, Size extent,
                                        bool allows_none) {
  const auto position = [&](Size i) {
    const auto number = static_cast<double>(from_one[i]);
    return number >= 1 && number < static_cast<double>(extent + 1) ? static_cast<Size>(number) - 1
                                                                   : -1;
  };
  const Size first = count > 0 ? position(0) : 0;
  Size neighbours = 0;
  while (first >= 0 && neighbours < count && position(neighbours) == first + neighbours)
    ++neighbours;
  if (neighbours == count) return Selection{{count, first, nullptr}, {}};
  Selection selection{{count, 0, nullptr}, std::vector<Size>(count)};
  for (Size i = 0; i < count; ++i) {
    selection.on_host[i] = position(i);
    if (selection.on_host[i] < 0 && !allows_none) return std::nullopt;
  }
  return selection;
}

std::optional<Selection> select_numbers(SEXP index, Size extent, bool allows_none) {
  const Size count = XLENGTH(index);
  const auto select = [&](const void* data) {
    return TYPEOF(index) == REALSXP
               ? select_numbers(static_cast<const double*>(data), count, extent, allows_none)
               : select_numbers(static_cast<const int*>(data), count, extent, allows_none);
  };
  if (!r::is_array(index)) return select(r::expression_of(index)->source.host);
  std::vector<double> fetched(count);
  r::read_values(index, 0, count, fetched.data());
  return select(fetched.data());
}

std::optional<Selection> select_given(SEXP index, Size extent) {
  if (TYPEOF(index) == SYMSXP) return Selection{{extent, 0, nullptr}, {}};
  if (TYPEOF(index) != REALSXP && TYPEOF(index) != INTSXP) return std::nullopt;
  // R takes a long sequence without expanding it.
  const bool is_at_hand = XLENGTH(index) <= kShortIndex ||
                          (Rf_isObject(index) == FALSE && DATAPTR_OR_NULL(index) != nullptr);
  const bool is_plain = (Rf_isObject(index) == FALSE || r::is_array(index)) &&
                        Rf_getAttrib(index, R_DimSymbol) == R_NilValue;
  // R checks whether floats can have counted so far.
  constexpr Size kExactInFloats = Size{1} << 24;
  if (extent >= kExactInFloats && r::is_array(index) && r::type_of(index) == DType::kFloat)
    return std::nullopt;
  return is_at_hand && is_plain ? select_numbers(index, extent, false) : std::nullopt;
}

std::optional<Selection> select_resolved(const Rcpp::List& resolved, Size extent) {
  const Size count = r::to_size(resolved["count"]);
  if (resolved.containsElementNamed("first")) {
    return Selection{{count, r::to_size(resolved["first"]), nullptr}, {}};
  }
  SEXP at = resolved["at"];
  if (r::is_array(at)) return Selection{{count, 0, r::held_in(at).values}, {}};
  return select_numbers(at, extent, true);
}

struct Subscripts {
  std::vector<Size> extents;
  std::vector<Selection> axes;

  [[nodiscard]] Places places(Device& device) const {
    std::vector<Places> along;
    along.reserve(axes.size());
    for (const Selection& axis : axes) along.push_back(axis.on(device));
    return cross(device, along, extents);
  }

  [[nodiscard]] double count() const {
    double product = 1;
    for (const Selection& axis : axes) product *= static_cast<double>(axis.places.count);
    return product;
  }
};

std::optional<Subscripts> parse_subscripts(SEXP x, SEXP indices, bool are_resolved) {
  if (!r::is_number_vector(x) || !r::is_array(x)) return std::nullopt;
  SEXP dim = Rf_getAttrib(x, R_DimSymbol);
  const R_xlen_t rank = XLENGTH(indices);
  if (rank == 0 || (rank > 1 && rank != Rf_xlength(dim))) return std::nullopt;
  Subscripts subscripts;
  for (R_xlen_t k = 0; k < rank; ++k) {
    const Size extent = rank == 1 ? XLENGTH(x) : INTEGER_ELT(dim, k);
    SEXP index = VECTOR_ELT(indices, k);
    std::optional<Selection> axis =
        are_resolved ? select_resolved(index, extent) : select_given(index, extent);
    if (!axis) return std::nullopt;
    subscripts.extents.push_back(extent);
    subscripts.axes.push_back(std::move(*axis));
  }
  r::to_size(subscripts.count());
  return subscripts;
}

SEXP selected_labels(Device& device, const Selection& selection, SEXP labels) {
  if (labels == R_NilValue) return labels;
  const Places& places = selection.places;
  if (!places.at && selection.on_host.empty() && places.count == XLENGTH(labels)) return labels;
  std::vector<Size> fetched(places.at ? places.count : 0);
  if (places.at) Values(device, places.at).read(0, places.count, fetched.data(), DType::kIndex);
  const std::vector<Size>& at = places.at ? fetched : selection.on_host;
  const Rcpp::Shield<SEXP> chosen(r::allocate_vector(STRSXP, places.count));
  for (Size i = 0; i < places.count; ++i) {
    const Size position = at.empty() ? places.first + i : at[i];
    const bool exists = position >= 0 && position < XLENGTH(labels);
    SET_STRING_ELT(chosen, i, exists ? STRING_ELT(labels, position) : NA_STRING);
  }
  return chosen;
}

SEXP make_shape(SEXP dim, SEXP dimnames, SEXP names) {
  if (dim == R_NilValue && names == R_NilValue) return R_NilValue;
  const char* parts[] = {"dim", "dimnames", "names", ""};
  SEXP shape = Rf_mkNamed(VECSXP, parts);
  SET_VECTOR_ELT(shape, 0, dim);
  SET_VECTOR_ELT(shape, 1, dimnames);
  SET_VECTOR_ELT(shape, 2, names);
  return shape;
}

// As drop(). `dimnames` is NULL, or has an element for each extent.
SEXP without_single_extents(const std::vector<int>& extents, SEXP dimnames) {
  std::vector<std::size_t> kept;
  std::vector<std::size_t> labelled;
  for (std::size_t k = 0; k < extents.size(); ++k) {
    if (extents[k] != 1) kept.push_back(k);
  }
  for (std::size_t k = 0; dimnames != R_NilValue && k < extents.size(); ++k) {
    const bool counts = extents[k] != 1 || kept.empty();
    if (counts && Rf_xlength(VECTOR_ELT(dimnames, static_cast<R_xlen_t>(k))) > 0)
      labelled.push_back(k);
  }
  const auto labels_of = [&](std::size_t k) {
    return VECTOR_ELT(dimnames, static_cast<R_xlen_t>(k));
  };
  // One element keeps a name only if no other axis offers one.
  if (kept.size() <= 1) {
    return make_shape(R_NilValue, R_NilValue,
                      labelled.size() == 1 ? labels_of(labelled[0]) : R_NilValue);
  }
  const auto rank = static_cast<R_xlen_t>(kept.size());
  const Rcpp::Shield<SEXP> dim(Rf_allocVector(INTSXP, rank));
  for (R_xlen_t k = 0; k < rank; ++k) INTEGER(dim)[k] = extents[kept[k]];
  if (labelled.empty()) return make_shape(dim, R_NilValue, R_NilValue);
  const Rcpp::Shield<SEXP> labels(Rf_allocVector(VECSXP, rank));
  for (R_xlen_t k = 0; k < rank; ++k) SET_VECTOR_ELT(labels, k, labels_of(kept[k]));
  if (SEXP titles = Rf_getAttrib(dimnames, R_NamesSymbol); titles != R_NilValue) {
    const Rcpp::Shield<SEXP> own(Rf_allocVector(STRSXP, rank));
    for (R_xlen_t k = 0; k < rank; ++k) {
      SET_STRING_ELT(own, k, STRING_ELT(titles, static_cast<R_xlen_t>(kept[k])));
    }
    Rf_setAttrib(labels, R_NamesSymbol, own);
  }
  return make_shape(dim, labels, R_NilValue);
}

SEXP extracted_shape(Device& device, SEXP x, const std::vector<Selection>& axes, bool drop) {
  const auto rank = static_cast<R_xlen_t>(axes.size());
  const bool stays_array = Rf_xlength(Rf_getAttrib(x, R_DimSymbol)) == rank &&
                           (rank > 1 || axes[0].places.count > 1 || !drop);
  if (!stays_array) {
    const Rcpp::Shield<SEXP> names(
        selected_labels(device, axes[0], Rf_getAttrib(x, R_NamesSymbol)));
    return make_shape(R_NilValue, R_NilValue, names);
  }
  SEXP dimnames = Rf_getAttrib(x, R_DimNamesSymbol);
  const Rcpp::Shield<SEXP> labels(Rf_shallow_duplicate(dimnames));
  std::vector<int> extents;
  for (R_xlen_t k = 0; k < rank; ++k) {
    if (axes[k].places.count > std::numeric_limits<int>::max()) {
      throw Error(ErrorKind::kInput, "An extent of the result would be above 2^31 - 1.");
    }
    extents.push_back(static_cast<int>(axes[k].places.count));
    if (dimnames == R_NilValue) continue;
    SET_VECTOR_ELT(labels, k, selected_labels(device, axes[k], VECTOR_ELT(dimnames, k)));
  }
  if (drop && rank > 1 && std::count(extents.begin(), extents.end(), 1) > 0) {
    return without_single_extents(extents, labels);
  }
  const Rcpp::Shield<SEXP> dim(Rcpp::wrap(extents));
  return make_shape(dim, labels, R_NilValue);
}

bool is_flag(SEXP x) {
  return TYPEOF(x) == LGLSXP && XLENGTH(x) == 1 && Rf_isObject(x) == FALSE &&
         LOGICAL_ELT(x, 0) != NA_LOGICAL;
}

// One R number is a scalar, and more stay in R's memory.
Expr replacement_of(Device& device, SEXP value) {
  return XLENGTH(value) == 1 || !device.info().has_doubles ? r::operand_of(device, value)
                                                           : r::expression_of(value);
}

}  // namespace

// NULL if R has to look at the arguments first.
// [[Rcpp::export(rng = false)]]
SEXP cpp_extract(SEXP x, SEXP indices, SEXP drop, bool are_resolved) {
  return r::guarded([&] {
    const std::optional<Subscripts> subscripts = parse_subscripts(x, indices, are_resolved);
    if (!subscripts || !is_flag(drop)) return R_NilValue;
    const r::Held held = r::held_in(x);
    Device& device = *held.device;
    Expr values = extract(device, held.values, subscripts->places(device));
    return r::make_object(device, std::move(values),
                          extracted_shape(device, x, subscripts->axes, LOGICAL_ELT(drop, 0) != 0));
  });
}

// The shape of drop(x).
// [[Rcpp::export(rng = false)]]
SEXP cpp_dropped_shape(const std::vector<int>& extents, SEXP dimnames) {
  return without_single_extents(extents, dimnames);
}

// NULL unless the places are known on the host, distinct and inside `x`, and `value` fits them.
// [[Rcpp::export(rng = false)]]
SEXP cpp_assign(SEXP x, SEXP indices, SEXP value, bool are_resolved) {
  return r::guarded([&] {
    const bool is_usable = r::is_number_vector(value) && XLENGTH(value) > 0 &&
                           (Rf_isObject(value) == FALSE || r::is_array(value)) &&
                           (TYPEOF(value) == RAWSXP) == (TYPEOF(x) == RAWSXP);
    const auto subscripts = is_usable ? parse_subscripts(x, indices, are_resolved) : std::nullopt;
    if (!subscripts) return R_NilValue;
    const Size count = r::to_size(subscripts->count());
    const std::vector<Selection>& axes = subscripts->axes;
    if (count == 0 || count % XLENGTH(value) != 0 ||
        !std::all_of(axes.begin(), axes.end(), std::mem_fn(&Selection::is_distinct))) {
      return R_NilValue;
    }
    Device& device = r::choose_device(R_NilValue, {x, value});
    const std::shared_ptr<Values> old = r::values_in(x);
    if (is_better_unstored(device, old->expression())) return R_NilValue;
    const Expr replacement = replacement_of(device, value);
    const DType type = type_on(device, common_type({old->expression(), replacement}));
    const Rcpp::Shield<SEXP> result(
        r::make_vector(old->assigned(type, subscripts->places(device), replacement)));
    SHALLOW_DUPLICATE_ATTRIB(result, x);
    device.pool().collect_if_due(0);
    return r::labelled(result, {type, device.info().id}, R_NilValue);
  });
}
