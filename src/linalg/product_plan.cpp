#include "linalg/product_plan.h"

#include <algorithm>

namespace gpubase {
namespace {

// Deep enough for a product's full speed.
constexpr Size kUsualDepth = 1024;
// Thin panels are deepened to about so many elements, which is enough for a link's full speed.
constexpr Size kPanelLength = Size{1} << 23;
// Smaller tiles would take for ever.
constexpr Size kLeastExtent = 16;

// Equal pieces, at least an eighth more of them.
Size shortened(Size piece, Size whole) {
  const Size pieces = ceil_div(whole, piece);
  return std::min(piece - 1, ceil_div(whole, pieces + std::max<Size>(1, pieces / 8)));
}

}  // namespace

ProductPlan plan_product(Size m, Size n, Size k,
                         const std::function<bool(const ProductPlan&)>& fits) {
  if (fits({m, n, k})) return {m, n, k};
  ProductPlan plan{m, n, std::min(k, std::max(kUsualDepth, kPanelLength / std::max(m, n)))};
  while (!fits(plan) && std::max({plan.rows, plan.columns, plan.depth}) > kLeastExtent) {
    if (plan.depth > kLeastExtent && 4 * plan.depth > std::max(plan.rows, plan.columns)) {
      plan.depth = shortened(plan.depth, k);
    } else if (plan.rows >= plan.columns) {
      plan.rows = shortened(plan.rows, m);
    } else {
      plan.columns = shortened(plan.columns, n);
    }
  }
  return plan;
}

}  // namespace gpubase
