#include "array/fusion.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <unordered_map>

#include "runtime/error.h"

namespace gpubase {
namespace {

// A larger kernel takes seconds to compile, and is no longer bound by memory anyway.
constexpr Size kMostWeight = 160;
// OpenCL promises 1,024 bytes of arguments, and the kernel around the expression needs some.
constexpr Size kMostArgumentBytes = 896;
// Operands that nothing else may refer to stay alive while an expression is pending. It may hold
// this share of the device, or this many times its own size as doubles.
constexpr Size kHeldShare = 8;
constexpr Size kHeldMultiple = 5;

bool is_pending(const Expr& x) { return !x->operands.empty(); }

bool is_light(Device& device, const Node& node) {
  const Cost& cost = node.bound;
  return cost.weight <= kMostWeight && cost.argument_bytes <= kMostArgumentBytes &&
         cost.held_bytes <= std::max(device.pool().capacity() / kHeldShare,
                                     kHeldMultiple * node.length * size_of(DType::kDouble));
}

// An operand that was computed once and is now built on has a name, as in a loop that prints its
// loss. Left pending, it would be computed again in each turn, by a new and longer kernel.
void store_if_reused(Device& device, const Expr& x) {
  if (is_pending(x) && x->was_computed && !is_better_unstored(device, x)) store(device, x);
}

// Stores the heaviest of `parts`, which `whole` is made of, until that is light enough.
Expr lighten(Device& device, Expr whole, const std::vector<Expr>& parts) {
  while (!is_light(device, *whole)) {
    whole->bound = Program(whole).cost();
    if (is_light(device, *whole)) break;
    Expr heaviest = whole;
    for (const Expr& part : parts) {
      if (!is_pending(part)) continue;
      part->bound = Program(part).cost();
      if (heaviest == whole || part->bound.weight > heaviest->bound.weight) heaviest = part;
    }
    store(device, heaviest);
  }
  return whole;
}

// Where an operation is not defined for a type, R goes to a wider one, and logic takes any number.
const Op& choose_op(std::string_view name, DType type) {
  if (const Op* op = find_op(name, type)) return *op;
  if (type == DType::kRaw || type == DType::kIndex) return require_op(name, type);
  for (const DType next : {DType::kInteger, DType::kDouble, DType::kLogical}) {
    const Op* op = is_real(type) && next != DType::kLogical ? nullptr : find_op(name, next);
    if (op != nullptr) return *op;
  }
  return require_op(name, type);
}

bool is_comparison(const Op& op) {
  return op.arity == 2 && op.result == DType::kLogical && op.operand != DType::kLogical;
}

// Keeps a comparison of integers with one of R's numbers exact where there are no doubles.
void narrow_compared_scalars(std::string_view name, std::vector<Expr>& operands) {
  if (common_type(operands) != DType::kDouble) return;
  for (Expr& x : operands) {
    if (!x->is_scalar() || x->type != DType::kDouble || std::isnan(x->scalar)) continue;
    const double value = x->scalar;
    const bool rounds_down = (name == ">" || name == "<=") == (&x == &operands.back());
    if (std::abs(value) > std::numeric_limits<std::int32_t>::max()) {
      x = scalar(value * HUGE_VAL, DType::kFloat, x->length);
    } else if ((name == "==" || name == "!=") && value != std::floor(value)) {
      x = scalar(0.5, DType::kFloat, x->length);
    } else {
      x = scalar(rounds_down ? std::floor(value) : std::ceil(value), DType::kInteger, x->length);
    }
  }
}

const Op& choose_op(const Device& device, std::string_view name, std::vector<Expr>& operands) {
  const Op* on_doubles = find_op(name, DType::kDouble);
  const bool compares = on_doubles != nullptr && is_comparison(*on_doubles);
  if (compares && !device.info().has_doubles) narrow_compared_scalars(name, operands);
  const bool skips_first = on_doubles != nullptr && on_doubles->takes_condition;
  const DType type = common_type({operands.begin() + (skips_first ? 1 : 0), operands.end()});
  const bool has_raw = std::any_of(operands.begin(), operands.end(),
                                   [](const Expr& x) { return x->type == DType::kRaw; });
  if (has_raw && type != DType::kRaw && !(compares && type != DType::kLogical)) {
    throw Error(ErrorKind::kInput, "Raw values cannot be mixed with " +
                                       std::string(type_name(type)) +
                                       " ones here. Convert them with `as.integer()`.");
  }
  const Op& op = choose_op(name, type_on(device, type));
  return type_on(device, op.operand) == op.operand ? op : choose_op(name, DType::kFloat);
}

// Gives the same bits.
std::string_view cheaper_form(std::string_view name, std::vector<Expr>& operands) {
  const Node& last = *operands.back();
  if (!last.is_scalar() || last.length != 1 || last.type == DType::kRaw ||
      operands[0]->type == DType::kRaw) {
    return name;
  }
  if (name == "^" && last.scalar == 2) {
    operands.pop_back();
    return "square";
  }
  // Within these powers of two, a float holds the reciprocal too.
  constexpr int kWidestExponent = 100;
  int exponent = 0;
  if (name == "/" && std::frexp(last.scalar, &exponent) == 0.5 &&
      std::abs(exponent) < kWidestExponent) {
    operands.back() = scalar(1 / last.scalar);
    return "*";
  }
  return name;
}

Size common_length(const std::vector<Expr>& operands) {
  Size length = 0;
  for (const Expr& x : operands) {
    if (x->length == 0) return 0;
    length = std::max(length, x->length);
  }
  return length;
}

// Rewrites an expression so that it computes only its elements at some positions.
class Subsetter {
 public:
  explicit Subsetter(Expr positions) : positions_(std::move(positions)) {}

  Expr operator()(const Expr& x) {
    Expr& known = done_[x.get()];
    if (!known) known = rewrite(x);
    return known;
  }

 private:
  Expr rewrite(const Expr& x) {
    switch (x->kind) {
      case Node::Kind::kVector:
        return gather(x, positions_);
      case Node::Kind::kScalar:
        return x->length == 1 ? x : scalar(x->scalar, x->type, positions_->length);
      case Node::Kind::kCounter:
        return count_at(x->counter);
      case Node::Kind::kGather:
        return gather(x, (*this)(x->operands.front()));
      default: {
        std::vector<Expr> operands = x->operands;
        for (Expr& operand : operands) operand = (*this)(operand);
        Expr result = operation(*x->op, std::move(operands));
        result->was_computed = x->was_computed;
        return result;
      }
    }
  }

  [[nodiscard]] Expr count_at(const Counter& counter) const {
    const Expr steps =
        counter.each > 1 ? operation("%/%", {positions_, index_scalar(counter.each)}) : positions_;
    return counter.cycle > 0 ? operation("%%", {steps, index_scalar(counter.cycle)}) : steps;
  }

  Expr positions_;
  std::unordered_map<const Node*, Expr> done_;
};

Expr compute_at(const Expr& values, const Expr& positions) {
  const Expr inside = operation("if_below", {positions, index_scalar(values->length)});
  return operation("ifelse", {operation(">=", {inside, index_scalar(0)}), Subsetter(inside)(values),
                              cast(scalar(double_na()), values->type)});
}

}  // namespace

bool is_better_unstored(Device& device, const Expr& values) {
  return !values->is_stored() &&
         values->length * size_of(values->type) > device.pool().capacity() / kHeldShare;
}

DType common_type(const std::vector<Expr>& values) {
  const auto has = [&values](DType type, bool counts_scalars = true) {
    return std::any_of(values.begin(), values.end(), [&](const Expr& x) {
      return x->type == type && (counts_scalars || !x->is_scalar());
    });
  };
  if (has(DType::kIndex)) return DType::kIndex;
  if (has(DType::kFloat) && !has(DType::kDouble, false)) return DType::kFloat;
  for (const DType type : {DType::kDouble, DType::kInteger, DType::kLogical}) {
    if (has(type)) return type;
  }
  return DType::kRaw;
}

Expr apply(Device& device, std::string_view name, std::vector<Expr> operands) {
  name = cheaper_form(name, operands);
  const Op& op = choose_op(device, name, operands);
  const Size length = common_length(operands);
  if (length == 0) return allocate_array(device, op.result, 0).expression();
  device.pool().expect(length * size_of(op.result));

  std::vector<Expr> prepared;
  prepared.reserve(operands.size());
  for (const Expr& x : operands) {
    store_if_reused(device, x);
    const bool is_short = x->length != length && !(x->is_scalar() && x->length == 1);
    const Expr whole =
        is_short ? gather(store(device, x).expression(), counter(length, {1, x->length})) : x;
    prepared.push_back(
        cast(whole, op.takes_condition && prepared.empty() ? DType::kLogical : op.operand));
  }
  return lighten(device, operation(op, std::move(prepared)), operands);
}

Expr fuse_silently(Device& device, const Op& op, const std::vector<Expr>& operands) {
  const Expr whole = operation(op, operands);
  whole->was_computed = true;
  return lighten(device, whole, operands);
}

Expr coerce(Device& device, const Expr& values, DType type) {
  type = type_on(device, type);
  if (values->type == type) return values;
  store_if_reused(device, values);
  return lighten(device, cast(values, type), {values});
}

Expr take(Device& device, const Expr& values, const Expr& positions) {
  const bool is_small_part = 2 * positions->length < values->length;
  const Expr at = cast(positions, DType::kIndex);
  const Expr whole = is_small_part && is_better_unstored(device, values)
                         ? compute_at(values, at)
                         : gather(store(device, values).expression(), at);
  Expr taken = lighten(device, whole, {positions});
  // A small part should not keep the whole alive.
  if (is_small_part && !is_better_unstored(device, taken)) store(device, taken);
  return taken;
}

}  // namespace gpubase
