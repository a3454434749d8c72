#include "linalg/dense_corner.h"

#include <cmath>
#include <string>

#include "array/primitives.h"
#include "linalg/factorise.h"
#include "linalg/sparse.h"
#include "runtime/error.h"
#include "runtime/threads.h"

namespace gpubase {
namespace {

// The border both ways round with its places, the factor's values, and a product.
constexpr Size kBytesOfEntry = 48;
// Threads would spend longer in meeting than on a smaller factor, or on so few columns of that
// order.
constexpr Size kLeastShared = 256;
constexpr Size kFewColumns = 8;

Expr upload_places(Device& device, const SparseIndex* places, Size count) {
  return cast(store(device, host_vector(places, DType::kInteger, count)).expression(),
              DType::kIndex);
}

}  // namespace

DenseCorner::DenseCorner(Device& device, const Elimination& plan)
    : device_(&device), order_(plan.corner()), sparse_entries_(plan.starts.back()) {
  const Size square = order_ * order_ * size_of(kDouble);
  const Size bytes = 2 * square + sparse_entries_ * kBytesOfEntry;
  if (bytes > device.pool().capacity() ||
      std::max(square, plan.slot_count() * size_of(kDouble)) > device.pool().largest_block()) {
    throw Error(ErrorKind::kMemory, "The crossed effects make a dense matrix of order " +
                                        std::to_string(order_) + ". That needs " +
                                        format_bytes(bytes) + ", which " +
                                        in_quotes(device.info().id) + " does not have.");
  }
  const Size own = plan.slot_count() - sparse_entries_;
  own_rows_ = upload_places(device, plan.in_corner.rows.data(), own);
  own_columns_ = upload_places(device, plan.in_corner.columns.data(), own);
  if (plan.by_row.starts[plan.sparse_columns()] < sparse_entries_) find_border(plan);
}

void DenseCorner::find_border(const Elimination& plan) {
  const auto first = static_cast<SparseIndex>(plan.sparse_columns());
  const SparseIndex skipped = plan.by_row.starts[first];
  const Size entries = sparse_entries_ - skipped;
  std::vector<SparseIndex> starts(first + 1), indices;
  indices.reserve(entries);
  border_slots_.reserve(entries);
  for (SparseIndex j = 0; j < first; ++j) {
    for (SparseIndex slot = plan.starts[j]; slot < plan.starts[j + 1]; ++slot) {
      if (plan.rows[slot] < first) continue;
      indices.push_back(plan.rows[slot] - first);
      border_slots_.push_back(slot);
    }
    starts[j + 1] = static_cast<SparseIndex>(indices.size());
  }
  border_.rows = first;
  border_.columns = order_;
  border_.entries = entries;
  border_.starts = upload_indices(*device_, starts.data(), first + 1);
  border_.indices = upload_indices(*device_, indices.data(), entries);
  border_places_ = upload_places(*device_, border_slots_.data(), entries);
  cut_border(starts);

  transposed_places_ = upload_places(*device_, &plan.by_row.items[skipped], entries);
  const Array owners =
      store(*device_, host_vector(plan.columns.data(), DType::kInteger, sparse_entries_));
  transposed_border_.indices =
      copy(*device_, gather(owners.expression(), transposed_places_)).buffer;
  const SparseIndex* ends = &plan.by_row.starts[first];
  for (SparseIndex j = 0; j < order_; ++j)
    columns_.push_back({j, ends[j] - skipped, ends[j + 1] - ends[j], j});
  ones_ = copy(*device_, scalar(1, kDouble, std::max<Size>(first, order_)));
}

// A row's work is the square of its length, and a few long ones may have most of it.
void DenseCorner::cut_border(const std::vector<SparseIndex>& starts) {
  const double most = device_->launch_work(kDouble) / kWorkOfEntry;
  double work = 0;
  for (Size row = 0, first = 0; row < border_.rows; ++row) {
    const double length = starts[row + 1] - starts[row];
    work += length * length;
    if (work == 0 || (work < most && row + 1 < border_.rows)) continue;
    pieces_.push_back({first, row + 1, starts[first], starts[row + 1]});
    first = row + 1;
    work = 0;
  }
}

double DenseCorner::factorise(const Vector& slots) {
  Device& device = *device_;
  factor_ = {};
  const Expr values = upload_vector(device, slots).expression();
  const Array upper = border_.entries > 0 ? allocate_array(device, kDouble, order_ * order_)
                                          : copy(device, scalar(0, kDouble, order_ * order_));
  if (border_.entries > 0) {
    border_.values = copy(device, gather(values, border_places_)).buffer;
    transposed_border_.values =
        copy(device, scalar(-1) * gather(values, transposed_places_)).buffer;
    device.linalg().weighted_gram(
        {border_, transposed_border_, *ones_.buffer, *ones_.buffer, columns_}, *upper.buffer);
  }
  const Expr places = own_rows_ * index_scalar(order_) + own_columns_;
  const Array sums = copy(
      device, gather(upper.expression(), places) + slice(values, sparse_entries_, places->length));
  device.arrays().put(places, sums.expression(), *upper.buffer);
  factor_ = store(device, transposed(device, upper.expression(), order_));
  const WithoutThreads alone(order_ < kLeastShared);
  if (factorise_cholesky(factor_, order_) != 0) return std::nan("");
  const Expr diagonal = gather(factor_.expression(), counter(order_) * index_scalar(order_ + 1));
  return 2 * download_vector(device, diagonal).array().log().sum();
}

Matrix DenseCorner::solve(const Matrix& right) const {
  const WithoutThreads alone(order_ * right.cols() < kLeastShared * kFewColumns);
  const Array part = upload_matrix(*device_, right);
  solve_cholesky(*device_, kDouble, MatrixView::dense(*factor_.buffer, order_, order_),
                 MatrixView::dense(*part.buffer, order_, right.cols()));
  return download_matrix(part, order_);
}

void DenseCorner::invert(Vector& slots) const {
  const Array inverse = lower_inverse(factor_, order_);
  slots.tail(own_rows_->length) = download_vector(
      *device_, gather(inverse.expression(), own_columns_ * index_scalar(order_) + own_rows_));
  const Array products = allocate_array(*device_, kDouble, border_.entries);
  for (const RowRange& piece : pieces_) {
    if (piece.first > 0) pause_between_pieces(device_);
    device_->linalg().sampled_product(border_, piece, *inverse.buffer, *products.buffer);
  }
  // They move up to their slots, from the last one down.
  double* found = slots.data();
  if (products.length > 0)
    device_->download(found, kDouble, *products.buffer, kDouble, 0, products.length);
  for (Size k = products.length - 1; k >= 0; --k) found[border_slots_[k]] = found[k];
}

}  // namespace gpubase
