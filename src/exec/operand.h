#pragma once

#include <functional>
#include <memory>

#include "array/array.h"
#include "array/matrix_view.h"

namespace gpubase {

// A block of a matrix where a device can read it.
struct Placed {
  SharedBuffer buffer;
  MatrixView view;
  // Its elements as they are stored: one expression, or one for each column if there are gaps. A
  // block of a device array must have none.
  std::function<std::vector<Expr>()> stretches;
};

// A block of a host's matrix, given by a view that has no buffer.
HostBlock host_block(const void* matrix, DType type, const MatrixView& block);

// A matrix on its way to a device. It is in place if it is a device array, or if the device can
// read the host's memory. Otherwise its blocks are copied. Blocks are parts of `layout`, without a
// buffer.
class Operand {
 public:
  Operand(Device& device, Expr values, const MatrixView& layout, DType type);

  [[nodiscard]] const MatrixView& layout() const { return layout_; }
  [[nodiscard]] bool is_in_place() const { return whole_.buffer != nullptr; }
  // What a copy of so many elements takes on the device.
  [[nodiscard]] Size bytes(Size length) const {
    return is_in_place() ? 0 : length * size_of(type_);
  }

  // For as long as the result lasts.
  [[nodiscard]] Placed keep(const MatrixView& block) const;
  // For as long as the inlet's rule allows. It is null if the operand is in place.
  [[nodiscard]] Placed pass(const MatrixView& block, Inlet* inlet) const;
  [[nodiscard]] std::unique_ptr<Inlet> open_inlet(Size length) const;

 private:
  [[nodiscard]] Placed in_place(const MatrixView& block) const;
  [[nodiscard]] Placed packed(const MatrixView& block, const SharedBuffer& buffer) const;

  Device* device_;
  Expr values_;
  MatrixView layout_;
  DType type_;
  View whole_;
};

// Calls `attempt` with the bytes that it may use, of which it would like `wanted`. Other programs
// may hold some of the device, so after a memory error it is called again with half as much.
void within_memory(Device& device, Size wanted, const std::function<void(Size)>& attempt);

}  // namespace gpubase
