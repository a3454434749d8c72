#include "array/user_kernel_call.h"

#include <algorithm>
#include <array>

#include "runtime/error.h"
#include "runtime/registry.h"

namespace gpubase {
namespace {

constexpr double kLastExact = 0x1p53;

constexpr KernelType kTypes[] = {{"double", DType::kDouble, 0, 0, nullptr, nullptr},
                                 {"float", DType::kFloat, 0, 0, nullptr, nullptr},
                                 {"int", DType::kInteger, -0x1p31 + 1, 0x1p31, nullptr, nullptr},
                                 {"uint", DType::kInteger, 0, 0x1p32, "to_uint", "from_uint"},
                                 {"long", DType::kIndex, -0x1p63, 0x1p63, "to_long", "from_long"},
                                 {"ulong", DType::kIndex, 0, 0x1p64, "to_ulong", "from_ulong"},
                                 {"char", DType::kRaw, 0, 0x1p7, nullptr, nullptr},
                                 {"uchar", DType::kRaw, 0, 0x1p8, nullptr, nullptr}};

bool always_fits(DType given, const KernelType& type) {
  if (type.stored == DType::kRaw) return given == DType::kRaw;
  return is_real(type.stored) || (type.encode == nullptr && !is_real(given));
}

[[noreturn]] void refuse_misfit(const Parameter& parameter) {
  const KernelType& type = *parameter.type;
  const auto bits = std::to_string(std::ilogb(type.end));
  parameter.refuse("whole numbers " +
                   (type.least == 0 ? "from 0 to below 2^" + bits : "of a size below 2^" + bits) +
                   (type.holds_na() ? "" : ", and no NA"));
}

void check_fit(Device& device, const Parameter& parameter, const Expr& values) {
  const KernelType& type = *parameter.type;
  require_doubles(device);
  const Expr wide = cast(values, DType::kDouble);
  Expr misfits = operation("is_not_whole_within", {wide, scalar(type.least), scalar(type.end)});
  if (type.holds_na())
    misfits = operation("&", {misfits, operation("!", {operation("is.na", {wide})})});
  if (device.arrays().reduce({{misfits, Statistic::kTotal}}).front().total.value() > 0) {
    refuse_misfit(parameter);
  }
}

}  // namespace

const KernelType& kernel_type_named(const std::string& name) {
  for (const KernelType& type : kTypes) {
    if (name == type.name) return type;
  }
  throw Error(ErrorKind::kInput, "A kernel cannot take the type " + in_quotes(name) + '.');
}

void Parameter::refuse(const std::string& wanted) const {
  const std::string declared = std::string(role == Role::kLocal ? "__local " : "") + type->name +
                               (width > 1 ? std::to_string(width) : "") +
                               (role == Role::kValue ? "" : "*");
  throw Error(ErrorKind::kInput,
              '`' + name + "` is declared as `" + declared + "`, so it takes " + wanted + '.');
}

EncodedValue encode_value(const Parameter& parameter, const Node& values) {
  const KernelType& type = *parameter.type;
  const Size count = parameter.width;
  if (!values.is_host_vector() || values.length != count ||
      (values.type == DType::kRaw && type.stored != DType::kRaw)) {
    parameter.refuse(count == 1 ? "one R number" : std::to_string(count) + " R numbers");
  }
  std::array<double, std::tuple_size_v<EncodedValue>> numbers{};
  EncodedValue encoded{};
  convert(numbers.data(), DType::kDouble, values.source.host, values.type, count);
  const auto fits = [&](double x) {
    if (std::isnan(x)) return type.holds_na();
    return x >= type.least && x < type.end && x == std::floor(x);
  };
  if (!always_fits(values.type, type) && !std::all_of(numbers.begin(), numbers.end(), fits)) {
    refuse_misfit(parameter);
  }
  if (type.encode == nullptr) {
    convert(encoded.data(), type.stored, numbers.data(), DType::kDouble, count);
  } else {
    const void* operand = numbers.data();
    require_op(type.encode, DType::kDouble).loop(&operand, encoded.data(), count);
  }
  return encoded;
}

Size local_bytes(const Parameter& parameter, const Node& count) {
  double number = 0;
  if (count.is_host_vector() && count.length == 1 && count.type != DType::kRaw) {
    convert(&number, DType::kDouble, count.source.host, count.type, 1);
  }
  if (!(number >= 1 && number < 0x1p31 && number == std::floor(number))) {
    parameter.refuse("the number of elements for each work-group, at least 1");
  }
  return static_cast<Size>(number) * parameter.bytes();
}

void check_pointer(Device& device, const Parameter& parameter, const Expr& values) {
  const bool takes_raw = parameter.type->stored == DType::kRaw;
  if (takes_raw != (values->type == DType::kRaw)) {
    parameter.refuse(takes_raw ? "a raw vector" : "numbers, not a raw vector");
  }
  if (values->length % parameter.room() != 0) {
    parameter.refuse("a length that is a multiple of " + std::to_string(parameter.room()));
  }
  if (values->length == 0 || always_fits(values->type, *parameter.type)) return;
  check_fit(values->is_host_vector() ? open_device("cpu") : device, parameter, values);
}

Array bind_pointer(Device& device, const Parameter& parameter, const Expr& values) {
  const KernelType& type = *parameter.type;
  if (values->length == 0) return allocate_array(device, type.stored, 0);
  const Expr fitted = type.encode == nullptr
                          ? cast(values, type.stored)
                          : operation(type.encode, {cast(values, DType::kDouble)});
  if (values->is_host_vector()) {
    return type.encode == nullptr
               ? store(device, fitted)
               : transfer(store(open_device("cpu"), fitted), device, type.stored);
  }
  return parameter.role == Parameter::Role::kOutput ? copy(device, fitted) : store(device, fitted);
}

Array decode_output(const Parameter& parameter, const Array& output, Device& to) {
  const KernelType& type = *parameter.type;
  const Array moved = transfer(output, to, output.type);
  Array decoded = store(to, operation(type.decode, {moved.expression()}));
  if (type.stored == DType::kIndex && decoded.length > 0) {
    const Summary range = to.arrays().reduce({{decoded.expression(), Statistic::kRange}}).front();
    if (std::max(-range.least, range.greatest) > kLastExact) {
      pending_warnings().emplace(Warning::kBeyondDoubles, "gpu_kernel");
    }
  }
  return decoded;
}

}  // namespace gpubase
