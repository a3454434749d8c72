#pragma once

#include <optional>

#include "models/groups/level_products.h"
#include "models/mixed/anchor.h"

namespace gpubase {

// Mixed precision with group terms. The levels' curvature is too large for the host, so doubles
// give only the value and gradient at the anchor, and floats all the rest. A small level moves far,
// which makes Anchor's bound of the error useless. Some passes are repeated in doubles instead.
class LevelAnchor {
 public:
  struct Point {
    // As for Anchor.
    std::vector<double> own;
    // The data's offset must already hold these.
    Vector effects;
    // What multiplies the likelihood there.
    double precision;
  };

  // `design` is in doubles, beside the data. The floats are on `device`.
  LevelAnchor(const ModelData& data, const Sparse& design, Device& device, Point point, int chains);

  [[nodiscard]] const Vector& effects() const { return point_.effects; }
  [[nodiscard]] bool did_most() const { return anchor_.did_most(); }

  // As LevelPass::run(), for `moves` from the anchor's effects. False if it needs doubles.
  bool try_floats(const double* points, const Eigen::Ref<const Matrix>& moves,
                  Eigen::Ref<Matrix> results, Matrix& by_effects);
  [[nodiscard]] bool is_due_for_check() const;
  // Takes the errors of each chain's value, and gives up on floats if they could show.
  void check(const Vector& errors);

 private:
  struct Term {
    // By the effects at the anchor, in the canonical model.
    Vector gradient;
    std::unique_ptr<GradientPass> pass;
  };

  void find_gradients(const ModelData& data, const Sparse& design);

  Point point_;
  Anchor anchor_;
  double sign_;
  LevelProducts products_;
  std::vector<Term> terms_;
  Matrix beyond_;
  Size passes_ = 0;
  std::optional<double> last_error_;
};

}  // namespace gpubase
