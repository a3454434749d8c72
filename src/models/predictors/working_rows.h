#pragma once

#include <functional>
#include <optional>

#include "linalg/device_dense.h"
#include "models/design.h"

namespace gpubase {

// The rows of a regression in the coordinates of its fit: the design times a rotation, which mostly
// makes the columns orthonormal.
struct WorkingDesign {
  Design design;
  Matrix rotation;
  // Each has one column, such as a response, the weights or an offset.
  std::vector<Design> vectors;
};

// Those rows on a device, in chunks. What has room stays there, and the rest passes through.
class WorkingRows {
 public:
  struct Chunk {
    Size rows;
    Array x;
    std::vector<Expr> vectors;

    [[nodiscard]] MatrixView columns(Size first, Size count) const {
      return MatrixView::dense(*x.buffer, rows, x.length / rows).middle_columns(first, count);
    }
    // Writes those columns times a stored vector.
    void scale_columns(Size first, Size count, const Expr& factors, Buffer& result) const;
  };

  WorkingRows(Device& device, WorkingDesign given, Size chunk_rows);

  [[nodiscard]] Device& device() const { return device_; }
  [[nodiscard]] Size width() const { return given_.rotation.cols(); }
  void each_chunk(const std::function<void(const Chunk&)>& use);

 private:
  [[nodiscard]] Chunk load(Size first) const;

  Device& device_;
  WorkingDesign given_;
  Size chunk_rows_;
  // The first so many chunks.
  std::vector<std::optional<Chunk>> resident_;
};

}  // namespace gpubase
