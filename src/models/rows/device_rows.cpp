#include "models/rows/device_rows.h"

#include <algorithm>
#include <utility>

#include "models/rows/row_sample.h"
#include "runtime/host.h"
#include "runtime/registry.h"

namespace gpubase {
namespace {

// Long enough that the pause between two chunks is lost in the time of the upload.
constexpr Size kChunkBytes = 64 * kMiB;
// Within a small budget, chunks take more of it and less stays resident.
constexpr Size kChunkShare = 16;
constexpr Size kSmallChunkBytes = 16 * kMiB;
constexpr Size kSmallChunkShare = 8;
// What passes need beside the data: a quarter of a small budget, and never more than this.
constexpr Size kScratchShare = 4;
constexpr Size kMostScratch = 64 * kMiB;
// A pass may also keep a number for each row.
constexpr Size kScratchOfRow = size_of(DType::kDouble);

// A smaller share of what is free is left to the passes.
constexpr Size kLeftShare = 4;
// A pass with less than this share of the longest launch's work is mostly spent in starting it.
constexpr double kLeastSampledWork = 3e-3;

bool is_cpu(const Device& device) { return device.info().backend == "cpu"; }

[[noreturn]] void refuse_sampling(const Device& device, Size bytes, Size room) {
  const std::string& id = device.info().id;
  throw Error(
      ErrorKind::kMemory,
      "NUTS reads the data thousands of times, so they must stay on one device. They take " +
          format_bytes(bytes) + ", and " + in_quotes(id) + " has room for " + format_bytes(room) +
          (id == "cpu" ? ". Give them as doubles, which it reads in place."
                       : ". Use `device = \"cpu\"`."));
}

}  // namespace

Size DeviceRows::Part::row_bytes() const {
  // Its variables pass through the device too, a column at a time.
  Size bytes = design ? (design->columns() + 1) * size_of(DType::kDouble) : 0;
  for (const auto& input : inputs) bytes += input ? input->bytes(input->layout().columns) : 0;
  return bytes;
}

Size DeviceRows::Part::widest_row_bytes() const {
  Size bytes = design ? design->columns() * size_of(DType::kDouble) : 0;
  for (const auto& input : inputs)
    bytes = std::max(bytes, input ? input->bytes(input->layout().columns) : 0);
  return bytes;
}

DeviceRows::DeviceRows(Device& device, const std::vector<ModelInput>& parts, const Share& share,
                       bool must_stay)
    : float_device_(device), device_(device.info().has_doubles ? device : open_device("cpu")) {
  Size wanted = 0;
  for (std::size_t number = 0; number < parts.size(); ++number) {
    const ModelInput& input = parts[number];
    if (share.count(input.rows) == 0) continue;
    Part& part = parts_.emplace_back(
        Part{static_cast<Size>(number), share.first(input.rows), share.count(input.rows), {}});
    const std::array<Expr, kInputs> values = {input.x, input.y, input.weights, input.offset};
    for (std::size_t i = 0; i < kInputs; ++i) {
      if (!values[i]) continue;
      const MatrixView layout{nullptr, part.rows, i == 0 ? input.columns : 1, input.rows,
                              part.first_row};
      const bool must_move = &device_ != &device && !values[i]->is_host_vector();
      part.inputs[i].emplace(
          device_,
          must_move ? transfer(store(device, values[i]), device_, DType::kDouble).expression()
                    : values[i],
          layout, DType::kDouble);
    }
    part.design = input.design;
    part.is_divisible = input.design || input.x->is_host_vector();
    wanted += part.rows * part.row_bytes();
    fixed_scratch_ = 3 * input.columns * input.columns * size_of(DType::kDouble);
  }
  within_memory(device_,
                wanted + std::min(wanted / (kScratchShare - 1), kMostScratch) + fixed_scratch_,
                [&](Size budget) {
                  try {
                    plan(budget, must_stay);
                  } catch (const Error&) {
                    chunks_.clear();
                    inlets_ = {};
                    throw;
                  }
                });
  keeps_floats_ = has_room_for_floats();
}

bool DeviceRows::has_room_for_floats() const {
  Size bytes = fixed_scratch_;
  for (const Chunk& chunk : chunks_) {
    if (!chunk.stays || !chunk.block) return false;
    bytes += chunk.count * FloatRows::row_bytes(chunk.block->x.view.columns);
  }
  const Size room = float_device_.pool().room();
  return bytes <= room - room / kLeftShare;
}

void DeviceRows::plan(Size budget, bool must_stay) {
  const Size scratch = std::min(budget / kScratchShare, kMostScratch);
  budget = std::max<Size>(budget - fixed_scratch_, 0);
  const Size largest = device_.pool().largest_block();
  Size wanted = 0;
  Size row_bytes = 1;
  for (const Part& part : parts_) {
    wanted += part.rows * part.row_bytes();
    row_bytes = std::max(row_bytes, part.row_bytes());
  }
  Size room = std::max<Size>(budget - (must_stay ? scratch / 2 : scratch), 0);
  if (must_stay && wanted > room) refuse_sampling(device_, wanted, room);
  const Size chunk_bytes = std::clamp(
      budget / kChunkShare, std::min(kSmallChunkBytes, budget / kSmallChunkShare), kChunkBytes);
  const Size chunk_rows = std::max<Size>(1, std::min(chunk_bytes, largest) / row_bytes);
  const Size spare = std::max(scratch, budget - wanted);
  if (wanted > room) room -= 2 * chunk_rows * row_bytes;

  for (const Part& part : parts_) {
    if (!part.is_divisible) {
      add_chunks(part, 0, part.rows, part.rows, true);
      continue;
    }
    const Size bytes = part.row_bytes();
    const Size staying = bytes == 0 ? part.rows : std::clamp<Size>(room / bytes, 0, part.rows);
    room -= staying * bytes;
    const Size most_rows = std::min(largest / std::max(part.widest_row_bytes(), kScratchOfRow),
                                    std::max(chunk_rows, spare / 4 / kScratchOfRow));
    add_chunks(part, 0, staying, std::max<Size>(most_rows, 1), true);
    add_chunks(part, staying, part.rows, chunk_rows, false);
    for (std::size_t i = 0; i < kInputs && staying < part.rows; ++i) {
      const std::optional<Operand>& input = part.inputs[i];
      if (inlets_[i] || !input || input->is_in_place()) continue;
      inlets_[i] = input->open_inlet(chunk_rows * input->layout().columns);
    }
  }
  for (Chunk& chunk : chunks_) {
    if (chunk.stays) load(chunk);
  }
}

void DeviceRows::add_chunks(const Part& part, Size first, Size end, Size most_rows, bool stays) {
  for (; first < end; first += most_rows) {
    chunks_.push_back({&part, first, std::min(most_rows, end - first), std::nullopt, stays});
  }
}

void DeviceRows::load(Chunk& chunk) {
  if (chunk.block) return;
  std::array<Placed, kInputs> placed;
  for (std::size_t i = 0; i < kInputs; ++i) {
    const std::optional<Operand>& input = chunk.part->inputs[i];
    if (!input) continue;
    const MatrixView rows = input->layout().middle_rows(chunk.first, chunk.count);
    placed[i] = chunk.stays ? input->keep(rows) : input->pass(rows, inlets_[i].get());
  }
  if (const auto& design = chunk.part->design) {
    const Array x = design->expand(device_, chunk.part->first_row + chunk.first, chunk.count);
    placed[0] = {x.buffer, MatrixView::dense(*x.buffer, chunk.count, design->columns()),
                 [x] { return std::vector<Expr>{x.expression()}; }};
  }
  chunk.block = {&device_, placed[0], placed[1], placed[2], placed[3]};
}

bool DeviceRows::with_floats(Chunk& chunk, const std::function<void(FloatBlock&)>& use) {
  if (!keeps_floats_ || !chunk.block) return false;
  if (!chunk.floats) chunk.floats = std::make_unique<FloatBlock>(*chunk.block, float_device_, true);
  try {
    use(*chunk.floats);
  } catch (const Error& error) {
    // Other programs may hold some of the device.
    if (error.kind() != ErrorKind::kMemory) throw;
    keeps_floats_ = false;
    for (Chunk& each : chunks_) each.floats.reset();
  }
  return keeps_floats_;
}

Answer DeviceRows::answer_for(Chunk& chunk, const Query& query,
                              const std::function<void()>& meanwhile) {
  Answer answer;
  if (!chunk.block) return answer;
  const ModelBlock& block = *chunk.block;
  const auto in_kept_floats = [&](const auto& own) {
    return with_floats(chunk, [&](FloatBlock& floats) { answer = floats.answer(own); });
  };
  if (const auto* remainders = std::get_if<RemaindersQuery>(&query)) {
    if (in_kept_floats(*remainders)) return answer;
    return FloatBlock(block, float_device_, false).answer(*remainders);
  }
  const auto* rough = std::get_if<RoughNewtonQuery>(&query);
  if (rough != nullptr && !is_cpu(float_device_) && in_kept_floats(*rough)) return answer;
  answer = block.answer(query, meanwhile);
  if (is_cpu(float_device_) || float_device_.rates().has_slow_doubles())
    answer.totals.slow_rows = answer.totals.rows;
  if (keeps_floats_ && !is_cpu(float_device_)) answer.totals.rough_rows = answer.totals.rows;
  return answer;
}

Answer DeviceRows::answer(const Query& query) {
  // An interrupt may have left one behind, whose buffers are about to be overwritten.
  for (Chunk& chunk : chunks_) {
    if (!chunk.stays) chunk.block.reset();
  }
  Answer all;
  for (auto chunk = chunks_.begin(); chunk != chunks_.end(); ++chunk) {
    if (chunk != chunks_.begin()) host().poll_interrupt();
    load(*chunk);
    std::function<void()> load_next;
    if (chunk + 1 != chunks_.end() && !chunk[1].stays) load_next = [&] { load(chunk[1]); };
    try {
      all.merge(answer_for(*chunk, query, load_next));
      if (!chunk->stays) chunk->block.reset();
    } catch (UnusableValue& bad) {
      bad.row += chunk->part->first_row + chunk->first;
      bad.part = chunk->part->number;
      throw;
    }
  }
  return all;
}

bool DeviceRows::is_resident() const {
  return std::all_of(chunks_.begin(), chunks_.end(),
                     [](const Chunk& chunk) { return chunk.stays; });
}

std::unique_ptr<GradientPass> DeviceRows::gradient_pass(const Regression& regression, int chains,
                                                        const ChainRows& rows) {
  auto pass = std::make_unique<SummedGradientPass>(chains);
  for (const Chunk& chunk : chunks_) {
    if (!chunk.stays || !chunk.block) return Rows::gradient_pass(regression, chains, rows);
    LikelihoodData data = chunk.block->rows(regression);
    data.chain_rows = rows.middle_rows(chunk.first, chunk.count);
    pass->add(device_, data);
  }
  return pass;
}

std::unique_ptr<GradientPass> DeviceRows::remainder_pass(const AnchorQuery& anchor, int chains,
                                                         const ChainRows& rows) {
  auto pass = std::make_unique<SummedGradientPass>(chains);
  for (Chunk& chunk : chunks_) {
    const ChainRows own = rows.middle_rows(chunk.first, chunk.count);
    if (!with_floats(chunk, [&](FloatBlock& floats) { floats.add_to(*pass, anchor, own); }))
      return nullptr;
  }
  return pass;
}

bool DeviceRows::draw(RowSample& sample, double share) {
  double work = 0;
  double bytes = 0;
  for (const Chunk& chunk : chunks_) {
    if (!chunk.stays || !chunk.block) return false;
    const LikelihoodData rows = chunk.block->rows({});
    work += static_cast<double>(rows.x.rows * rows.x.columns) * static_cast<double>(rows.x.columns);
    bytes += share * static_cast<double>(rows.bytes());
  }
  if (work < kLeastSampledWork * device_.fixed_launch_work(DType::kDouble) ||
      bytes > static_cast<double>(device_.pool().scratch())) {
    return false;
  }
  try {
    for (const Chunk& chunk : chunks_) {
      if (chunk.block) sample.add(*chunk.block, share);
    }
  } catch (const Error& error) {
    // Other programs may hold some of the device.
    if (error.kind() != ErrorKind::kMemory) throw;
    return false;
  }
  return true;
}

}  // namespace gpubase
