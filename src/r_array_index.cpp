// `[` and `[<-`. An index is a symbol for the whole axis, or numbers or a mask that are at hand.
// R turns any other into a selection, as R/array-selection.R describes, and calls again.

#include <algorithm>
#include <optional>

#include "array/fusion.h"
#include "r_array_altrep.h"
#include "r_array_plain.h"

using namespace gpubase;

namespace {

// A device index of at most this length is fetched, which costs less than its checks there.
constexpr Size kShortIndex = 64;
// Up to here, one loop over an index in the host's memory beats the several passes of a device.
constexpr Size kShortOnHost = Size{1} << 14;

bool is_cpu(const Device& device) { return device.info().backend == "cpu"; }

// Positions from 0, where -1 is none.
struct Selection {
  Places places;
  // Empty for neighbours, and if the positions are on the device.
  std::vector<Size> on_host;
  // Whether R knows positions on the device to be distinct, with none missing.
  bool is_checked = false;

  // For positions that are not on the device.
  [[nodiscard]] Size position(Size i) const {
    return on_host.empty() ? places.first + i : on_host[i];
  }

  // Uploads the positions.
  [[nodiscard]] Places on(Device& device) const {
    if (on_host.empty()) return places;
    const Expr at = host_vector(on_host.data(), DType::kIndex, places.count);
    return {places.count, 0, store(device, at).expression()};
  }

  [[nodiscard]] bool is_distinct() const {
    if (places.at) return is_checked;
    std::vector<Size> sorted = on_host;
    if (!std::is_sorted(sorted.begin(), sorted.end())) std::sort(sorted.begin(), sorted.end());
    return (sorted.empty() || sorted.front() >= 0) &&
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

// Whether `index`, which has no class or is an array, is cheap to read for an array on `device`.
bool is_at_hand(Device& device, SEXP index) {
  if (XLENGTH(index) <= kShortIndex) return true;
  const bool is_short = XLENGTH(index) <= kShortOnHost;
  if (Rf_isObject(index) == FALSE) return is_short;
  return is_short && is_cpu(device) && &r::home_of(index) == &device;
}

std::vector<int> fetch_integers(SEXP index) {
  std::vector<int> values(XLENGTH(index));
  r::read_values(index, 0, XLENGTH(index), values.data());
  return values;
}

// The positions from 1 at which `mask` is TRUE.
std::vector<int> true_positions(std::vector<int> mask) {
  std::size_t count = 0;
  for (std::size_t i = 0; i < mask.size(); ++i) {
    const bool is_true = mask[i] != 0 && mask[i] != NA_LOGICAL;
    mask[count] = static_cast<int>(i) + 1;
    count += is_true ? 1 : 0;
  }
  mask.resize(count);
  return mask;
}

std::optional<Selection> select_true(std::vector<int> mask) {
  const auto extent = static_cast<Size>(mask.size());
  if (std::find(mask.begin(), mask.end(), NA_LOGICAL) != mask.end()) return std::nullopt;
  const std::vector<int> positions = true_positions(std::move(mask));
  return select_numbers(positions.data(), static_cast<Size>(positions.size()), extent, false);
}

// For R's negative numbers.
std::optional<Selection> select_others(SEXP index, Size extent) {
  std::vector<int> is_kept(extent, 1);
  for (R_xlen_t i = 0; i < XLENGTH(index); ++i) {
    const double number = TYPEOF(index) == REALSXP ? REAL_ELT(index, i) : INTEGER_ELT(index, i);
    if (!(number <= -1 && -number <= static_cast<double>(extent))) return std::nullopt;
    is_kept[static_cast<Size>(-number) - 1] = 0;
  }
  return select_true(std::move(is_kept));
}

// For a matrix of integers with a column for each dimension.
std::optional<Selection> select_by_matrix(SEXP index, SEXP dim) {
  const std::vector<int> cells = fetch_integers(index);
  const Size count = XLENGTH(index) / XLENGTH(dim);
  Selection selection{{count, 0, nullptr}, std::vector<Size>(count)};
  for (R_xlen_t axis = XLENGTH(dim); axis-- > 0;) {
    const int extent = INTEGER_ELT(dim, axis);
    for (Size i = 0; i < count; ++i) {
      const int from_one = cells[axis * count + i];
      if (from_one < 1 || from_one > extent) return std::nullopt;
      selection.on_host[i] = selection.on_host[i] * extent + from_one - 1;
    }
  }
  return selection;
}

// `dim` is the array's if this is its only index, and else NULL.
std::optional<Selection> select_given(Device& device, SEXP index, Size extent, SEXP dim) {
  if (TYPEOF(index) == SYMSXP) return Selection{{extent, 0, nullptr}, {}};
  if (!r::is_number_vector(index) || !r::is_numbers(index)) return std::nullopt;
  const bool is_array = Rf_isObject(index) == TRUE;
  if (TYPEOF(index) == LGLSXP) {
    // On a GPU, an assignment through a mask needs no wait.
    const bool is_usable = XLENGTH(index) == extent && is_at_hand(device, index) &&
                           (!is_array || (is_cpu(device) && &r::home_of(index) == &device));
    return is_usable ? select_true(fetch_integers(index)) : std::nullopt;
  }
  // R takes a long sequence without expanding it.
  if (!is_at_hand(device, index) && (is_array || DATAPTR_OR_NULL(index) == nullptr))
    return std::nullopt;
  SEXP own_dim = r::dim_of(index);
  if (Rf_xlength(own_dim) == 2 && dim != R_NilValue && INTEGER_ELT(own_dim, 1) == XLENGTH(dim)) {
    return TYPEOF(index) == INTSXP ? select_by_matrix(index, dim) : std::nullopt;
  }
  // R checks whether floats can have counted so far.
  constexpr Size kExactInFloats = Size{1} << 24;
  if (extent >= kExactInFloats && is_array && r::type_of(index) == DType::kFloat)
    return std::nullopt;
  if (!is_array && XLENGTH(index) > 0 && Rf_asReal(index) < 0 && extent <= kShortOnHost)
    return select_others(index, extent);
  return select_numbers(index, extent, false);
}

std::optional<Selection> select_resolved(const Rcpp::List& resolved, Size extent) {
  const Size count = r::to_size(resolved["count"]);
  if (resolved.containsElementNamed("first")) {
    return Selection{{count, r::to_size(resolved["first"]), nullptr}, {}};
  }
  SEXP at = resolved["at"];
  const bool is_checked = resolved.containsElementNamed("is_checked");
  if (r::is_array(at)) return Selection{{count, 0, r::held_in(at).values}, {}, is_checked};
  return select_numbers(at, extent, true);
}

struct Subscripts {
  std::vector<Size> extents;
  std::vector<Selection> axes;

  [[nodiscard]] Places places(Device& device) const {
    const auto is_on_host = [](const Selection& axis) { return !axis.places.at; };
    const auto is_scattered = [](const Selection& axis) { return !axis.on_host.empty(); };
    if (axes.size() == 2 && is_cpu(device) && count() > 0 && count() <= kShortOnHost &&
        std::all_of(axes.begin(), axes.end(), is_on_host) &&
        std::any_of(axes.begin(), axes.end(), is_scattered))
      return cells().on(device);
    std::vector<Places> along;
    along.reserve(axes.size());
    for (const Selection& axis : axes) along.push_back(axis.on(device));
    return cross(device, along, extents);
  }

  // Of a matrix, whose rows and columns are known on the host.
  [[nodiscard]] Selection cells() const {
    const Selection& rows = axes[0];
    const Selection& columns = axes[1];
    Selection all{{rows.places.count * columns.places.count, 0, nullptr}, {}};
    all.on_host.resize(all.places.count);
    for (Size j = 0, at = 0; j < columns.places.count; ++j) {
      const Size column = columns.position(j);
      for (Size i = 0; i < rows.places.count; ++i) {
        const Size row = rows.position(i);
        all.on_host[at++] = row < 0 || column < 0 ? -1 : row + column * extents[0];
      }
    }
    return all;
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
        are_resolved ? select_resolved(index, extent)
                     : select_given(r::home_of(x), index, extent, rank == 1 ? dim : R_NilValue);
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
    return r::make_shape(R_NilValue, R_NilValue,
                         labelled.size() == 1 ? labels_of(labelled[0]) : R_NilValue);
  }
  const auto rank = static_cast<R_xlen_t>(kept.size());
  const Rcpp::Shield<SEXP> dim(Rf_allocVector(INTSXP, rank));
  for (R_xlen_t k = 0; k < rank; ++k) INTEGER(dim)[k] = extents[kept[k]];
  if (labelled.empty()) return r::make_shape(dim, R_NilValue, R_NilValue);
  const Rcpp::Shield<SEXP> labels(Rf_allocVector(VECSXP, rank));
  for (R_xlen_t k = 0; k < rank; ++k) SET_VECTOR_ELT(labels, k, labels_of(kept[k]));
  if (SEXP titles = Rf_getAttrib(dimnames, R_NamesSymbol); titles != R_NilValue) {
    const Rcpp::Shield<SEXP> own(Rf_allocVector(STRSXP, rank));
    for (R_xlen_t k = 0; k < rank; ++k) {
      SET_STRING_ELT(own, k, STRING_ELT(titles, static_cast<R_xlen_t>(kept[k])));
    }
    Rf_setAttrib(labels, R_NamesSymbol, own);
  }
  return r::make_shape(dim, labels, R_NilValue);
}

SEXP extracted_shape(Device& device, SEXP x, const std::vector<Selection>& axes, bool drop) {
  const auto rank = static_cast<R_xlen_t>(axes.size());
  const bool stays_array = Rf_xlength(Rf_getAttrib(x, R_DimSymbol)) == rank &&
                           (rank > 1 || axes[0].places.count > 1 || !drop);
  if (!stays_array) {
    const Rcpp::Shield<SEXP> names(
        selected_labels(device, axes[0], Rf_getAttrib(x, R_NamesSymbol)));
    return r::make_shape(R_NilValue, R_NilValue, names);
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
  return r::make_shape(dim, labels, R_NilValue);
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
    if (!subscripts || !r::is_flag(drop)) return R_NilValue;
    const r::Held held = r::held_in(x);
    Device& device = *held.device;
    Expr values = extract(device, held.values, subscripts->places(device));
    return r::make_object(device, std::move(values),
                          extracted_shape(device, x, subscripts->axes, LOGICAL_ELT(drop, 0) != 0));
  });
}

// which() of a plain mask without names that is in the host's memory. NULL for any other.
// [[Rcpp::export(rng = false)]]
SEXP cpp_which_if_plain(SEXP x) {
  return r::guarded([&] {
    if (TYPEOF(x) != LGLSXP || !r::are_plain({x}) || r::names_of(x) != R_NilValue)
      return R_NilValue;
    Device& device = r::home_of(x);
    if (!is_at_hand(device, x) || !is_cpu(device)) return R_NilValue;
    const std::vector<int> positions = true_positions(fetch_integers(x));
    const auto count = static_cast<Size>(positions.size());
    return r::make_object(store(device, host_vector(positions.data(), DType::kInteger, count)));
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_drop_if_plain(SEXP x) {
  return r::guarded([&] {
    SEXP dim = r::dim_of(x);
    if (!r::are_plain({x}) || dim == R_NilValue) return R_NilValue;
    const std::vector<int> extents(INTEGER(dim), INTEGER(dim) + XLENGTH(dim));
    if (std::count(extents.begin(), extents.end(), 1) == 0) return R_NilValue;
    const std::shared_ptr<Values> values = r::values_in(x);
    return r::make_object(values, without_single_extents(extents, r::dimnames_of(x)));
  });
}

// The shape of drop(x).
// [[Rcpp::export(rng = false)]]
SEXP cpp_dropped_shape(const std::vector<int>& extents, SEXP dimnames) {
  return without_single_extents(extents, dimnames);
}

// NULL unless the places are known to be distinct and inside `x`, and `value` fits them.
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
