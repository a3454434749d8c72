#include "models/predictors/working_rows.h"

#include <algorithm>
#include <utility>

#include "exec/pieces.h"
#include "linalg/backend.h"
#include "runtime/host.h"

namespace gpubase {

void WorkingRows::Chunk::scale_columns(Size first, Size count, const Expr& factors,
                                       Buffer& result) const {
  for (Size j = 0; j < count; ++j) {
    x.device->arrays().evaluate(slice(x.expression(), (first + j) * rows, rows) * factors, result,
                                j * rows);
  }
}

WorkingRows::WorkingRows(Device& device, WorkingDesign given, Size chunk_rows)
    : device_(device), given_(std::move(given)), chunk_rows_(chunk_rows) {
  const Size chunks = ceil_div(given_.design.rows, chunk_rows_);
  const Size chunk_bytes =
      chunk_rows_ * (width() + static_cast<Size>(given_.vectors.size())) * size_of(kDouble);
  resident_.resize(chunks == 1 ? 1 : std::min(chunks, device.pool().room() / 2 / chunk_bytes));
}

WorkingRows::Chunk WorkingRows::load(Size first) const {
  const Size rows = std::min(chunk_rows_, given_.design.rows - first);
  const Array raw = given_.design.expand(device_, first, rows);
  const Array rotation = upload_matrix(device_, given_.rotation);
  Chunk chunk{rows, allocate_array(device_, kDouble, rows * width()), {}};
  const Size depth = given_.rotation.rows();
  device_.linalg().multiply(kDouble, MatrixView::dense(*raw.buffer, rows, depth),
                            MatrixView::dense(*rotation.buffer, depth, width()), *chunk.x.buffer);
  for (const Design& vector : given_.vectors)
    chunk.vectors.push_back(vector.expand(device_, first, rows).expression());
  return chunk;
}

void WorkingRows::each_chunk(const std::function<void(const Chunk&)>& use) {
  std::size_t index = 0;
  for (Size first = 0; first < given_.design.rows; first += chunk_rows_, ++index) {
    if (first > 0) pause_between_pieces(&device_);
    if (index >= resident_.size()) {
      use(load(first));
      continue;
    }
    std::optional<Chunk>& chunk = resident_[index];
    if (!chunk) chunk = load(first);
    use(*chunk);
  }
}

}  // namespace gpubase
