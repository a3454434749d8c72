#include <algorithm>
#include <utility>

#include "array/user_kernel_call.h"
#include "r_array.h"
#include "runtime/registry.h"

using namespace gpubase;
using Role = Parameter::Role;

namespace {

// OpenCL's offsets carry the size, and some devices add the two in 32 bits.
constexpr double kLongestExtent = 0x1p31 - 1024;

struct Built {
  Device* device;
  std::unique_ptr<UserKernel> kernel;
  std::vector<Parameter> parameters;
  // From `reqd_work_group_size`, or all 0.
  Extents required_group;
};

std::vector<Parameter> parse_parameters(const Rcpp::List& table) {
  constexpr std::array kRoles = {"value", "input", "output", "local"};
  const auto names = Rcpp::as<std::vector<std::string>>(table["name"]);
  const auto roles = Rcpp::as<std::vector<std::string>>(table["role"]);
  const auto types = Rcpp::as<std::vector<std::string>>(table["type"]);
  const auto widths = Rcpp::as<std::vector<int>>(table["width"]);
  std::vector<Parameter> parameters;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const auto role = std::find(kRoles.begin(), kRoles.end(), roles[i]) - kRoles.begin();
    parameters.push_back(
        {names[i], static_cast<Role>(role), &kernel_type_named(types[i]), widths[i]});
  }
  return parameters;
}

Expr values_of(const Parameter& parameter, SEXP x) {
  if ((Rf_isObject(x) == FALSE && r::is_number_vector(x)) || r::is_array(x)) {
    return r::expression_of(x);
  }
  parameter.refuse(std::string(parameter.type->stored == DType::kRaw ? "raw values" : "numbers") +
                   ", not " +
                   (Rf_isObject(x) ? "an object with a class"
                                   : std::string("the type ") + Rf_type2char(TYPEOF(x))));
}

Extents parse_extents(SEXP x, const char* name, int least) {
  const Size count = Rf_xlength(x);
  const bool is_numeric =
      (Rf_isObject(x) == FALSE || r::is_array(x)) && (TYPEOF(x) == REALSXP || TYPEOF(x) == INTSXP);
  bool is_valid = is_numeric && count >= 1 && count <= kMostDimensions;
  Extents extents{1, 1, 1};
  for (Size i = 0; is_valid && i < count; ++i) {
    const double extent = TYPEOF(x) == REALSXP ? REAL_ELT(x, i) : INTEGER_ELT(x, i);
    is_valid = extent >= least && extent <= kLongestExtent && extent == std::floor(extent);
    if (is_valid) extents[i] = static_cast<Size>(extent);
  }
  if (is_valid) return extents;
  throw Error(ErrorKind::kInput, '`' + std::string(name) +
                                     "` must be one to three whole numbers from " +
                                     std::to_string(least) + " to 2^31 - 1024.");
}

Grid parse_grid(SEXP global, SEXP local, Size first_output, const Extents& required_group) {
  Grid grid;
  if (global != R_NilValue) {
    grid.items = parse_extents(global, ".global", 0);
  } else if (first_output >= 0 && static_cast<double>(first_output) <= kLongestExtent) {
    grid.items[0] = first_output;
  } else {
    throw Error(ErrorKind::kInput,
                first_output < 0 ? "The kernel has no output, so `.global` must be given."
                                 : "The first output is too long for one dimension of `.global`.");
  }
  grid.group = local == R_NilValue ? required_group : parse_extents(local, ".local", 1);
  if (required_group[0] > 0 && grid.group != required_group) {
    throw Error(ErrorKind::kInput, "The kernel requires a `.local` of " +
                                       format_extents(required_group, kMostDimensions) + '.');
  }
  grid.dimensions = static_cast<int>(std::max<Size>({1, Rf_xlength(global), Rf_xlength(local)}));
  for (int axis = grid.dimensions; axis < kMostDimensions; ++axis) {
    if (grid.group[axis] > 1) grid.dimensions = axis + 1;
  }
  return grid;
}

// An output goes back to where it came from, with the shape that it had.
SEXP output_like(SEXP given, const Parameter& parameter, Array output) {
  if (parameter.type->decode != nullptr) {
    output =
        decode_output(parameter, output, r::is_array(given) ? *output.device : open_device("cpu"));
  }
  if (r::is_array(given)) return r::make_object(output, r::shape_of(given));
  const Rcpp::Shield<SEXP> values(r::download(output, 0, output.length));
  SHALLOW_DUPLICATE_ATTRIB(values, given);
  return values;
}

// One alone, or a named list.
SEXP outputs_for_r(const std::vector<Parameter>& parameters,
                   const std::vector<std::size_t>& outputs, const std::vector<SEXP>& given,
                   const std::vector<Array>& bound) {
  const auto output = [&](std::size_t i) { return output_like(given[i], parameters[i], bound[i]); };
  if (outputs.size() == 1) return output(outputs[0]);
  const Rcpp::Shield<SEXP> results(Rf_allocVector(VECSXP, static_cast<Size>(outputs.size())));
  const Rcpp::Shield<SEXP> names(Rf_allocVector(STRSXP, XLENGTH(results)));
  Size count = 0;
  for (const std::size_t i : outputs) {
    SET_STRING_ELT(names, count, Rf_mkChar(parameters[i].name.c_str()));
    SET_VECTOR_ELT(results, count++, output(i));
  }
  Rf_setAttrib(results, R_NamesSymbol, names);
  return results;
}

SEXP launch(const Built& built, const std::vector<SEXP>& given, SEXP global, SEXP local) {
  const std::vector<Parameter>& parameters = built.parameters;
  std::vector<Expr> values;
  std::vector<std::size_t> outputs;
  Size local_total = 0;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const Parameter& parameter = parameters[i];
    values.push_back(values_of(parameter, given[i]));
    if (parameter.role == Role::kValue) {
      encode_value(parameter, *values[i]);
    } else if (parameter.role == Role::kLocal) {
      local_total += local_bytes(parameter, *values[i]);
    } else {
      check_pointer(*built.device, parameter, values[i]);
    }
    if (parameter.role == Role::kOutput) outputs.push_back(i);
  }
  const Size first_length =
      outputs.empty() ? -1 : values[outputs[0]]->length / parameters[outputs[0]].room();
  const Grid grid = built.kernel->plan(
      parse_grid(global, local, first_length, built.required_group), local_total);

  Arguments arguments;
  std::vector<Array> bound(parameters.size());
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const Parameter& parameter = parameters[i];
    if (parameter.role == Role::kValue) {
      arguments.add_bytes(encode_value(parameter, *values[i]).data(), parameter.bytes());
    } else if (parameter.role == Role::kLocal) {
      arguments.add_local(local_bytes(parameter, *values[i]));
    } else {
      bound[i] = bind_pointer(*built.device, parameter, values[i]);
      arguments.add(*bound[i].buffer).moves(bound[i].length * size_of(bound[i].type));
    }
  }
  built.kernel->launch(grid, arguments);

  return outputs_for_r(parameters, outputs, given, bound);
}

}  // namespace

// With an empty `entry`, only compiles.
// [[Rcpp::export(rng = false)]]
SEXP cpp_build_kernel(const std::string& device_id, const std::string& name,
                      const std::string& source, const std::string& entry, bool has_barriers,
                      bool has_loops, const Rcpp::List& parameters, SEXP group) {
  return r::guarded([&]() -> SEXP {
    Device& device = open_device(device_id);
    auto built = std::make_unique<Built>(Built{&device, nullptr, {}, {}});
    if (group != R_NilValue)
      built->required_group = parse_extents(group, "reqd_work_group_size", 1);
    if (!entry.empty()) built->parameters = parse_parameters(parameters);
    for (const Parameter& parameter : built->parameters) {
      if (parameter.type->stored == DType::kDouble) require_doubles(device);
    }
    built->kernel = device.arrays().build_kernel({name, source, entry, has_barriers, has_loops});
    return Rcpp::XPtr<Built>(built.release());
  });
}

// The outputs, or NULL if the handle is from a file or an array is on another device.
// [[Rcpp::export(rng = false)]]
SEXP cpp_launch(SEXP handle, SEXP arguments, SEXP global, SEXP local) {
  return r::guarded([&] {
    const auto* built = TYPEOF(handle) == EXTPTRSXP
                            ? static_cast<const Built*>(R_ExternalPtrAddr(handle))
                            : nullptr;
    const std::vector<SEXP> given = r::elements_of(arguments);
    const auto is_elsewhere = [built](SEXP x) {
      return r::is_array(x) && &r::home_of(x) != built->device;
    };
    if (built == nullptr || std::any_of(given.begin(), given.end(), is_elsewhere))
      return R_NilValue;
    if (given.size() != built->parameters.size()) {
      throw Error(ErrorKind::kInput, "The arguments do not match the kernel's parameters.");
    }
    return launch(*built, given, global, local);
  });
}

// The device that `device` and the arrays among `arguments` agree on.
// [[Rcpp::export(rng = false)]]
std::string cpp_choose_device(SEXP device_id, SEXP arguments) {
  return r::guarded(
      [&] { return r::choose_device(device_id, r::elements_of(arguments)).info().id; });
}
