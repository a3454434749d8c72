#include "r_recording_values.h"

#include <R_ext/Altrep.h>
#include <R_ext/Rdynload.h>

#include <algorithm>
#include <climits>
#include <cstring>
#include <utility>

#include "r_array.h"
#include "r_array_altrep.h"
#include "recording/formulas.h"

namespace gpubase::r {
namespace {

using recording::Recording;

// The graph copies shorter vectors, and refers to R's memory for longer ones.
constexpr Size kLeastBorrowed = 1024;

// A vector's first datum is its session. The second is the bytes of a Recorded, or after a read a
// plain vector of its values.
R_altrep_class_t reals;
R_altrep_class_t logicals;
// Set while vector_in() looks through one of R's wrappers.
SEXP* probed = nullptr;

Session& session_of(SEXP vector) {
  return *static_cast<Session*>(R_ExternalPtrAddr(R_altrep_data1(vector)));
}

Recording& recording_of(SEXP vector) {
  const Session& session = session_of(vector);
  if (!session.recording) throw Error(ErrorKind::kInput, "The vector's recording has ended.");
  return *session.recording;
}

Recorded* value_of(SEXP vector) {
  SEXP state = R_altrep_data2(vector);
  return TYPEOF(state) == RAWSXP ? reinterpret_cast<Recorded*>(RAW(state)) : nullptr;
}

// Ours, which `x` is or which R has wrapped to give it other attributes. Null if there is none.
SEXP vector_in(SEXP x) {
  if (ALTREP(x) == 0 || (TYPEOF(x) != REALSXP && TYPEOF(x) != LGLSXP)) return nullptr;
  if (R_altrep_inherits(x, reals) != 0 || R_altrep_inherits(x, logicals) != 0) return x;
  // A wrapper may copy what it wraps when it is first asked.
  (void)DATAPTR_OR_NULL(x);
  SEXP found = nullptr;
  probed = &found;
  const void* answer = DATAPTR_OR_NULL(x);
  probed = nullptr;
  return found != nullptr && answer == found ? found : nullptr;
}

Term term_in(Recording& recording, const Recorded& value) {
  if (value.mosaic == Recorded::kNone) return {&recording.graph(), value.step};
  return recording.mosaics().term(recording.graph(), value.mosaic);
}

void resolve_mask(Recording& recording, Recorded& value) {
  if (value.mask == Recorded::kNone) return;
  const double* mask = recording.guard({&recording.graph(), value.mask});
  recording::Positions kept;
  for (int i = 0; i < value.length; ++i) {
    if (mask[i] == 1) kept.push_back(i);
  }
  const Term chosen = recording.graph().gather(term_in(recording, value), std::move(kept));
  value = {chosen.id, Recorded::kNone, Recorded::kNone, static_cast<int>(chosen.length())};
}

SEXP plain_vector(SEXPTYPE type, const double* values, Size length) {
  SEXP plain = allocate_vector(type, length);
  convert(data_of(plain), vector_type(plain), values, DType::kDouble, length);
  return plain;
}

Rcpp::Function our_function(const char* name) {
  return Rcpp::Environment::namespace_env("gpubase")[name];
}

// The plain vector that it is from now on.
SEXP read(SEXP vector) {
  if (value_of(vector) == nullptr) return R_altrep_data2(vector);
  serve_reader([&](bool may_call_r) {
    if (!may_call_r) throw Error(ErrorKind::kInput, "It is a recorded vector.");
    Session& session = session_of(vector);
    Recording& recording = recording_of(vector);
    resolve_mask(recording, *value_of(vector));
    const Term term = term_in(recording, *value_of(vector));
    const bool leaks = term.step().is_smooth && session.is_open;
    const double* values = leaks ? recording.values_of(term) : recording.guard(term);
    R_set_altrep_data2(vector, plain_vector(TYPEOF(vector), values, term.length()));
    if (leaks && !std::exchange(session.has_leaked, true)) our_function("note_leak")();
  });
  return value_of(vector) == nullptr ? R_altrep_data2(vector) : R_NilValue;
}

R_xlen_t length(SEXP vector) {
  Recorded* value = value_of(vector);
  if (value == nullptr) return XLENGTH(R_altrep_data2(vector));
  if (value->mask != Recorded::kNone)
    serve_reader([&](bool /*may_call_r*/) { resolve_mask(recording_of(vector), *value); });
  return value->length;
}

// A thread that could not read it gets zeros, and the next call gives an error.
void* pointer(SEXP vector, Rboolean /*writeable*/) {
  SEXP plain = read(vector);
  return plain != R_NilValue ? data_of(plain) : std::calloc(length(vector) + 1, sizeof(double));
}

const void* pointer_or_null(SEXP vector) {
  if (value_of(vector) == nullptr) return data_of(R_altrep_data2(vector));
  return probed != nullptr ? *probed = vector : nullptr;
}

SEXP wrap(SEXP session, const Recorded& value, bool is_logical) {
  const Rcpp::Shield<SEXP> state(Rf_allocVector(RAWSXP, sizeof value));
  std::memcpy(RAW(state), &value, sizeof value);
  return R_new_altrep(is_logical ? logicals : reals, session, state);
}

SEXP duplicate(SEXP vector, Rboolean /*deep*/) {
  const Recorded* value = value_of(vector);
  return value != nullptr ? wrap(R_altrep_data1(vector), *value, TYPEOF(vector) == LGLSXP)
                          : Rf_duplicate(R_altrep_data2(vector));
}

SEXP class_of(bool is_logical) {
  const auto make = [](const char* implicit) {
    const Rcpp::CharacterVector names{"gpu_recorded", implicit};
    R_PreserveObject(names);
    return static_cast<SEXP>(names);
  };
  static SEXP of_reals = make("numeric");
  static SEXP of_logicals = make("logical");
  return is_logical ? of_logicals : of_reals;
}

Term resident_constant(Recording& recording, const std::shared_ptr<Values>& values) {
  auto& known = static_cast<Session*>(R_ExternalPtrAddr(current_session()))->arrays;
  for (const auto& [array, id] : known) {
    if (array.lock() == values) return {&recording.graph(), id};
  }
  const Array doubles = store(values->device(), cast(values->expression(), DType::kDouble));
  const Term constant = recording.graph().constant(recording.adopt(doubles));
  known.emplace_back(values, constant.id);
  return constant;
}

Term constant_of(Recording& recording, SEXP x) {
  recording::Graph& graph = recording.graph();
  const Size length = XLENGTH(x);
  if (length > INT_MAX)
    throw Error(ErrorKind::kInput, "A recorded vector can have at most 2^31 - 1 elements.");
  if (length == 1) return graph.number(Rf_asReal(x));
  if (device_holding(x) != nullptr) return resident_constant(recording, values_in(x));
  const void* data = nullptr;
  protect_unwinding([&] {
    data = DATAPTR_RO(x);
    return R_NilValue;
  });
  if (TYPEOF(x) == REALSXP && length >= kLeastBorrowed && ALTREP(x) == 0)
    return graph.constant({std::make_shared<Rcpp::RObject>(x), REAL(x)}, length);
  std::vector<double> numbers(length);
  convert(numbers.data(), DType::kDouble, data, vector_type(x), length);
  return graph.constant(std::move(numbers));
}

}  // namespace

SEXP& current_session() {
  static SEXP session = R_NilValue;
  return session;
}

Recording& current_recording() {
  const auto* session = static_cast<Session*>(R_ExternalPtrAddr(current_session()));
  if (session->has_leaked || session->recording->is_too_long())
    our_function("abandon_recording")(static_cast<double>(Recording::kMostSteps));
  return *session->recording;
}

std::optional<Recorded> recorded_in(SEXP x) {
  SEXP vector = vector_in(x);
  if (vector == nullptr || R_altrep_data1(vector) != current_session()) return std::nullopt;
  const Recorded* value = value_of(vector);
  return value != nullptr ? std::optional(*value) : std::nullopt;
}

bool is_operand(SEXP x) {
  if (TYPEOF(x) != REALSXP && TYPEOF(x) != INTSXP && TYPEOF(x) != LGLSXP) return false;
  if (Rf_isObject(x) == FALSE) return true;
  const auto names = {"gpu_recorded", "ts",     "table",    "AsIs",
                      "gpu_array",    "matrix", "labelled", "haven_labelled"};
  return std::any_of(names.begin(), names.end(),
                     [x](const char* name) { return Rf_inherits(x, name) != FALSE; });
}

Device* device_holding(SEXP x) {
  if (!is_array(x) || length_of(x) < recording::kLeastDeviceLength) return nullptr;
  Device& device = home_of(x);
  return device.info().has_doubles ? &device : nullptr;
}

Term unmasked_term(SEXP x) {
  Recording& recording = current_recording();
  const std::optional<Recorded> value = recorded_in(x);
  return value ? term_in(recording, *value) : constant_of(recording, x);
}

Recorded without_mask(SEXP x) {
  if (!recorded_in(x)) {
    const Term constant = unmasked_term(x);
    return {constant.id, Recorded::kNone, Recorded::kNone, static_cast<int>(constant.length())};
  }
  Recorded& value = *value_of(vector_in(x));
  resolve_mask(current_recording(), value);
  return value;
}

Term term_of(SEXP x) { return term_in(current_recording(), without_mask(x)); }

void copy_shape(SEXP from, SEXP to) {
  SEXP dim = Rf_getAttrib(from, R_DimSymbol);
  if (dim != R_NilValue) Rf_setAttrib(to, R_DimSymbol, dim);
  SEXP kind = dim != R_NilValue ? R_DimNamesSymbol : R_NamesSymbol;
  if (SEXP labels = Rf_getAttrib(from, kind); labels != R_NilValue) Rf_setAttrib(to, kind, labels);
}

SEXP make_recorded(const Recorded& value, bool is_logical, SEXP like) {
  const Rcpp::Shield<SEXP> vector(wrap(current_session(), value, is_logical));
  if (like != R_NilValue) copy_shape(like, vector);
  Rf_classgets(vector, class_of(is_logical));
  return vector;
}

SEXP make_recorded(Term value, bool is_logical, SEXP like) {
  if (value.length() > INT_MAX)
    throw Error(ErrorKind::kInput, "A recorded vector can have at most 2^31 - 1 elements.");
  return make_recorded(
      {value.id, Recorded::kNone, Recorded::kNone, static_cast<int>(value.length())}, is_logical,
      like);
}

SEXP peek_at(SEXP x) {
  const Term term = term_of(x);
  const Rcpp::Shield<SEXP> plain(
      plain_vector(TYPEOF(x), current_recording().values_of(term), term.length()));
  copy_shape(x, plain);
  return plain;
}

}  // namespace gpubase::r

// [[Rcpp::init]]
void register_recorded_classes(DllInfo* library) {
  using namespace gpubase::r;
  reals = R_make_altreal_class("recorded_real", "gpubase", library);
  logicals = R_make_altlogical_class("recorded_logical", "gpubase", library);
  for (const R_altrep_class_t made : {reals, logicals}) {
    R_set_altrep_Length_method(made, length);
    R_set_altrep_Duplicate_method(made, duplicate);
    R_set_altvec_Dataptr_method(made, pointer);
    R_set_altvec_Dataptr_or_null_method(made, pointer_or_null);
  }
}
