#include "linalg/product_piece.h"

#include <optional>

#include "exec/operand.h"
#include "linalg/product_plan.h"
#include "runtime/host.h"

namespace gpubase {
namespace {

// The panels of one factor. A panel that is wanted twice running is uploaded once.
class Panels {
 public:
  Panels(const Operand& factor, Size rows, Size columns)
      : factor_(factor), length_(rows * columns) {}

  [[nodiscard]] bool is_whole() const {
    return length_ == factor_.layout().rows * factor_.layout().columns;
  }
  [[nodiscard]] Size largest_block() const { return factor_.bytes(length_); }
  [[nodiscard]] Size bytes() const { return largest_block() * (is_whole() ? 1 : 2); }

  const MatrixView& at(const MatrixView& block) {
    if (placed_.buffer && block.offset == offset_) return placed_.view;
    if (!inlet_ && !is_whole() && !factor_.is_in_place()) inlet_ = factor_.open_inlet(length_);
    placed_ = inlet_ ? factor_.pass(block, inlet_.get()) : factor_.keep(block);
    offset_ = block.offset;
    return placed_.view;
  }

 private:
  const Operand& factor_;
  Size length_;
  std::unique_ptr<Inlet> inlet_;
  Placed placed_;
  Size offset_ = 0;
};

// BLAS skips a term whose factor is 0, and with it any NA. The evaluator follows the formula.
void scale_and_add(const Product& product, const Array& result, const Expr& c) {
  if (product.alpha == 1 && !c) return;
  Expr whole = scalar(product.alpha, product.type) * result.expression();
  if (c) whole = whole + scalar(product.beta, product.type) * c;
  result.device->arrays().evaluate(whole, *result.buffer);
}

// The addend's block in the product's type. If it needs no copy, it passes through a window.
Expr addend_block(Device& device, const Product& product, const MatrixView& block) {
  if (!product.c->is_host_vector()) return cast(product.c, product.type);
  const HostBlock host = host_block(product.c->source.host, product.c->type, block);
  if (host.run == host.length && (host.type == product.type || device.info().has_doubles)) {
    return cast(host_vector(host.data, host.type, host.length), product.type);
  }
  const Array copied = allocate_array(device, product.type, host.length);
  device.upload(*copied.buffer, product.type, host);
  return copied.expression();
}

// One device's piece. Its result is all of `resident`, or else a block of the matrix at `host`.
class PieceOfWork {
 public:
  PieceOfWork(Device& device, const Product& product, const Piece& piece, const Array* resident,
              HostResult* host)
      : device_(device),
        product_(product),
        piece_(piece),
        resident_(resident),
        host_(host),
        a_(device, product.a, piece.a, product.type) {
    if (!mirrors()) b_.emplace(device, product.b, piece.b, product.type);
  }

  void run() {
    const Size m = piece_.c.rows;
    const Size n = piece_.c.columns;
    const Size k = piece_.a.columns;
    within_memory(device_, bytes({m, n, k}), [&](Size budget) {
      const ProductPlan plan = plan_product(m, n, k, [&](const ProductPlan& tried) {
        return largest_block(tried) <= device_.pool().largest_block() &&
               bytes(tried) <= budget - budget / kSpareShare;
      });
      run_tiles(plan);
    });
  }

 private:
  // The memory that is left for the product's own needs.
  static constexpr Size kSpareShare = 8;

  // Whether the second factor is the first one's transpose, as in crossprod(x).
  [[nodiscard]] bool mirrors() const {
    const MatrixView& a = piece_.a;
    const MatrixView& b = piece_.b;
    return product_.a == product_.b && a.offset == b.offset && a.rows == b.columns &&
           a.row_step() == b.column_step() && a.column_step() == b.row_step();
  }

  // Then one upload serves both.
  [[nodiscard]] bool shares_panels(const ProductPlan& plan) const {
    return !b_ && plan.rows == piece_.c.rows && plan.columns == piece_.c.columns;
  }

  [[nodiscard]] Panels left(const ProductPlan& plan) const { return {a_, plan.rows, plan.depth}; }
  [[nodiscard]] Panels right(const ProductPlan& plan) const {
    return b_ ? Panels(*b_, plan.depth, plan.columns) : Panels(a_, plan.columns, plan.depth);
  }
  [[nodiscard]] Size tile_bytes(const ProductPlan& plan) const {
    return resident_ != nullptr ? 0 : plan.rows * plan.columns * size_of(product_.type);
  }
  [[nodiscard]] Size bytes(const ProductPlan& plan) const {
    return left(plan).bytes() + (shares_panels(plan) ? 0 : right(plan).bytes()) +
           tile_bytes(plan) * (piece_.adds_c ? 2 : 1);
  }
  [[nodiscard]] Size largest_block(const ProductPlan& plan) const {
    return std::max({left(plan).largest_block(), right(plan).largest_block(), tile_bytes(plan)});
  }

  void run_tiles(const ProductPlan& plan) {
    Panels lefts = left(plan);
    Panels rights = right(plan);
    const Size m = piece_.c.rows;
    const Size n = piece_.c.columns;
    const Size k = piece_.a.columns;
    const SharedBuffer result =
        resident_ != nullptr ? resident_->buffer : device_.pool().allocate(tile_bytes(plan));
    for (Size j = 0; j < n; j += plan.columns) {
      for (Size i = 0; i < m; i += plan.rows) {
        const Size rows = std::min(plan.rows, m - i);
        const Size columns = std::min(plan.columns, n - j);
        const MatrixView tile = resident_ != nullptr
                                    ? MatrixView::dense(*result, m, n).block(i, j, rows, columns)
                                    : MatrixView::dense(*result, rows, columns);
        for (Size at = 0; at < k; at += plan.depth) {
          if (at + i + j > 0) host().poll_interrupt();
          const Size depth = std::min(plan.depth, k - at);
          const MatrixView a = lefts.at(piece_.a.block(i, at, rows, depth));
          const MatrixView b = shares_panels(plan) ? a.transpose()
                               : b_ ? rights.at(piece_.b.block(at, j, depth, columns))
                                    : rights.at(piece_.a.block(j, at, columns, depth)).transpose();
          device_.linalg().multiply(product_.type, a, b, tile, {at > 0 ? 1 : 0});
        }
        if (resident_ == nullptr) deliver(result, piece_.c.block(i, j, rows, columns));
      }
    }
  }

  void deliver(const SharedBuffer& tile, const MatrixView& block) {
    const Array values{&device_, tile, product_.type, block.rows * block.columns};
    scale_and_add(product_, values,
                  piece_.adds_c ? addend_block(device_, product_, block) : nullptr);
    device_.download(host_block(host_->data(), DType::kDouble, block), *tile, product_.type, 0);
  }

  Device& device_;
  const Product& product_;
  const Piece& piece_;
  const Array* resident_;
  HostResult* host_;
  Operand a_;
  // Absent if it mirrors the first.
  std::optional<Operand> b_;
};

}  // namespace

void compute_piece(const Product& product, const Piece& piece, const Array& result) {
  Device& device = *result.device;
  if (piece.a.columns > 0) {
    PieceOfWork(device, product, piece, &result, nullptr).run();
  } else {
    device.arrays().evaluate(scalar(0, product.type, result.length), *result.buffer);
  }
  scale_and_add(product, result, piece.adds_c ? addend_block(device, product, piece.c) : nullptr);
}

void compute_piece(Device& device, const Product& product, const Piece& piece, HostResult& result) {
  if (multiply_adds(piece.a, piece.b) == 0) return;
  const bool is_unbroken = piece.c.stride == piece.c.rows || piece.c.columns == 1;
  // Only the host's own processor may write the host's memory.
  if (device.info().id == "cpu" && product.type == DType::kDouble && is_unbroken) {
    const HostBlock block = host_block(result.data(), DType::kDouble, piece.c);
    const View view = device.view(block.data, block.length * size_of(DType::kDouble));
    return compute_piece(product, piece, {&device, view.buffer, DType::kDouble, block.length});
  }
  PieceOfWork(device, product, piece, nullptr, &result).run();
}

}  // namespace gpubase
