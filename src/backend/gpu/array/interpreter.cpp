#include "backend/gpu/array/interpreter.h"

#include <algorithm>
#include <array>
#include <bitset>
#include <map>
#include <sstream>

#include "backend/gpu/array/code_generation.h"
#include "backend/gpu/array/parameters.h"
#include "backend/gpu/kernel_types.h"

namespace gpubase::gpu {
namespace {

// The macros of interpret.cl. The operations' actions follow these, in the order of their ids.
enum Action : std::uint8_t { kLoad, kGather, kStore, kCount, kFirstOperation };
constexpr int kRegisters = 8;
constexpr Size kEach = 4;
constexpr Size kInputs = 12;
constexpr Size kWords = 48;
constexpr Size kLargestGroup = 128;
// The greatest Op::weight in the kernel that all programs share. It must compile in a second.
constexpr int kMostShortWeight = 2;
// Mesa nests the cases of a switch, and silently drops those beyond a depth of 80.
constexpr int kMostCases = 32;
// In multiply-adds: decoding an instruction, and writing a byte and reading it back.
constexpr Size kWorkOfInstruction = 40;
constexpr Size kWorkOfByte = 20;

Size fitting_group(const DriverLimits& limits, Size group) {
  const Size room = (limits.local_memory / Size{sizeof(Size)} - kWords) / (kRegisters * kEach);
  return std::min({group, kLargestGroup, floor_power_of_two(room)});
}

std::string from_bits(DType type, const std::string& bits) {
  if (type == DType::kDouble) return "as_double(" + bits + ')';
  if (type == DType::kFloat) return "as_float((int)" + bits + ')';
  return std::string("(") + kernel_type(type) + ')' + bits;
}

std::string to_bits(DType type, const std::string& value) {
  return (type == DType::kDouble  ? "as_long("
          : type == DType::kFloat ? "as_int("
                                  : "(") +
         value + ')';
}

std::string case_of(const Op& op) {
  std::ostringstream text;
  std::vector<std::string> operands;
  text << " case " << kFirstOperation + op.id << ": {";
  for (int k = 0; k < op.arity; ++k) {
    const DType type = operand_type(op, k);
    const std::string bits = k < 2 ? numbered("bits", k) : numbered("OPERAND(", k) + ", e)";
    text << " const " << kernel_type(type) << ' ' << operands.emplace_back(numbered("a", k))
         << " = " << from_bits(type, bits) << ';';
  }
  text << generate_call(op, "v", operands, numbered("detail * ", op.id + 1))
       << " value = " << to_bits(op.result, "v") << "; break; }";
  return text.str();
}

// The `k`th of these parameters.
std::string choice(const char* prefix, Size count) {
  std::string text = "(";
  for (Size k = 1; k < count; ++k)
    text += numbered("k == ", k) + " ? " + numbered(prefix, k) + " : ";
  return text + numbered(prefix, 0) + ')';
}

std::string generate_interpreter(const std::vector<const Op*>& ops) {
  std::map<int, std::string> switches;
  for (const Op* op : ops) switches[(kFirstOperation + op->id) / kMostCases] += case_of(*op);
  std::string cases;
  for (const auto& [number, own] : switches) {
    cases += numbered(" if (action / ", kMostCases) + numbered(" == ", number) +
             ") switch (action) {" + own + " }";
  }
  std::string parameters;
  for (Size k = 0; k < kInputs; ++k) parameters += ", __global const uchar* " + numbered("in", k);
  for (Size k = 0; k < kWords; ++k) parameters += ", i64 " + numbered("word", k);
  return generate_functions(ops) + define("OPERATIONS", cases) +
         define("CODE_PARAMETERS", parameters) + define("CHOOSE_INPUT(k)", choice("in", kInputs)) +
         define("CHOOSE_WORD(k)", choice("word", kWords)) +
         define({{"LOAD", kLoad},
                 {"GATHER", kGather},
                 {"STORE", kStore},
                 {"COUNT", kCount},
                 {"REGISTERS", kRegisters},
                 {"WORDS", kWords},
                 {"EACH", kEach}});
}

std::vector<const Op*> short_ops(bool has_doubles) {
  std::vector<const Op*> ops;
  for (const Op& op : all_ops()) {
    const bool needs_doubles = op.operand == DType::kDouble || op.result == DType::kDouble;
    if (!Interpreter::is_long(op) && (has_doubles || !needs_doubles)) ops.push_back(&op);
  }
  return ops;
}

// The arguments of interpret.cl that describe a stage.
class Code {
 public:
  using Operands = std::array<Size, kMostOperands>;

  // The operand for a number.
  Size number(Size bits) {
    words_[--first_number_] = bits;
    return kRegisters + first_number_;
  }

  // A narrow value is in the low bytes of its word.
  Size number(DType type, double value) {
    Size bits = 0;
    convert(&bits, type, &value, DType::kDouble, 1);
    return number(bits);
  }

  // The detail of an instruction that reads the buffer.
  Size input(const Buffer& buffer, DType type) {
    inputs_.push_back(&buffer);
    bytes_ += size_of(type);
    return 16 * (static_cast<Size>(inputs_.size()) - 1) + size_of(type);
  }

  void emit(Size action, Size target, Size detail, const Operands& operands) {
    Size& word = words_[instructions_++] = action | target << 16 | detail << 24;
    for (int k = 0; k < kMostOperands; ++k) word |= operands[k] << (32 + 8 * k);
  }

  // The kernel takes some buffer also for the inputs that it does not read.
  void add_to(Arguments& arguments, const Buffer& filler, Size elements) {
    inputs_.resize(kInputs, &filler);
    for (const Buffer* buffer : inputs_) arguments.add(*buffer);
    for (const Size word : words_) arguments.add(word);
    arguments.moves(elements * bytes_);
  }

 private:
  std::array<Size, kWords> words_{};
  Size instructions_ = 0;
  Size first_number_ = kWords;
  std::vector<const Buffer*> inputs_;
  Size bytes_ = 0;
};

}  // namespace

bool Interpreter::is_long(const Op& op) { return op.weight > kMostShortWeight; }

Size Interpreter::tile_length(const DriverLimits& limits) {
  return fitting_group(limits, limits.group_size) * kEach;
}

GpuDevice::Launcher Interpreter::prepare(GpuDevice& gpu, const Op* op) {
  return gpu.prepare([&](Size group) {
    return KernelSpec{"array/interpret",
                      fitting_group(gpu.limits(), group),
                      "",
                      {},
                      op != nullptr ? std::to_string(op->id) : "",
                      [&] {
                        return generate_interpreter(
                            op != nullptr ? std::vector{op} : short_ops(gpu.info().has_doubles));
                      }};
  });
}

Interpreter::Interpreter(GpuDevice& gpu, const Program& program)
    : gpu_(gpu), program_(program), is_stored_(program.steps().size()) {
  const auto steps = static_cast<int>(is_stored_.size());
  is_stored_.back() = true;
  for (int step = 0; step < steps; ++step) {
    if (node(step).op == nullptr || !is_long(*node(step).op)) continue;
    is_stored_[step] = true;
    store_operands(step);
  }
  // A step whose operands are all stored surely fits. Storing them can change any stage.
  for (bool is_settled = false; !is_settled;) {
    is_settled = true;
    stages_.clear();
    for (int step = 0; step < steps; ++step) {
      if (node(step).operands.empty() && !is_stored_[step]) continue;
      std::optional<Stage> stage = allocate(step);
      if (!stage) store_operands(step);
      if (stage && is_stored_[step]) stages_.push_back(std::move(*stage));
      is_settled = is_settled && stage.has_value();
    }
  }
}

void Interpreter::store_operands(int step) {
  for (std::size_t k = 0; k < node(step).operands.size(); ++k) {
    const int operand = program_.steps()[step].operands[k];
    if (!node(operand).operands.empty()) is_stored_[operand] = true;
  }
}

bool Interpreter::is_loaded(int step, int root) const {
  return node(step).kind == Node::Kind::kVector || (is_stored_[step] && step != root);
}

std::optional<Interpreter::Stage> Interpreter::allocate(int root) const {
  const auto each_operand = [&](int step, const auto& use) {
    for (std::size_t k = 0; !is_loaded(step, root) && k < node(step).operands.size(); ++k)
      use(program_.steps()[step].operands[k]);
  };
  constexpr int kUnused = -1;
  std::vector<int> last_user(root + 1, kUnused);
  last_user[root] = root;
  for (int step = root; step >= 0; --step) {
    if (last_user[step] == kUnused) continue;
    each_operand(step,
                 [&](int operand) { last_user[operand] = std::max(last_user[operand], step); });
  }

  Stage stage{root, {}};
  std::vector<int> register_of(root + 1);
  std::bitset<kRegisters> is_taken;
  Size inputs = 0;
  // The store, and a value that is a scalar.
  Size words = 2;
  for (int step = 0; step <= root; ++step) {
    if (last_user[step] == kUnused || node(step).is_scalar()) continue;
    each_operand(step, [&](int operand) {
      if (node(operand).is_scalar()) {
        ++words;
      } else if (last_user[operand] == step) {
        is_taken.reset(register_of[operand]);
      }
    });
    words += is_loaded(step, root) ? 2 : node(step).op != nullptr ? 1 : 3;
    inputs += is_loaded(step, root) || node(step).reads_memory() ? 1 : 0;
    if (is_taken.all() || inputs > kInputs || words > kWords) return std::nullopt;
    while (is_taken[register_of[step]]) ++register_of[step];
    is_taken.set(register_of[step]);
    stage.instructions.push_back({step, register_of[step]});
  }
  return stage;
}

Size Interpreter::scratch_bytes() const {
  Size bytes = -size_of(program_.type());
  for (const Stage& stage : stages_) bytes += size_of(node(stage.root).type);
  return bytes;
}

Size Interpreter::extra_work() const {
  Size work = kWorkOfByte * (scratch_bytes() + size_of(program_.type()));
  for (const Stage& stage : stages_)
    work += kWorkOfInstruction * static_cast<Size>(stage.instructions.size());
  return work;
}

void Interpreter::run(std::vector<Place> places, Size first, Size end, const Buffer& result,
                      Size offset) const {
  std::vector<SharedBuffer> scratch;
  for (const Stage& stage : stages_) {
    if (&stage == &stages_.back()) return launch(stage, places, first, end, result, offset);
    scratch.push_back(gpu_.pool().allocate((end - first) * size_of(node(stage.root).type)));
    launch(stage, places, first, end, *scratch.back(), -first);
    places[stage.root] = {scratch.back().get(), first};
  }
}

void Interpreter::launch(const Stage& stage, const std::vector<Place>& places, Size first, Size end,
                         const Buffer& result, Size offset) const {
  Code code;
  std::vector<Size> register_of(stage.root + 1);
  const auto operand = [&](int step) {
    const Node& from = node(step);
    return from.is_scalar() ? code.number(from.type, from.scalar) : register_of[step];
  };
  for (const auto [step, target] : stage.instructions) {
    const Node& from = node(step);
    const auto& steps = program_.steps()[step].operands;
    if (is_loaded(step, stage.root)) {
      code.emit(kLoad, target, code.input(*places[step].buffer, from.type),
                {code.number(places[step].first)});
    } else if (from.kind == Node::Kind::kGather) {
      code.emit(kGather, target, code.input(*from.source.buffer, from.type),
                {operand(steps[0]), code.number(from.source.length),
                 code.number(from.type, double_na())});
    } else if (from.kind == Node::Kind::kCounter) {
      code.emit(kCount, target, 0,
                {code.number(from.counter.each), code.number(from.counter.cycle)});
    } else {
      Code::Operands operands{};
      std::transform(steps.begin(), steps.begin() + from.op->arity, operands.begin(), operand);
      code.emit(kFirstOperation + from.op->id, target,
                from.open_warning() != Warning::kNone ? 1 : 0, operands);
    }
    register_of[step] = target;
  }
  const Node& root = node(stage.root);
  code.emit(kStore, 0, size_of(root.type), {operand(stage.root)});

  const GpuDevice::Launcher launcher =
      prepare(gpu_, root.op != nullptr && is_long(*root.op) ? root.op : nullptr);
  Arguments arguments;
  arguments
      .add(result, offset, first, end, program_.can_warn() ? gpu_.warning_flags().buffer() : result)
      .moves((end - first) * size_of(root.type));
  code.add_to(arguments, result, end - first);
  launcher(ceil_div(end - first, launcher.group_size * kEach), arguments);
}

}  // namespace gpubase::gpu
