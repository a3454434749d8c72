#pragma once

#include <optional>

#include "linalg/host_dense.h"
#include "recording/device_replay.h"
#include "recording/mosaics.h"
#include "recording/replay.h"

namespace gpubase::recording {

// One run of a function at one point. It stands for the function wherever its guards hold: those
// are the values, such as the outcome of a test, that decided what the function did next.
class Recording {
 public:
  // Past these it is given up, since a Hessian takes about ten times the steps.
  static constexpr Size kMostSteps = 500'000;
  static constexpr Size kMostTiles = Size{1} << 27;

  // Until it is finished, `cpu` computes the values that are read, unless it has resident data.
  Recording(std::vector<double> point, Device& cpu);

  // While the function runs.
  Graph& graph() { return graph_; }
  Mosaics& mosaics() { return mosaics_; }
  Term parameters() { return {&graph_, parameters_}; }
  // For doubles or positions that are to enter the graph.
  SharedResident adopt(Array array);
  // That of the first array that it has adopted, or null.
  [[nodiscard]] Device* home() const { return home_; }
  [[nodiscard]] bool is_too_long() const;
  // At the recording's own point.
  const double* values_of(Term x);
  // Makes its values a guard, and gives them.
  const double* guard(Term x);

  // The elements of the steps that a device would take.
  [[nodiscard]] Size device_work() const;
  // Gives the result at the recording's own point.
  double finish(Term result, std::shared_ptr<Workbench> workbench);
  // Gives up what it holds on a device. It cannot be replayed after that.
  void release();

  [[nodiscard]] bool has_guards() const { return !guards_.empty(); }
  // A column for each point, of the gradient if that is wanted, and then the value. The answer says
  // for which points the guards hold.
  std::vector<bool> replay(bool with_gradients, Size count, const double* points, double* results);
  Matrix hessian(const double* point);
  // Of the gradient and the value. Null if there are guards, which only the host can act on, or if
  // the host is needed or as quick, as where doubles are slow or all is one pass over the rows.
  std::unique_ptr<DeviceReplay> device_replay();

 private:
  [[nodiscard]] Size size() const { return static_cast<Size>(point_.size()); }
  Term gradient_term();
  Replay& replay_for(bool with_gradients, Size count);

  std::vector<double> point_;
  Graph graph_;
  Id parameters_;
  Mosaics mosaics_;
  Known known_;
  Device* home_ = nullptr;
  std::unique_ptr<Workbench> for_reads_;
  std::vector<Id> guards_;

  std::shared_ptr<Workbench> workbench_;
  Id result_ = -1;
  // How many of the guards' elements differ.
  Id breaches_ = -1;
  Id gradient_ = -1;
  struct Prepared {
    std::optional<Replay> replay;
    Size wanted_lanes = 0;
  };
  Prepared values_;
  Prepared gradients_;
  std::optional<Replay> hessian_products_;
};

}  // namespace gpubase::recording
