#include "recording/graph.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <utility>

#include "recording/formulas.h"

namespace gpubase::recording {
namespace {

// Longer data are told apart by their first so many bytes, and then compared.
constexpr Size kMostHashedBytes = 256 * kKiB;

std::string_view payload_of(const Step& step) {
  if (step.numbers) {
    return {reinterpret_cast<const char*>(step.numbers.get()), step.length * sizeof(double)};
  }
  if (!step.positions) return {};
  return {reinterpret_cast<const char*>(step.positions->data()),
          step.positions->size() * sizeof(std::int32_t)};
}

const Buffer* resident_buffer(const Step& step) {
  return step.resident ? step.resident->array.buffer.get() : nullptr;
}

std::array<Size, 7> settings_of(const Step& step) {
  return {static_cast<Size>(step.kind) * 256 + step.option,
          step.op != nullptr ? step.op->id : -1,
          step.length,
          step.axis.inner,
          step.axis.length,
          step.axis.outer,
          bit_cast<Size>(step.number)};
}

std::uint32_t hash_of(const Step& step) {
  const std::string_view payload = payload_of(step).substr(0, kMostHashedBytes);
  std::uint64_t hash = payload.empty() ? 0 : std::hash<std::string_view>()(payload);
  const auto mix = [&hash](Size word) {
    hash = (hash ^ static_cast<std::uint64_t>(word)) * 0x9E3779B97F4A7C15U;
    hash ^= hash >> 32;
  };
  for (const Size word : settings_of(step)) mix(word);
  for (const Id operand : step.operands) mix(operand);
  return static_cast<std::uint32_t>(hash);
}

bool are_equal(const Step& a, const Step& b) {
  const std::string_view ours = payload_of(a);
  const std::string_view theirs = payload_of(b);
  return settings_of(a) == settings_of(b) && a.operands == b.operands &&
         resident_buffer(a) == resident_buffer(b) &&
         (ours.data() == theirs.data() || ours == theirs);
}

bool is_stepwise(const Step& step) {
  constexpr std::array kNames = {"sign",  "floor",    "ceiling", "trunc",
                                 "round", "round_to", "signif",  "%/%"};
  return step.type == DType::kLogical || step.kind == Kind::kDeterminantSign ||
         (step.op != nullptr && std::count(kNames.begin(), kNames.end(), step.op->name) > 0);
}

Step make_step(Kind kind, Size length, const std::vector<Term>& operands, const Axis& axis = {}) {
  Step step;
  step.kind = kind;
  step.length = length;
  step.axis = axis;
  step.operands.reserve(operands.size());
  for (const Term operand : operands) step.operands.push_back(operand.id);
  return step;
}

bool is_run(const Positions& positions) {
  return std::adjacent_find(positions.begin(), positions.end(),
                            [](auto a, auto b) { return b != a + 1; }) == positions.end();
}

bool is(Term x, double value) { return x.step().is_number() && x.step().number == value; }

DType operand_type(const Op& op, std::size_t k) {
  return k == 0 && op.takes_condition ? DType::kLogical : op.operand;
}

double compute(const Op& op, const std::vector<Term>& numbers) {
  std::array<double, kMostOperands + 1> slots{};
  std::array<const void*, kMostOperands> operands{};
  for (std::size_t k = 0; k < numbers.size(); ++k) {
    gpubase::convert(&slots[k], operand_type(op, k), &numbers[k].step().number, DType::kDouble, 1);
    operands[k] = &slots[k];
  }
  op.loop(operands.data(), &slots.back(), 1);
  double result = 0;
  gpubase::convert(&result, DType::kDouble, &slots.back(), op.result, 1);
  return result;
}

}  // namespace

void Graph::grow_table() {
  std::vector<Entry> table(4 * by_hash_.size());
  for (const Entry& entry : by_hash_) {
    if (entry.id < 0) continue;
    std::size_t at = entry.hash & (table.size() - 1);
    while (table[at].id >= 0) at = (at + 1) & (table.size() - 1);
    table[at] = entry;
  }
  by_hash_ = std::move(table);
}

Term Graph::add(Step step) {
  if (2 * steps_.size() >= by_hash_.size()) grow_table();
  const std::uint32_t hash = hash_of(step);
  std::size_t at = hash & (by_hash_.size() - 1);
  for (; by_hash_[at].id >= 0; at = (at + 1) & (by_hash_.size() - 1)) {
    const Entry& entry = by_hash_[at];
    if (entry.hash == hash && are_equal(steps_[entry.id], step)) return {this, entry.id};
  }
  for (const Id operand : step.operands) {
    step.inputs |= steps_[operand].inputs;
    step.is_smooth = step.is_smooth || steps_[operand].is_smooth;
  }
  step.is_smooth = step.is_smooth && !is_stepwise(step);
  const auto id = static_cast<Id>(steps_.size());
  steps_.push_back(std::move(step));
  by_hash_[at] = {hash, id};
  return {this, id};
}

Term Graph::input(Input which, Size length) {
  Step step = make_step(Kind::kInput, length, {});
  step.option = step.inputs = which;
  step.is_smooth = which == kParameters;
  return add(std::move(step));
}

Term Graph::number(double value, Size length) {
  Step step = make_step(Kind::kConstant, length, {});
  step.number = value;
  return add(std::move(step));
}

Term Graph::constant(std::shared_ptr<const double> numbers, Size length) {
  const double* first = numbers.get();
  const auto is_first = [&](double x) { return bit_cast<Size>(x) == bit_cast<Size>(*first); };
  if (std::all_of(first, first + length, is_first)) return number(length > 0 ? *first : 0, length);
  Step step = make_step(Kind::kConstant, length, {});
  step.numbers = std::move(numbers);
  return add(std::move(step));
}

Term Graph::constant(std::vector<double> numbers) {
  const auto kept = std::make_shared<std::vector<double>>(std::move(numbers));
  return constant({kept, kept->data()}, static_cast<Size>(kept->size()));
}

Term Graph::constant(SharedResident numbers) {
  Step step = make_step(Kind::kConstant, numbers->array.length, {});
  step.resident = std::move(numbers);
  return add(std::move(step));
}

Term Graph::uniform_value(Term x) {
  const Step& step = x.step();
  if (step.length == 1) return x;
  if (step.is_number()) return number(step.number);
  const bool spreads_one = step.kind == Kind::kSpread && step.axis.length == step.length;
  return spreads_one ? Term{this, step.operands[0]} : Term{};
}

Term Graph::apply(std::string_view name, std::vector<Term> operands) {
  const Op* op = find_op(name, DType::kDouble);
  return apply(op != nullptr ? *op : require_op(name, DType::kLogical), std::move(operands));
}

Term Graph::apply(const Op& op, std::vector<Term> operands) {
  Size length = 1;
  for (const Term x : operands) {
    if (x.length() == 0) return number(0, 0);
    length = std::max(length, x.length());
  }
  const auto all_are = [&](const auto& test) {
    return std::all_of(operands.begin(), operands.end(), test);
  };
  if (length > 1 && all_are([this](Term x) { return static_cast<bool>(uniform_value(x)); })) {
    for (Term& x : operands) x = uniform_value(x);
    return recycle(apply(op, std::move(operands)), length);
  }
  if (all_are([](Term x) { return x.step().is_number(); })) return number(compute(op, operands));
  if (const Term simpler = simplified(op, operands)) return recycle(simpler, length);

  for (std::size_t k = 0; k < operands.size(); ++k)
    operands[k] = convert(recycle(operands[k], length), operand_type(op, k));
  Step step = make_step(Kind::kOperation, length, operands);
  step.op = &op;
  step.type = op.result;
  return convert(add(std::move(step)), DType::kDouble);
}

Term Graph::convert(Term x, DType type) {
  const Step& from = x.step();
  if (from.type == type) return x;
  if (from.op != nullptr && from.op->name == "double") return {this, from.operands[0]};
  Step step = make_step(Kind::kOperation, from.length, {x});
  step.op = &require_op(type_name(type), from.type);
  step.type = type;
  return add(std::move(step));
}

Term Graph::simplified(const Op& op, const std::vector<Term>& operands) {
  const std::string_view name = op.name;
  const Term a = operands.front();
  const Term b = operands.back();
  if (name == "+") return is(a, 0) ? b : is(b, 0) ? a : Term{};
  if (name == "-") return is(b, 0) ? a : Term{};
  if (name == "/") return is(b, 1) ? a : Term{};
  if (name == "^") return is(b, 1) ? a : is(b, 2) ? square(a) : Term{};
  if (name == "negate" && a.step().op == &op) return {this, a.step().operands[0]};
  if (name == "ifelse") return is(a, 1) ? operands[1] : is(a, 0) ? b : Term{};
  if (name != "*" && name != "times_or_zero") return {};
  for (const auto& [factor, other] : {std::pair{a, b}, std::pair{b, a}}) {
    if (!factor.step().is_number()) continue;
    if (is(factor, 1)) return other;
    if (is(factor, -1)) return -other;
    if (name != "*" && std::isfinite(factor.step().number))
      return is(factor, 0) ? factor : factor * other;
  }
  return {};
}

Term Graph::recycle(Term x, Size length) {
  if (x.length() == length) return x;
  if (length % x.length() == 0) return spread(x, {x.length(), length / x.length(), 1});
  return gather(x, positions_from(length, [cycle = x.length()](Size i) { return i % cycle; }));
}

Term Graph::spread(Term x, const Axis& axis) {
  if (axis.length == 1) return x;
  const Size length = x.length() * axis.length;
  if (x.step().is_number() || length == 0) return number(x.step().number, length);
  const Term value = uniform_value(x);
  return value ? add(make_step(Kind::kSpread, length, {value}, {1, length, 1}))
               : add(make_step(Kind::kSpread, length, {x}, axis));
}

Term Graph::fold(Term x, Fold fold, const Axis& axis) {
  if (axis.length == 1) return x;
  const Size length = axis.inner * axis.outer;
  if (x.length() == 0)
    return number(fold == Fold::kSum ? 0 : fold == Fold::kLeast ? kInfinity : -kInfinity, length);
  if (const Term value = uniform_value(x))
    return recycle(fold == Fold::kSum ? value * static_cast<double>(axis.length) : value, length);
  Step step = make_step(Kind::kFold, length, {x}, axis);
  step.option = static_cast<std::uint8_t>(fold);
  return add(std::move(step));
}

Term Graph::scan(Term x, Size run_length) {
  if (run_length <= 1 || x.length() == 0) return x;
  return add(make_step(Kind::kScan, x.length(), {x}, {1, run_length, x.length() / run_length}));
}

Term Graph::slice(Term x, Size first, Size count) {
  const Step& from = x.step();
  if (count == from.length) return x;
  if (count == 0) return number(0, 0);
  if (const Term value = uniform_value(x)) return recycle(value, count);
  if (from.numbers) return constant({from.numbers, from.numbers.get() + first}, count);
  if (from.kind == Kind::kGather && !from.resident && count == 1)
    return slice({this, from.operands[0]}, from.position(first), 1);
  return add(make_step(Kind::kGather, count, {x}, {first, 0, 0}));
}

Term Graph::gather(Term x, Positions positions) {
  const auto count = static_cast<Size>(positions.size());
  if (is_run(positions)) return slice(x, count > 0 ? positions.front() : 0, count);
  const Step& from = x.step();
  if (const Term value = uniform_value(x)) return recycle(value, count);
  if (from.numbers) {
    std::vector<double> taken(count);
    for (Size i = 0; i < count; ++i) taken[i] = from.numbers.get()[positions[i]];
    return constant(std::move(taken));
  }
  if (from.kind == Kind::kGather && !from.resident) {
    for (std::int32_t& at : positions) at = static_cast<std::int32_t>(from.position(at));
    return gather({this, from.operands[0]}, std::move(positions));
  }
  Step step = make_step(Kind::kGather, count, {x});
  step.positions = std::make_shared<Positions>(std::move(positions));
  return add(std::move(step));
}

Term Graph::gather(Term x, SharedResident positions) {
  if (const Term value = uniform_value(x)) return recycle(value, positions->array.length);
  Step step = make_step(Kind::kGather, positions->array.length, {x});
  step.resident = std::move(positions);
  return add(std::move(step));
}

Term Graph::scatter(Term x, SharedResident positions, Size length) {
  if (is(x, 0)) return number(0, length);
  Step step = make_step(Kind::kScatter, length, {x});
  step.resident = std::move(positions);
  return add(std::move(step));
}

Term Graph::scatter(Term x, Positions positions, Size length) {
  if (x.length() == 0 || is(x, 0)) return number(0, length);
  if (length == 1) return sum(x);
  Step step = make_step(Kind::kScatter, length, {x});
  if (!is_run(positions)) {
    step.positions = std::make_shared<Positions>(std::move(positions));
  } else if (x.length() == length) {
    return x;
  } else {
    step.axis.inner = positions.front();
  }
  return add(std::move(step));
}

Term Graph::join(const std::vector<Term>& parts) {
  std::vector<Term> filled;
  Size length = 0;
  for (const Term part : parts) {
    length += part.length();
    if (part.length() > 0) filled.push_back(part);
  }
  if (filled.size() <= 1) return filled.empty() ? number(0, 0) : filled.front();
  return add(make_step(Kind::kJoin, length, filled));
}

Term Graph::product(Term a, Term b, const Axis& extents, Transposed transposed) {
  const Size length = extents.inner * extents.outer;
  if (length == 0 || extents.length == 0) return number(0, length);
  if (length == 1) return sum(a * b);
  Step step = make_step(Kind::kProduct, length, {a, b}, extents);
  step.option = transposed;
  return add(std::move(step));
}

Term Graph::solve(Term a, Term b, Size order, double least_rcond) {
  Step step = make_step(Kind::kSolve, b.length(), {a, b}, {order, order, b.length() / order});
  step.number = least_rcond;
  return add(std::move(step));
}

Term Graph::of_square(Kind kind, Term a, Size order) {
  return add(make_step(kind, kind == Kind::kCholesky ? a.length() : 1, {a}, {order, order, order}));
}

}  // namespace gpubase::recording
