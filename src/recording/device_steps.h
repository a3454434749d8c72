#pragma once

#include <unordered_map>
#include <variant>

#include "linalg/sparse.h"
#include "recording/graph.h"

namespace gpubase::recording {

// A device, and the constants and positions that have been sent to it.
class Workbench {
 public:
  explicit Workbench(Device& device) : device_(device) {}

  [[nodiscard]] Device& device() const { return device_; }
  void forget_all() { kept_.clear(); }
  // Frees the data of the graphs that are gone.
  void forget_unused();
  Expr numbers_of(const Step& constant);
  // The `count` positions of a gather or scatter.
  Expr positions_of(const Step& step, Size count);
  // Its values for `lanes` points, one point after another. An operand that is the same for all of
  // them may be given once.
  Expr compute(const Graph& graph, const Step& step, const std::vector<Expr>& operands, Size lanes);
  // The same for the operand of a fold.
  Expr for_lanes(const Expr& values, Size length, Size lanes);

 private:
  // make() gives it the first time. It is known by its owner's address and by `length`.
  template <class Make>
  auto kept(const std::shared_ptr<const void>& owner, Size length, const Make& make);
  Expr stored(const Expr& values);
  Expr on_own_device(const SharedResident& values);
  Expr spread(const Step& step, const Expr& values, Size lanes);
  Expr gather_from(const Expr& values, Size length, const Expr& positions, Size lanes);
  Expr scatter(const Step& step, const Expr& values, Size count, Size lanes);
  Compressed adding_matrix(const Step& step, Size count);
  Expr join(const Graph& graph, const Step& step, const std::vector<Expr>& parts, Size lanes);
  Expr product(const Step& step, const Expr& left, const Expr& right, Size lanes);

  struct Kept {
    std::weak_ptr<const void> owner;
    Size length;
    std::variant<Expr, Compressed> values;
  };

  Device& device_;
  std::unordered_multimap<const void*, Kept> kept_;
};

}  // namespace gpubase::recording
