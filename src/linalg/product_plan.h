#pragma once

#include <functional>

#include "runtime/types.h"

namespace gpubase {

// The result is made a tile at a time, each from panels of the factors that are `depth` deep.
struct ProductPlan {
  Size rows;
  Size columns;
  Size depth;
};

// The largest tiles that `fits`, since each of them needs whole strips of both factors uploaded. It
// may be one that does not fit, if none does.
ProductPlan plan_product(Size m, Size n, Size k,
                         const std::function<bool(const ProductPlan&)>& fits);

}  // namespace gpubase
