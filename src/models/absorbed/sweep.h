#pragma once

#include <memory>

#include "models/absorbed/panel.h"
#include "models/groups/level_rows.h"

namespace gpubase {

// The weights of a Panel's rows on a device, and their totals in each level.
struct PanelWeights {
  // Without a buffer, all are 1.
  Array of_rows;
  Array first_totals;
  Vector rest_totals;
};

// A pass over the rows that takes given effects of the rest from some columns, and then their
// weighted means in the levels of the first factor.
class Sweep {
 public:
  virtual ~Sweep() = default;

  // Weighted sums for each column.
  struct Sums {
    // In the levels of the rest, of what is left.
    Matrix by_level;
    // Of the squares of what is left, and of the means that were taken.
    Vector squares;
    Vector taken;
  };

  // They must last until the next call.
  virtual void weigh(const PanelWeights& weights) = 0;
  // In place. The means are added to the `first_effects`.
  virtual Sums subtract(const Matrix& effects, const Array& columns,
                        const Array& first_effects) = 0;
  // The Schur complement times these: minus the sums that columns of zeros would give.
  virtual Matrix product(const Matrix& effects) = 0;
};

// The CPU's takes a level of the first factor at a time, and reads its rows once.
std::unique_ptr<Sweep> host_sweep(Panel& panel);
// A GPU's is made of its sums by group. `levels` has those of each factor.
std::unique_ptr<Sweep> device_sweep(const Panel& panel, const std::vector<RowGroups>& levels);

}  // namespace gpubase
