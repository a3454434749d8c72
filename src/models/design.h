#pragma once

#include <memory>
#include <vector>

#include "array/array.h"

namespace gpubase {

// A claim on a design's matrix, which a device's pool keeps while it has the room.
class KeptDesign {
 public:
  KeptDesign() = default;
  KeptDesign(const KeptDesign&) = delete;
  KeptDesign& operator=(const KeptDesign&) = delete;
  ~KeptDesign();

  // Null if the device does not have it.
  [[nodiscard]] SharedBuffer on(const Device& device) const;
  void keep(const Array& matrix);

 private:
  Device* device_ = nullptr;
  std::weak_ptr<Buffer> buffer_;
};

// A model matrix as a description, which a device expands.
struct Design {
  // A variable's columns: `values` themselves, or the rows of `table` that they pick.
  struct Part {
    Expr values;
    Size width = 1;
    // Null for numbers. Its first row is unused, since R's codes count from 1.
    Expr table;
    // Then `values` is a single row of doubles on the host, which stands for all.
    bool is_constant = false;
  };

  // All the products of one column from each part. The first part's vary fastest.
  using Term = std::vector<Part>;

  Size rows = 0;
  std::vector<Term> terms;
  // Null if the matrix is not worth keeping.
  std::shared_ptr<KeptDesign> kept;

  [[nodiscard]] Size columns() const;
  void write(Device& device, Size first, Size count, Buffer& result) const;
  // Some rows in doubles, from the kept matrix if there is one. All the rows become the kept one.
  [[nodiscard]] Array expand(Device& device, Size first, Size count) const;
  [[nodiscard]] bool is_worth_keeping(Device& device) const;
};

}  // namespace gpubase
