#include "array/array.h"

#include <cstddef>
#include <vector>

#include "runtime/error.h"

namespace gpubase {
namespace {

// The host vector that the expression merely copies or converts, if that is all it does.
const Node* converted_host_vector(const Node& node) {
  if (node.is_host_vector()) return &node;
  const bool is_cast = node.op != nullptr && node.op->name == type_name(node.type);
  return is_cast && node.operands.front()->is_host_vector() ? node.operands.front().get() : nullptr;
}

}  // namespace

void require_doubles(const Device& device) {
  if (device.info().has_doubles) return;
  throw Error(ErrorKind::kDevice,
              "Device " + in_quotes(device.info().id) + " (" + device.info().name +
                  ") has no double precision. Ask for `type = \"float\"`, as in `gpu_array(x, type "
                  "= \"float\")`, where single precision is enough, or use `device = \"cpu\"`.");
}

Array allocate_array(Device& device, DType type, Size length) {
  if (type == DType::kDouble) require_doubles(device);
  // Its bytes would overflow.
  if (length < 0 || length > kLongestArray) {
    throw Error(ErrorKind::kInput, "An array's length must be between 0 and 2^52.");
  }
  return {&device, device.pool().allocate(length * size_of(type)), type, length};
}

Array store(Device& device, const Expr& expression) {
  const Node& node = *expression;
  if (node.is_stored()) {
    return {&device, node.source.buffer, node.type, node.length};
  }
  if (const Node* from = converted_host_vector(node)) {
    Array uploaded = allocate_array(device, node.type, node.length);
    device.upload(*uploaded.buffer, node.type, from->source.host, from->type, node.length);
    return uploaded;
  }
  Array result = copy(device, expression);
  settle(expression, result.buffer);
  return result;
}

Array copy(Device& device, const Expr& expression) {
  Array result = allocate_array(device, expression->type, expression->length);
  device.arrays().evaluate(expression, *result.buffer);
  return result;
}

Array transfer(const Array& from, Device& to, DType type) {
  if (from.device == &to) return store(to, cast(from.expression(), type));
  std::vector<std::byte> values(from.length * size_of(from.type));
  from.device->download(values.data(), from.type, *from.buffer, from.type, 0, from.length);
  return store(to, cast(host_vector(values.data(), from.type, from.length), type));
}

}  // namespace gpubase
