#include "models/design.h"

#include <cstddef>

#include "runtime/host.h"

namespace gpubase {
namespace {

// A larger share of the device would leave too little for the work on it.
constexpr Size kKeptShare = 4;

Size width_of(const Design::Term& term) {
  Size width = 1;
  for (const Design::Part& part : term) width *= part.width;
  return width;
}

Expr stretch_of(Device& device, const Expr& values, Size first, Size count) {
  if (!values->is_host_vector()) return slice(store(device, values).expression(), first, count);
  const auto* data = static_cast<const std::byte*>(values->source.host);
  return host_vector(data + first * size_of(values->type), values->type, count);
}

// What several columns of the term read is uploaded once.
std::vector<Expr> columns_of(Device& device, const Design::Part& part, Size rows, Size first,
                             Size count, bool is_reused) {
  const auto placed = [&](const Expr& values, bool is_read_again) {
    return is_read_again && values->is_host_vector() ? store(device, values).expression() : values;
  };
  std::vector<Expr> columns;
  columns.reserve(part.width);
  if (part.table) {
    const Expr table = store(device, part.table).expression();
    const Expr codes =
        cast(placed(stretch_of(device, part.values, first, count), true), DType::kIndex);
    for (Size k = 0; k < part.width; ++k) {
      columns.push_back(gather(table, codes + index_scalar(k * table->length / part.width)));
    }
    return columns;
  }
  for (Size k = 0; k < part.width; ++k) {
    columns.push_back(
        part.is_constant
            ? scalar(static_cast<const double*>(part.values->source.host)[k], kDouble, count)
            : cast(placed(stretch_of(device, part.values, k * rows + first, count), is_reused),
                   kDouble));
  }
  return columns;
}

}  // namespace

KeptDesign::~KeptDesign() {
  if (const SharedBuffer buffer = buffer_.lock()) device_->pool().forget(buffer);
}

SharedBuffer KeptDesign::on(const Device& device) const {
  return &device == device_ ? buffer_.lock() : nullptr;
}

void KeptDesign::keep(const Array& matrix) {
  if (const SharedBuffer old = buffer_.lock()) device_->pool().forget(old);
  device_ = matrix.device;
  buffer_ = matrix.buffer;
  device_->pool().keep(matrix.buffer);
}

Size Design::columns() const {
  Size count = 0;
  for (const Term& term : terms) count += width_of(term);
  return count;
}

void Design::write(Device& device, Size first, Size count, Buffer& result) const {
  Size offset = 0;
  for (const Term& term : terms) {
    const Size width = count > 0 ? width_of(term) : 0;
    std::vector<std::vector<Expr>> parts;
    for (std::size_t k = 0; width > 0 && k < term.size(); ++k) {
      parts.push_back(columns_of(device, term[k], rows, first, count, term[k].width < width));
    }
    for (Size j = 0; j < width; ++j, offset += count) {
      Expr product;
      Size rest = j;
      for (const std::vector<Expr>& columns : parts) {
        const Expr& column = columns[rest % static_cast<Size>(columns.size())];
        rest /= static_cast<Size>(columns.size());
        product = product ? product * column : column;
      }
      device.arrays().evaluate(product ? product : scalar(1, kDouble, count), result, offset);
      host().poll_interrupt();
    }
  }
}

bool Design::is_worth_keeping(Device& device) const {
  const MemoryPool& pool = device.pool();
  const Size bytes = rows * columns() * size_of(kDouble);
  return kept &&
         bytes <= std::min({pool.capacity() / kKeptShare, pool.room() / 2, pool.largest_block()});
}

Array Design::expand(Device& device, Size first, Size count) const {
  const Size width = columns();
  const auto kept_matrix = [&] { return kept ? kept->on(device) : nullptr; };
  if (count == rows && kept_matrix()) return {&device, kept_matrix(), kDouble, rows * width};
  const bool keeps = count == rows && is_worth_keeping(device);
  // The one before may serve as the memory for this one.
  if (keeps) device.pool().keep(nullptr);
  Array result = allocate_array(device, kDouble, count * width);
  if (const SharedBuffer whole = kept_matrix()) {
    const Design stored{
        rows, {{{device_vector(whole, kDouble, rows * width), width, nullptr}}}, nullptr};
    stored.write(device, first, count, *result.buffer);
  } else {
    write(device, first, count, *result.buffer);
  }
  if (keeps) kept->keep(result);
  return result;
}

}  // namespace gpubase
