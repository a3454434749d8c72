#include "r_array.h"

#include <algorithm>
#include <map>
#include <utility>

#include "exec/host_memory.h"
#include "r_array_altrep.h"
#include "r_array_handle.h"
#include "runtime/registry.h"

namespace gpubase::r {
namespace {

// Each device has its own copy of the class, so that a plain vector that gets it knows its device.
std::map<Device*, SEXP> class_vectors;

SEXP class_for(Device& device) {
  SEXP& kept = class_vectors[&device];
  if (kept != nullptr) return kept;
  const Rcpp::Shield<SEXP> name(Rf_mkString("gpu_array"));
  const Rcpp::Shield<SEXP> package(Rf_mkString("gpubase"));
  Rf_setAttrib(name, Rf_install("package"), package);
  R_PreserveObject(name);
  MARK_NOT_MUTABLE(name);
  return kept = name;
}

bool names_our_class(SEXP classes) {
  static SEXP name = PRINTNAME(Rf_install("gpu_array"));
  for (R_xlen_t i = 0; TYPEOF(classes) == STRSXP && i < XLENGTH(classes); ++i) {
    if (STRING_ELT(classes, i) == name) return true;
  }
  return false;
}

bool is_format_1(SEXP object) { return TYPEOF(object) == S4SXP; }

SEXP slot_of(SEXP object, const char* name) { return Rf_getAttrib(object, Rf_install(name)); }

// Another class is kept under a name that R does not dispatch on.
void set_attribute(SEXP object, SEXP name, SEXP value) {
  if (name != R_ClassSymbol) {
    Rf_setAttrib(object, name, value);
  } else if (!names_our_class(value)) {
    Rf_setAttrib(object, Rf_install("gpubase:class"), value);
  }
}

void set_attributes(SEXP object, SEXP all) {
  protect_unwinding([&] {
    SEXP names = Rf_getAttrib(all, R_NamesSymbol);
    // The others may depend on the dimensions.
    for (const bool is_dim : {true, false}) {
      for (R_xlen_t i = 0; i < XLENGTH(all); ++i) {
        SEXP name = Rf_install(Rf_translateChar(STRING_ELT(names, i)));
        if ((name == R_DimSymbol) == is_dim && VECTOR_ELT(all, i) != R_NilValue) {
          set_attribute(object, name, VECTOR_ELT(all, i));
        }
      }
    }
    return R_NilValue;
  });
}

Expr host_values(SEXP x) {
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

bool names_automatic(SEXP device_id) {
  return Rf_xlength(device_id) == 1 && Rcpp::as<std::string>(device_id) == kAutomatic;
}

[[noreturn]] void throw_elsewhere(const Device& own, const char* reason, const Device& wanted) {
  const std::string id = in_quotes(wanted.info().id);
  throw Error(ErrorKind::kInput, "An array is on " + in_quotes(own.info().id) + ", but " + reason +
                                     id + ". Move it with `gpu_array(x, device = " + id + ")`.");
}

}  // namespace

bool is_number_vector(SEXP x) {
  return TYPEOF(x) == REALSXP || TYPEOF(x) == INTSXP || TYPEOF(x) == LGLSXP || TYPEOF(x) == RAWSXP;
}

// Rf_inherits() would call back into R.
bool is_array(SEXP x) {
  return Rf_isObject(x) && (is_number_vector(x) || is_format_1(x)) &&
         names_our_class(Rf_getAttrib(x, R_ClassSymbol));
}

Device& home_of(SEXP object) {
  if (is_format_1(object)) return *array_held_by(slot_of(object, "handle")).device;
  if (SEXP vector = vector_behind(object)) return contents_of(vector).device();
  for (const auto& [device, name] : class_vectors) {
    if (name == Rf_getAttrib(object, R_ClassSymbol)) return *device;
  }
  return open_device(default_device());
}

bool is_only_on_device(SEXP object) {
  if (is_format_1(object)) return true;
  SEXP vector = vector_behind(object);
  return vector != nullptr && contents_of(vector).copy() == nullptr;
}

DType type_of(SEXP object) {
  if (is_format_1(object)) return array_held_by(slot_of(object, "handle")).type;
  if (SEXP vector = vector_behind(object)) return contents_of(vector).type();
  return type_on(home_of(object), vector_type(object));
}

Size length_of(SEXP object) {
  return is_format_1(object) ? to_size(Rf_asReal(slot_of(object, "length"))) : Rf_xlength(object);
}

SEXP shape_of(SEXP object) {
  if (is_format_1(object)) return slot_of(object, "attributes");
  // The names of an array with one dimension are its dimnames.
  const bool may_have_names = Rf_xlength(Rf_getAttrib(object, R_DimSymbol)) != 1;
  const char* names[4] = {};
  SEXP parts[3] = {};
  int count = 0;
  for (SEXP name : {R_DimSymbol, R_DimNamesSymbol, R_NamesSymbol}) {
    parts[count] =
        name != R_NamesSymbol || may_have_names ? Rf_getAttrib(object, name) : R_NilValue;
    if (parts[count] != R_NilValue) names[count++] = CHAR(PRINTNAME(name));
  }
  if (count == 0) return Rf_allocVector(VECSXP, 0);
  names[count] = "";
  SEXP shape = Rf_mkNamed(VECSXP, names);
  for (int i = 0; i < count; ++i) SET_VECTOR_ELT(shape, i, parts[i]);
  return shape;
}

std::shared_ptr<Values> values_in(SEXP object) {
  if (is_format_1(object)) {
    const Array& array = array_held_by(slot_of(object, "handle"));
    return std::make_shared<Values>(*array.device, array.expression());
  }
  if (SEXP vector = vector_behind(object)) return contents_of(vector).values(vector);
  Device& device = home_of(object);
  const Array stored = store(device, cast(host_values(object), type_of(object)));
  return std::make_shared<Values>(device, stored.expression());
}

Held held_in(SEXP object) {
  const std::shared_ptr<Values> values = values_in(object);
  return {&values->device(), values->expression()};
}

Array array_of(SEXP object) {
  const Held held = held_in(object);
  return store(*held.device, held.values);
}

SEXP make_object(std::shared_ptr<Values> values, SEXP attributes) {
  Device& device = values->device();
  const Rcpp::Shield<SEXP> protect(attributes);
  // Memory that was taken while R read an array could not start a collection.
  device.pool().collect_if_due(0);
  return mark_as_array(make_vector(std::move(values)), device, attributes);
}

SEXP mark_as_array(SEXP vector, Device& device, SEXP attributes) {
  const Rcpp::Shield<SEXP> object(vector);
  if (Rf_xlength(attributes) > 0) set_attributes(object, attributes);
  Rf_setAttrib(object, R_ClassSymbol, class_for(device));
  // Before R 4.3, only S4 objects can have methods for %*%.
  return Rf_asS4(object, TRUE, 0);
}

SEXP make_object(Device& device, Expr values, SEXP attributes) {
  return make_object(std::make_shared<Values>(device, std::move(values)), attributes);
}

SEXP make_object(const Array& array, SEXP attributes) {
  return make_object(*array.device, array.expression(), attributes);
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

std::optional<DType> find_type(std::string_view name) {
  for (int code = 0; code < kTypeCount; ++code) {
    if (type_name(static_cast<DType>(code)) == name) return static_cast<DType>(code);
  }
  return std::nullopt;
}

DType parse_type(const std::string& name) {
  if (const std::optional<DType> type = find_type(name)) return *type;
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
  return is_array(x) ? held_in(x).values : host_values(x);
}

Expr operand_of(Device& device, SEXP x) {
  if (is_array(x)) return held_in(x).values;
  const DType type = vector_type(x);
  if (XLENGTH(x) == 1) return scalar(type == DType::kRaw ? RAW(x)[0] : Rf_asReal(x), type);
  return store(device, cast(expression_of(x), type_on(device, type))).expression();
}

std::vector<Expr> operands_of(Device& device, const std::vector<SEXP>& arguments) {
  std::vector<Expr> operands;
  operands.reserve(arguments.size());
  for (SEXP argument : arguments) operands.push_back(operand_of(device, argument));
  return operands;
}

Device& choose_device(SEXP device_id, const std::vector<SEXP>& arguments) {
  if (names_automatic(device_id)) device_id = R_NilValue;
  Device* chosen =
      device_id == R_NilValue ? nullptr : &open_device(Rcpp::as<std::string>(device_id));
  for (SEXP argument : arguments) {
    if (!is_array(argument)) continue;
    Device* own = &home_of(argument);
    if (chosen != nullptr && own != chosen) {
      throw_elsewhere(*own, device_id == R_NilValue ? "another is on " : "`device` is ", *chosen);
    }
    chosen = own;
  }
  return chosen != nullptr ? *chosen : open_device(default_device());
}

Team choose_team(SEXP device_id, const std::vector<SEXP>& arguments, const Job& job) {
  const bool has_arrays = std::any_of(arguments.begin(), arguments.end(), is_array);
  if (!has_arrays &&
      (device_id == R_NilValue ? is_default_automatic() : names_automatic(device_id)))
    return {&quickest_device(job)};
  if (Rf_xlength(device_id) <= 1) return {&choose_device(device_id, arguments)};
  if (has_arrays) {
    throw Error(ErrorKind::kInput,
                "A gpu_array is on one device, so `device` cannot name several. Give R values.");
  }
  Team team;
  auto ids = Rcpp::as<std::vector<std::string>>(device_id);
  // Among several, "auto" is the usual default.
  if (const auto automatic = std::find(ids.begin(), ids.end(), kAutomatic);
      automatic != ids.end()) {
    ids.erase(automatic);
    if (std::count(ids.begin(), ids.end(), default_device()) == 0) ids.push_back(default_device());
  }
  for (const std::string& id : ids) {
    Device* device = &open_device(id);
    if (std::count(team.begin(), team.end(), device) > 0) {
      throw Error(ErrorKind::kInput, "`device` names " + in_quotes(id) + " twice.");
    }
    team.push_back(device);
  }
  return team;
}

SEXP download(const Array& array, Size first, Size count) {
  const Rcpp::Shield<SEXP> values(allocate_vector(sexp_type(array.type), count));
  const DType type = host_type(array.type);
  prepare_pages(data_of(values), count * size_of(type));
  array.device->download(data_of(values), type, *array.buffer, array.type, first, count);
  return values;
}

void read_values(SEXP object, Size first, Size count, void* to) {
  if (is_format_1(object))
    return values_in(object)->read(first, count, to, host_type(type_of(object)));
  if (SEXP vector = vector_behind(object)) return contents_of(vector).read(first, count, to);
  const Expr values = host_values(object);
  const auto* from = static_cast<const std::byte*>(values->source.host);
  convert(to, values->type, from + first * size_of(values->type), values->type, count);
}

}  // namespace gpubase::r
