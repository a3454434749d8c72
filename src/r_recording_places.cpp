// The steps of a recording that only move elements. R's own function first moves their positions,
// so these need know none of its rules.

#include <algorithm>
#include <climits>
#include <numeric>

#include "r_array.h"
#include "r_recording_values.h"
#include "recording/formulas.h"

using namespace gpubase;
using namespace gpubase::recording;
using r::Recorded;

namespace {

Tiles tiles_of(const Recorded& value) {
  if (value.mosaic != Recorded::kNone) return r::current_recording().mosaics().tiles(value.mosaic);
  Tiles tiles(value.length);
  for (int i = 0; i < value.length; ++i) tiles[i] = {value.step, i};
  return tiles;
}

SEXP make_mosaic(int version, Size length, bool is_logical, SEXP like) {
  return r::make_recorded({Recorded::kNone, version, Recorded::kNone, static_cast<int>(length)},
                          is_logical, like);
}

bool have_one_shape(SEXP a, SEXP b) {
  const auto kinds = {R_DimSymbol, R_DimNamesSymbol, R_NamesSymbol};
  return XLENGTH(a) == XLENGTH(b) && std::all_of(kinds.begin(), kinds.end(), [&](SEXP kind) {
           return R_compute_identical(Rf_getAttrib(a, kind), Rf_getAttrib(b, kind), 0) != FALSE;
         });
}

// As an index, NA chooses an element that is NA.
Term chosen_by(Term mask) { return call("|", mask, call("is.na", mask)); }

// Whether `mask` has a logical for each element of `x`, and is recorded, or is on a device while
// `x` is recorded.
bool is_mask_for(SEXP x, SEXP mask) {
  if (TYPEOF(mask) == LGLSXP && r::is_array(mask)) {
    return r::recorded_in(x) && XLENGTH(x) == XLENGTH(mask) &&
           r::guarded([&] { return r::device_holding(mask) != nullptr; });
  }
  const std::optional<Recorded> value = r::recorded_in(mask);
  return value && TYPEOF(mask) == LGLSXP && value->mask == Recorded::kNone && value->length > 1 &&
         r::is_operand(x) && XLENGTH(x) == value->length;
}

}  // namespace

// The integers from offset + 1 on, in the shape of `x`. A loop asks for the same ones in each turn,
// so the session keeps the last few.
// [[Rcpp::export(rng = false)]]
SEXP cpp_positions_like(SEXP x, double offset) {
  return r::guarded([&] {
    SEXP kept = offset == 0 ? R_ExternalPtrProtected(r::current_session()) : R_NilValue;
    const R_xlen_t count = Rf_xlength(kept);
    for (R_xlen_t i = 0; i < count && VECTOR_ELT(kept, i) != R_NilValue; ++i) {
      if (have_one_shape(x, VECTOR_ELT(kept, i))) return VECTOR_ELT(kept, i);
    }
    if (offset + static_cast<double>(XLENGTH(x)) > INT_MAX)
      throw Error(ErrorKind::kInput, "A recorded vector can have at most 2^31 - 1 elements.");
    const Rcpp::Shield<SEXP> positions(r::allocate_vector(INTSXP, XLENGTH(x)));
    std::iota(INTEGER(positions), INTEGER(positions) + XLENGTH(x), static_cast<int>(offset) + 1);
    r::copy_shape(x, positions);
    for (R_xlen_t i = count - 1; i >= 0; --i)
      SET_VECTOR_ELT(kept, i, i > 0 ? VECTOR_ELT(kept, i - 1) : static_cast<SEXP>(positions));
    return static_cast<SEXP>(positions);
  });
}

// The elements of all `parts` together at the `positions`, and in their shape. A position of 0
// gives 0.
// [[Rcpp::export(rng = false)]]
SEXP cpp_record_take(SEXP parts, const Rcpp::IntegerVector& positions) {
  return r::guarded([&] {
    Recording& recording = r::current_recording();
    Graph& graph = recording.graph();
    std::vector<Recorded> values;
    Size total = 0;
    bool is_logical = true;
    for (SEXP part : r::elements_of(parts)) {
      total += values.emplace_back(r::without_mask(part)).length;
      is_logical = is_logical && TYPEOF(part) == LGLSXP;
    }
    const auto is_inside = [total](int position) { return position >= 1 && position <= total; };
    const Size count = positions.size();
    const int* at = positions.begin();
    // Many rows that look a short mosaic up are one gather from it.
    if (values.size() == 1 && count >= kLeastDeviceLength && count > total &&
        values[0].mosaic != Recorded::kNone) {
      values[0].step = recording.mosaics().term(graph, values[0].mosaic).id;
      values[0].mosaic = Recorded::kNone;
    }
    const bool is_one_step = values.size() == 1 && values[0].mosaic == Recorded::kNone;
    if (is_one_step && std::all_of(at, at + count, is_inside)) {
      const Term taken = graph.gather({&graph, values[0].step},
                                      positions_from(count, [at](Size i) { return at[i] - 1; }));
      return r::make_recorded(taken, is_logical, positions);
    }
    const bool is_one_mosaic = values.size() == 1 && !is_one_step;
    Tiles joined;
    for (std::size_t k = 0; k < values.size() && !is_one_mosaic; ++k) {
      const Tiles own = tiles_of(values[k]);
      joined.insert(joined.end(), own.begin(), own.end());
    }
    const Tiles& all = is_one_mosaic ? recording.mosaics().tiles(values[0].mosaic) : joined;
    Tiles taken(count);
    for (Size i = 0; i < count; ++i) {
      taken[i] = is_inside(at[i]) ? all[at[i] - 1]
                                  : Tile{graph.number(at[i] == 0 ? 0 : double_na()).id, 0};
    }
    if (count <= 1) return r::make_recorded(assemble(graph, taken), is_logical, positions);
    return make_mosaic(recording.mosaics().add(std::move(taken)), count, is_logical, positions);
  });
}

// x[index] for a device array, of which only the range is read. NULL unless all of it is inside
// `x`, and it is the longer one, so that its positions repeat and have no inverse to be found.
// [[Rcpp::export(rng = false)]]
SEXP cpp_record_lookup(SEXP x, SEXP index) {
  return r::guarded([&] {
    Device* device = r::device_holding(index);
    if (device == nullptr || XLENGTH(index) <= XLENGTH(x) || XLENGTH(index) > INT_MAX)
      return R_NilValue;
    const Expr values = r::held_in(index).values;
    const Summary range = device->arrays().reduce({{values, Statistic::kRange}}).front();
    if (range.missing != 0 || range.least < 1 || range.greatest > static_cast<double>(XLENGTH(x)))
      return R_NilValue;
    Recording& recording = r::current_recording();
    const Expr positions = cast(values, DType::kInteger) - scalar(1, DType::kInteger);
    return r::make_recorded(
        recording.graph().gather(r::term_of(x), recording.adopt(store(*device, positions))),
        TYPEOF(x) == LGLSXP);
  });
}

// `x` with `value` at these of its positions. NULL if some are not in it.
// [[Rcpp::export(rng = false)]]
SEXP cpp_record_assignment(SEXP x, const Rcpp::IntegerVector& positions, SEXP value) {
  return r::guarded([&] {
    Mosaics& mosaics = r::current_recording().mosaics();
    const Recorded target = r::without_mask(x);
    const Tiles tiles = tiles_of(r::without_mask(value));
    const auto is_inside = [&](int position) { return position >= 1 && position <= target.length; };
    if (tiles.empty() || !std::all_of(positions.begin(), positions.end(), is_inside))
      return R_NilValue;
    const int version = mosaics.change(
        target.mosaic != Recorded::kNone ? target.mosaic : mosaics.add(tiles_of(target)),
        positions_from(positions.size(), [&](Size i) { return positions[i] - 1; }), tiles);
    return make_mosaic(version, target.length, TYPEOF(x) == LGLSXP && TYPEOF(value) == LGLSXP, x);
  });
}

// x[mask] without a guard. NULL unless it is such a mask for `x`, which has no names.
// [[Rcpp::export(rng = false)]]
SEXP cpp_record_selection(SEXP x, SEXP mask) {
  if (!is_mask_for(x, mask) || Rf_getAttrib(x, R_NamesSymbol) != R_NilValue) return R_NilValue;
  return r::guarded([&] {
    const Term test = r::term_of(mask);
    const Term values = choose(call("is.na", test), double_na(), r::term_of(x));
    const Recorded selection{values.id, Recorded::kNone, chosen_by(test).id,
                             static_cast<int>(values.length())};
    return r::make_recorded(selection, TYPEOF(x) == LGLSXP);
  });
}

// The same for x[mask] <- value, where that is one number or a selection by the same mask.
// [[Rcpp::export(rng = false)]]
SEXP cpp_record_masked_assignment(SEXP x, SEXP mask, SEXP value) {
  if (!is_mask_for(x, mask) || !r::is_operand(value)) return R_NilValue;
  return r::guarded([&] {
    const Term test = r::term_of(mask);
    const Id own = r::recorded_in(value).value_or(Recorded{}).mask;
    if (own != Recorded::kNone ? own != chosen_by(test).id : XLENGTH(value) != 1) return R_NilValue;
    return r::make_recorded(choose(call("is_true", test), r::unmasked_term(value), r::term_of(x)),
                            TYPEOF(x) == LGLSXP && TYPEOF(value) == LGLSXP, x);
  });
}
