#include "r_array_altrep.h"

#include <R_ext/Altrep.h>
#include <R_ext/Rdynload.h>

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <mutex>
#include <thread>
#include <unordered_set>
#include <utility>

#include "r_array.h"
#include "r_array_old_formats.h"
#include "runtime/host.h"
#include "runtime/setting.h"

namespace gpubase::r {
namespace {

// By host_type().
R_altrep_class_t classes[kUserTypeCount];
SEXP gate = nullptr;
const std::function<void()>* behind_gate = nullptr;
std::thread::id main_thread;
// Other packages read vectors from threads of their own.
std::recursive_mutex readers;
thread_local SEXP* probed = nullptr;
// The owners of the vectors that with_temporary_vectors() will free.
std::unordered_set<SEXP> temporaries;
bool makes_temporaries = false;
// The vector whose values R is writing, if nothing else has had a pointer to them.
SEXP being_saved = nullptr;
SEXP owner_being_saved = nullptr;

Contents* address_in(SEXP vector) {
  return static_cast<Contents*>(R_ExternalPtrAddr(R_altrep_data1(vector)));
}

void free_contents(SEXP owner) {
  temporaries.erase(owner);
  if (owner == owner_being_saved) being_saved = nullptr;
  delete static_cast<Contents*>(R_ExternalPtrAddr(owner));
  R_ClearExternalPtr(owner);
}

// `copy` is the R vector that holds the values, or NULL.
template <class... Arguments>
SEXP wrap(SEXP copy, Arguments&&... arguments) {
  const Rcpp::Shield<SEXP> owner(R_MakeExternalPtr(nullptr, R_NilValue, R_NilValue));
  R_RegisterCFinalizer(owner, free_contents);
  auto* contents = new Contents(std::forward<Arguments>(arguments)...);
  R_SetExternalPtrAddr(owner, contents);
  return R_new_altrep(classes[static_cast<int>(host_type(contents->type()))], owner, copy);
}

// For a method, which R calls from C.
template <class Work>
SEXP signalling(const Work& work) {
  BEGIN_RCPP
  return guarded(work);
  END_RCPP
}

// Code that reads a vector does not expect a collection. R turns the collector off only for a
// Dataptr method, so the work is done in that of a vector which exists for this.
void* pass_gate(SEXP /*gate*/, Rboolean /*writeable*/) {
  const std::function<void()>& work = *behind_gate;
  signalling([&] {
    const std::lock_guard<std::recursive_mutex> lock(readers);
    const Setting<bool> without_collector(host().can_collect, false);
    work();
    return R_NilValue;
  });
  return nullptr;
}

// Calls work(contents, owner).
template <class Work>
bool serve_reader(SEXP vector, const Work& work) {
  return r::serve_reader(
      [&](bool may_call_r) { work(contents_of(vector), may_call_r ? vector : nullptr); });
}

R_xlen_t length(SEXP vector) {
  return address_in(vector) != nullptr ? address_in(vector)->length() : 0;
}

const void* pointer_or_null(SEXP vector) {
  if (answers_probe(vector)) return vector;
  const Contents* contents = address_in(vector);
  return contents != nullptr && contents->is_exposed() ? contents->copy() : nullptr;
}

// A pointer that is meant for reading may be written through too, so there is only one kind.
void* pointer(SEXP vector, Rboolean /*writeable*/) {
  const bool is_ready =
      pointer_or_null(vector) != nullptr ||
      serve_reader(vector, [](Contents& contents, SEXP owner) { contents.expose(owner); });
  // The thread will read whatever it gets.
  return is_ready ? address_in(vector)->copy() : std::calloc(length(vector) + 1, sizeof(double));
}

bool read_if_at_hand(SEXP vector, Size first, Size count, void* to) {
  const Contents* contents = address_in(vector);
  if (contents == nullptr) return false;
  if (contents->copy() != nullptr) return contents->read_if_at_hand(first, count, to);
  const std::lock_guard<std::recursive_mutex> lock(readers);
  return contents->read_if_at_hand(first, count, to);
}

template <class Value>
R_xlen_t region(SEXP vector, R_xlen_t first, R_xlen_t wanted, Value* to) {
  const Size count = std::min<Size>(wanted, length(vector) - first);
  if (count <= 0) return 0;
  const bool is_read = read_if_at_hand(vector, first, count, to) ||
                       serve_reader(vector, [&](Contents& contents, SEXP owner) {
                         if (contents.read_if_at_hand(first, count, to)) return;
                         contents.read_ahead(owner, first, count);
                         contents.read_if_at_hand(first, count, to);
                       });
  if (!is_read) std::fill_n(to, count, na_of<Value>());
  return count;
}

template <class Value>
Value element(SEXP vector, R_xlen_t index) {
  const Contents* contents = address_in(vector);
  const void* copy = contents != nullptr ? contents->copy() : nullptr;
  if (copy != nullptr && index < contents->length()) return static_cast<const Value*>(copy)[index];
  auto value = na_of<Value>();
  region(vector, index, 1, &value);
  return value;
}

SEXP plain_copy(Contents& contents) {
  const Rcpp::Shield<SEXP> copy(allocate_vector(sexp_type(contents.type()), contents.length()));
  contents.read(0, contents.length(), data_of(copy));
  return copy;
}

SEXP duplicate(SEXP vector, Rboolean /*deep*/) {
  const Contents* known = address_in(vector);
  if (known != nullptr && known->sure_values()) {
    // R may put the duplicate in the place of its original, so it must last as long.
    const bool is_temporary = temporaries.count(R_altrep_data1(vector)) > 0;
    return is_temporary ? make_vector(known->sure_values())
                        : wrap(R_NilValue, known->sure_values());
  }
  return signalling([&] {
    Contents& contents = contents_of(vector);
    const Rcpp::Shield<SEXP> copy(plain_copy(contents));
    return make_vector(copy, {contents.type(), contents.device_id()});
  });
}

// With null, R writes a plain vector, which it can read without this package.
SEXP saved_state(SEXP vector) {
  finish_saving();
  const bool is_lent = address_in(vector) != nullptr && !address_in(vector)->is_exposed();
  being_saved = is_lent && reports_saving(vector) ? vector : nullptr;
  owner_being_saved = R_altrep_data1(vector);
  return nullptr;
}

SEXP open_saved(SEXP /*class*/, SEXP state, SEXP attributes, int is_object, int /*levels*/) {
  return signalling([&] { return open_format_2(state, attributes, is_object != 0); });
}

// The library stays in memory when the package is unloaded, but R disarms its classes. Using the
// same ones again keeps the arrays from before alive.
R_altrep_class_t armed_class(DType type,
                             R_altrep_class_t (*make)(const char*, const char*, DllInfo*),
                             DllInfo* library) {
  R_altrep_class_t& kept = classes[static_cast<int>(type)];
  // Files hold these names: never change them.
  if (gate == nullptr)
    kept = make(("gpu_" + std::string(type_name(type))).c_str(), "gpubase", library);
  R_set_altrep_Length_method(kept, length);
  R_set_altrep_Duplicate_method(kept, duplicate);
  R_set_altrep_Serialized_state_method(kept, saved_state);
  R_set_altrep_UnserializeEX_method(kept, open_saved);
  R_set_altvec_Dataptr_method(kept, pointer);
  R_set_altvec_Dataptr_or_null_method(kept, pointer_or_null);
  return kept;
}

}  // namespace

bool serve_reader(const std::function<void(bool)>& work) {
  if (std::this_thread::get_id() == main_thread) {
    const std::function<void()> on_main = [&] { work(true); };
    behind_gate = &on_main;
    (void)DATAPTR_RO(gate);
    return true;
  }
  static const std::atomic<bool> never{false};
  const std::lock_guard<std::recursive_mutex> lock(readers);
  const Setting<const std::atomic<bool>*> as_side_thread(side_thread_stop(), &never);
  try {
    work(false);
    return true;
  } catch (const std::exception& error) {
    defer({ErrorKind::kDevice,
           std::string("Another package's thread could not read a gpu_array, so its result is "
                       "wrong. ") +
               error.what()});
    return false;
  }
}

SEXP make_vector(std::shared_ptr<Values> values) {
  SEXP vector = wrap(R_NilValue, std::move(values));
  if (makes_temporaries) temporaries.insert(R_altrep_data1(vector));
  return vector;
}

SEXP make_vector(SEXP copy, const Label& label) {
  return wrap(copy, label.type, XLENGTH(copy), label.device_id, data_of(copy));
}

void with_temporary_vectors(const std::function<void()>& work) {
  if (makes_temporaries) return work();
  temporaries.clear();
  const Setting<bool> making(makes_temporaries, true);
  work();
  while (!temporaries.empty()) free_contents(*temporaries.begin());
}

// R's API cannot look into a wrapper, but a wrapper passes on this question and its answer.
SEXP vector_behind(SEXP x) {
  if (ALTREP(x) == 0) return nullptr;
  for (const DType type : {DType::kDouble, DType::kInteger, DType::kLogical, DType::kRaw}) {
    if (R_altrep_inherits(x, classes[static_cast<int>(type)])) return x;
  }
  // A wrapper may copy what it wraps when it is first asked. That must meet no probe, and may fail.
  protect_unwinding([&] {
    (void)DATAPTR_OR_NULL(x);
    return R_NilValue;
  });
  SEXP found = nullptr;
  const Setting<SEXP*> probing(probed, &found);
  const void* answer = DATAPTR_OR_NULL(x);
  return found != nullptr && answer == found && XLENGTH(found) == XLENGTH(x) ? found : nullptr;
}

bool answers_probe(SEXP vector) {
  if (probed != nullptr) *probed = vector;
  return probed != nullptr;
}

void finish_saving() {
  SEXP vector = std::exchange(being_saved, nullptr);
  if (vector == nullptr) return;
  signalling([&] {
    const Rcpp::Shield<SEXP> protect(vector);
    contents_of(vector).withdraw(vector);
    return R_NilValue;
  });
}

Contents& contents_of(SEXP vector) {
  // A finalizer can reach an object that went in the same collection.
  if (address_in(vector) == nullptr) {
    throw Error(ErrorKind::kInput, "This gpu_array has already been freed.");
  }
  return *address_in(vector);
}

}  // namespace gpubase::r

// [[Rcpp::init]]
void register_array_classes(DllInfo* library) {
  using namespace gpubase;
  using namespace gpubase::r;
  main_thread = std::this_thread::get_id();
  const R_altrep_class_t reals = armed_class(DType::kDouble, R_make_altreal_class, library);
  R_set_altreal_Elt_method(reals, element<double>);
  R_set_altreal_Get_region_method(reals, region<double>);
  const R_altrep_class_t integers = armed_class(DType::kInteger, R_make_altinteger_class, library);
  R_set_altinteger_Elt_method(integers, element<int>);
  R_set_altinteger_Get_region_method(integers, region<int>);
  const R_altrep_class_t logicals = armed_class(DType::kLogical, R_make_altlogical_class, library);
  R_set_altlogical_Elt_method(logicals, element<int>);
  R_set_altlogical_Get_region_method(logicals, region<int>);
  const R_altrep_class_t raws = armed_class(DType::kRaw, R_make_altraw_class, library);
  R_set_altraw_Elt_method(raws, element<Rbyte>);
  R_set_altraw_Get_region_method(raws, region<Rbyte>);

  const R_altrep_class_t gate_class = R_make_altraw_class("gate", "gpubase", library);
  R_set_altrep_Length_method(gate_class, [](SEXP) { return R_xlen_t{1}; });
  R_set_altvec_Dataptr_method(gate_class, pass_gate);
  gate = R_new_altrep(gate_class, R_NilValue, R_NilValue);
  R_PreserveObject(gate);
}
