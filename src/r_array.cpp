#include "r_array.h"

#include <algorithm>
#include <chrono>
#include <random>
#include <utility>

#include "exec/host_memory.h"
#include "runtime/host.h"
#include "runtime/registry.h"

namespace gpubase::r {
namespace {

void set_slot(SEXP object, SEXP name, SEXP value) {
  const Rcpp::Shield<SEXP> protect(value);
  Rf_setAttrib(object, name, value);
}

SEXP preserved(SEXP object) {
  R_PreserveObject(object);
  MARK_NOT_MUTABLE(object);
  return object;
}

SEXP shared_name(DType type) {
  static SEXP names[kTypeCount] = {};
  SEXP& name = names[static_cast<int>(type)];
  if (name == nullptr) name = preserved(Rf_mkString(std::string(type_name(type)).c_str()));
  return name;
}

void* writable(SEXP vector) {
  if (TYPEOF(vector) == RAWSXP) return RAW(vector);
  return TYPEOF(vector) == REALSXP ? static_cast<void*>(REAL(vector)) : INTEGER(vector);
}

[[noreturn]] void throw_elsewhere(const Device& own, const char* reason, const Device& wanted) {
  const std::string id = in_quotes(wanted.info().id);
  throw Error(ErrorKind::kInput, "An array is on " + in_quotes(own.info().id) + ", but " + reason +
                                     id + ". Move it with `gpu_array(x, device = " + id + ")`.");
}

std::uint64_t fresh_seed() {
  const auto now = std::chrono::system_clock::now().time_since_epoch().count();
  return (std::uint64_t{std::random_device()()} << 32) ^ now;
}

}  // namespace

SEXP next_id() {
  static int generation = process_generation();
  static std::mt19937_64 random(fresh_seed());
  if (generation != process_generation()) {
    generation = process_generation();
    random.seed(fresh_seed());
  }
  return Rf_mkString(std::to_string(random()).c_str());
}

bool is_our_array(SEXP x) {
  static SEXP name = PRINTNAME(Rf_install("gpu_array"));
  SEXP classes = is_array(x) ? Rf_getAttrib(x, R_ClassSymbol) : R_NilValue;
  for (R_xlen_t i = 0; i < Rf_xlength(classes); ++i) {
    if (STRING_ELT(classes, i) == name) return true;
  }
  return false;
}

const Held& held_in(SEXP object) {
  static SEXP slot = Rf_install("handle");
  return held_by(Rf_getAttrib(object, slot));
}

SEXP shape_of(SEXP object) {
  static SEXP slot = Rf_install("attributes");
  return Rf_getAttrib(object, slot);
}

Array array_of(SEXP object) {
  const Held& held = held_in(object);
  return store(*held.device, held.values);
}

// Every operation makes one, so this avoids R_do_new_object(), which copies the whole prototype.
SEXP make_object(Device& device, Expr values, SEXP shape) {
  static SEXP prototype = preserved(R_do_new_object(R_getClassDef("gpu_array")));
  static SEXP no_shape = preserved(Rf_allocVector(VECSXP, 0));
  static SEXP slots[] = {Rf_install("type"), Rf_install("length"), Rf_install("attributes"),
                         Rf_install("id"), Rf_install("handle")};
  const Rcpp::Shield<SEXP> object(Rf_shallow_duplicate(prototype));
  set_slot(object, slots[0], shared_name(values->type));
  set_slot(object, slots[1], Rf_ScalarReal(static_cast<double>(values->length)));
  set_slot(object, slots[2], Rf_xlength(shape) == 0 ? no_shape : shape);
  set_slot(object, slots[3], next_id());
  set_slot(object, slots[4], make_handle({&device, std::move(values)}));
  return object;
}

SEXP make_object(const Array& array, SEXP shape) {
  return make_object(*array.device, array.expression(), shape);
}

DType vector_type(SEXP vector) {
  switch (TYPEOF(vector)) {
    case REALSXP:
      return DType::kDouble;
    case INTSXP:
      return DType::kInteger;
    case LGLSXP:
      return DType::kLogical;
    case RAWSXP:
      return DType::kRaw;
    default:
      throw Error(ErrorKind::kInput, "Expected numbers, not an object of type " +
                                         std::string(Rf_type2char(TYPEOF(vector))) + '.');
  }
}

DType parse_type(const std::string& name) {
  for (int code = 0; code < kTypeCount; ++code) {
    if (type_name(static_cast<DType>(code)) == name) return static_cast<DType>(code);
  }
  throw Error(ErrorKind::kInput, "`type` cannot be " + in_quotes(name) + '.');
}

Size to_size(double number) {
  if (number >= 0 && number <= static_cast<double>(kLongestArray)) return static_cast<Size>(number);
  throw Error(ErrorKind::kInput, "An array's length must be between 0 and 2^52.");
}

std::vector<SEXP> elements_of(SEXP list) {
  std::vector<SEXP> elements(XLENGTH(list));
  for (R_xlen_t i = 0; i < XLENGTH(list); ++i) elements[i] = VECTOR_ELT(list, i);
  return elements;
}

Expr expression_of(SEXP x) {
  if (x == R_NilValue) return nullptr;
  if (is_array(x)) return held_in(x).values;
  const DType type = vector_type(x);
  const void* data = DATAPTR_OR_NULL(x);
  // Expanding a compact sequence allocates, which may fail.
  if (data == nullptr) {
    protect_unwinding([&] {
      data = DATAPTR_RO(x);
      return R_NilValue;
    });
  }
  return host_vector(data, type, XLENGTH(x));
}

Expr operand_of(Device& device, SEXP x) {
  if (is_array(x)) return held_in(x).values;
  const DType type = vector_type(x);
  if (XLENGTH(x) == 1) return scalar(type == DType::kRaw ? RAW(x)[0] : Rf_asReal(x), type);
  return store(device, expression_of(x)).expression();
}

std::vector<Expr> operands_of(Device& device, const std::vector<SEXP>& arguments) {
  std::vector<Expr> operands;
  operands.reserve(arguments.size());
  for (SEXP argument : arguments) operands.push_back(operand_of(device, argument));
  return operands;
}

Device& choose_device(SEXP device_id, const std::vector<SEXP>& arguments) {
  Device* chosen =
      device_id == R_NilValue ? nullptr : &open_device(Rcpp::as<std::string>(device_id));
  for (SEXP argument : arguments) {
    if (!is_array(argument)) continue;
    Device* own = held_in(argument).device;
    if (chosen != nullptr && own != chosen) {
      throw_elsewhere(*own, device_id == R_NilValue ? "another is on " : "`device` is ", *chosen);
    }
    chosen = own;
  }
  return chosen != nullptr ? *chosen : open_device(default_device());
}

Team choose_team(SEXP device_id, const std::vector<SEXP>& arguments) {
  if (Rf_xlength(device_id) <= 1) return {&choose_device(device_id, arguments)};
  if (std::any_of(arguments.begin(), arguments.end(), is_array)) {
    throw Error(ErrorKind::kInput,
                "A gpu_array is on one device, so `device` cannot name several. Give R values.");
  }
  Team team;
  for (const std::string& id : Rcpp::as<std::vector<std::string>>(device_id)) {
    Device* device = &open_device(id);
    if (std::count(team.begin(), team.end(), device) > 0) {
      throw Error(ErrorKind::kInput, "`device` names " + in_quotes(id) + " twice.");
    }
    team.push_back(device);
  }
  return team;
}

SEXP download(const Array& array, Size first, Size count) {
  constexpr SEXPTYPE kTypes[kTypeCount] = {REALSXP, REALSXP, INTSXP, LGLSXP, RAWSXP, REALSXP};
  const Rcpp::Shield<SEXP> values(allocate_vector(kTypes[static_cast<int>(array.type)], count));
  const DType type = vector_type(values);
  prepare_pages(writable(values), count * size_of(type));
  array.device->download(writable(values), type, *array.buffer, array.type, first, count);
  return values;
}

}  // namespace gpubase::r

using namespace gpubase;

// [[Rcpp::export(rng = false)]]
SEXP cpp_array(SEXP x, const std::string& type, SEXP device_id) {
  return r::guarded([&] {
    Device& device = r::choose_device(device_id, {device_id == R_NilValue ? x : R_NilValue});
    const DType wanted = r::parse_type(type);
    return r::make_object(r::is_array(x) ? transfer(r::array_of(x), device, wanted)
                                         : store(device, cast(r::expression_of(x), wanted)));
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_array_values(SEXP x, double first, double count) {
  return r::guarded([&] {
    const Array array = r::array_of(x);
    if (first < 0 || count < 0 || first + count > static_cast<double>(array.length)) {
      throw Error(ErrorKind::kInput, "This gpu_array's length does not match its values.");
    }
    return r::download(array, static_cast<Size>(first), static_cast<Size>(count));
  });
}

// [[Rcpp::export(rng = false)]]
std::string cpp_array_device(SEXP x) {
  return r::guarded([&] { return r::held_in(x).device->info().id; });
}

// False if one of them is no device array.
// [[Rcpp::export(rng = false)]]
bool cpp_wait_for(SEXP arrays) {
  return r::guarded([&] {
    for (SEXP x : r::elements_of(arrays)) {
      if (!r::is_our_array(x)) return false;
      r::array_of(x).device->wait();
    }
    return true;
  });
}
