#include "exec/operand.h"

#include <utility>

#include "runtime/error.h"
#include "runtime/host.h"

namespace gpubase {
namespace {

// Retrying with less would be too slow to be of use.
constexpr Size kLeastBudget = 16 * kMiB;

MatrixView as_stored(const MatrixView& view) { return view.transposed ? view.transpose() : view; }

bool has_gaps(const MatrixView& stored) {
  return stored.columns > 1 && stored.stride != stored.rows;
}

}  // namespace

HostBlock host_block(const void* matrix, DType type, const MatrixView& block) {
  const MatrixView stored = as_stored(block);
  HostBlock result = HostBlock::of_vector(matrix, type, stored.rows * stored.columns);
  result.data += stored.offset * size_of(type);
  if (has_gaps(stored)) {
    result.run = stored.rows;
    result.stride = stored.stride;
  }
  return result;
}

Operand::Operand(Device& device, Expr values, const MatrixView& layout, DType type)
    : device_(&device), values_(std::move(values)), layout_(layout), type_(type) {
  if (type == DType::kDouble) require_doubles(device);
  const MatrixView stored = as_stored(layout);
  if (!values_->is_host_vector()) {
    const Array array = store(device, cast(values_, type));
    values_ = array.expression();
    whole_ = {array.buffer, layout.offset * size_of(type)};
  } else if (values_->type == type && stored.rows > 0 && stored.columns > 0) {
    const Size span = (stored.columns - 1) * stored.stride + stored.rows;
    whole_ = device.view(host_block(values_->source.host, type, layout).data, span * size_of(type));
  }
}

Placed Operand::in_place(const MatrixView& block) const {
  MatrixView view = block;
  view.buffer = whole_.buffer.get();
  view.offset += whole_.first_byte / size_of(type_) - layout_.offset;
  const auto stretches = [values = values_, block]() -> std::vector<Expr> {
    if (!values->is_host_vector()) {
      const Size length = block.rows * block.columns;
      const Expr positions =
          counter(length) + scalar(static_cast<double>(block.offset), DType::kIndex);
      return {length == values->length ? values : gather(values, positions)};
    }
    const HostBlock host = host_block(values->source.host, values->type, block);
    std::vector<Expr> runs;
    host.for_each_stretch(0, host.length, [&](const void* data, Size /*at*/, Size count) {
      runs.push_back(host_vector(data, host.type, count));
    });
    return runs;
  };
  return {whole_.buffer, view, stretches};
}

Placed Operand::packed(const MatrixView& block, const SharedBuffer& buffer) const {
  const MatrixView stored = as_stored(block);
  const MatrixView view = MatrixView::dense(*buffer, stored.rows, stored.columns);
  const Expr values = device_vector(buffer, type_, block.rows * block.columns);
  return {buffer, block.transposed ? view.transpose() : view,
          [values] { return std::vector<Expr>{values}; }};
}

Placed Operand::keep(const MatrixView& block) const {
  if (is_in_place()) return in_place(block);
  const SharedBuffer buffer = device_->pool().allocate(block.bytes(type_));
  device_->upload(*buffer, type_, host_block(values_->source.host, values_->type, block));
  return packed(block, buffer);
}

Placed Operand::pass(const MatrixView& block, Inlet* inlet) const {
  if (is_in_place()) return in_place(block);
  return packed(block, inlet->load(host_block(values_->source.host, values_->type, block)));
}

std::unique_ptr<Inlet> Operand::open_inlet(Size length) const {
  return device_->open_inlet(type_, length);
}

void within_memory(Device& device, Size wanted, const std::function<void(Size)>& attempt) {
  MemoryPool& pool = device.pool();
  if (wanted > pool.room() && pool.room() < pool.capacity() / 8 * 7) host().collect(true);
  for (Size budget = pool.room();; budget = std::min(budget, wanted) / 2) {
    try {
      return attempt(budget);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kMemory || std::min(budget, wanted) < 2 * kLeastBudget) throw;
    }
  }
}

}  // namespace gpubase
