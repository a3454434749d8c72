#include "r_array.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <utility>

#include "array/saved_array.h"
#include "exec/host_memory.h"
#include "exec/pieces.h"
#include "r_array_altrep.h"
#include "r_array_labels.h"
#include "r_array_old_formats.h"
#include "runtime/registry.h"

namespace gpubase::r {
namespace {

// The vector of r_array_altrep.h that holds an array's values. Null for a plain vector.
SEXP vector_of(SEXP object) {
  if (TYPEOF(object) == S4SXP) return vector_of_format_1(object);
  return is_number_vector(object) ? vector_behind(object) : nullptr;
}

Expr host_values(SEXP x) {
  const DType type = vector_type(x);
  const void* data = ALTREP(x) == 0 ? DATAPTR_RO(x) : nullptr;
  // Expanding a compact sequence allocates, which may fail.
  if (data == nullptr) {
    protect_unwinding([&] {
      data = DATAPTR_RO(x);
      return R_NilValue;
    });
  }
  return host_vector(data, type, XLENGTH(x));
}

// R also copies the class of floats to results of its own, which must not be rounded.
bool holds_floats(SEXP vector) {
  if (TYPEOF(vector) != REALSXP || label_of(vector).type != DType::kFloat) return false;
  const auto* values = static_cast<const double*>(host_values(vector)->source.host);
  const auto is_float = [](double x) { return static_cast<float>(x) == x || std::isnan(x); };
  std::atomic<bool> are_floats{true};
  run_ranges(XLENGTH(vector), kMiB, [&](Size first, Size count) {
    if (are_floats && !std::all_of(values + first, values + first + count, is_float))
      are_floats = false;
  });
  return are_floats;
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

bool is_array(SEXP x) {
  return has_array_class(x) && (TYPEOF(x) == S4SXP || (is_number_vector(x) && !hides_class(x)));
}

Device& home_of(SEXP object) {
  if (SEXP vector = vector_of(object)) return contents_of(vector).device();
  if (!Rf_isObject(object)) return open_device(default_device());
  const Label label = label_of(object);
  return device_for_saved(label.device_id, label.type);
}

bool is_only_on_device(SEXP object) {
  SEXP vector = vector_of(object);
  return vector != nullptr && contents_of(vector).copy() == nullptr;
}

DType type_of(SEXP object) {
  if (SEXP vector = vector_of(object)) return contents_of(vector).type();
  return holds_floats(object) ? DType::kFloat : type_on(home_of(object), vector_type(object));
}

Size length_of(SEXP object) {
  return Rf_xlength(TYPEOF(object) == S4SXP ? vector_of(object) : object);
}

SEXP shape_of(SEXP object) {
  if (TYPEOF(object) == S4SXP) return shape_of_format_1(object);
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
  if (SEXP vector = vector_of(object)) return contents_of(vector).values(vector);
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
  const Label label{values->type(), device.info().id};
  const Rcpp::Shield<SEXP> protect(attributes);
  // Memory that was taken while R read an array could not start a collection.
  device.pool().collect_if_due(0);
  return labelled(make_vector(std::move(values)), label, attributes);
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
  if (SEXP vector = vector_of(object)) return contents_of(vector).read(first, count, to);
  const Expr values = host_values(object);
  const auto* from = static_cast<const std::byte*>(values->source.host);
  convert(to, values->type, from + first * size_of(values->type), values->type, count);
}

}  // namespace gpubase::r
