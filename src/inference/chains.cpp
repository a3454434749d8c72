#include "inference/chains.h"

#include <utility>

#include "runtime/threads.h"
// It must come last.
#include "inference/team.h"

namespace gpubase::team {
#include "../inst/kernels/inference/chain.cl"
}  // namespace gpubase::team

namespace gpubase {
namespace {

// The chains' own arithmetic goes to threads beyond this many multiply-adds a pass.
constexpr Size kLeastThreadedWork = 20'000;
constexpr Size kWorkOfCoordinate = 10;

class HostChains final : public Chains {
 public:
  HostChains(LogDensity& density, Report report, const team::Sampling& sampling,
             const SamplerOutput& output)
      : density_(density),
        report_(std::move(report)),
        sampling_(sampling),
        output_(output),
        memory_(sampling.memory, sampling.chains),
        points_(sampling.size, sampling.chains),
        results_(sampling.size + 1, sampling.chains) {}

  void advance(std::vector<team::ChainState>& states) override {
    running_.clear();
    for (Size k = 0; k < sampling_.chains; ++k) {
      if (states[k].phase >= team::WAITING) continue;
      if (states[k].phase == team::PLACED) {
        const team::Chain chain = chain_at(k, states[k]);
        locate(&chain, end_of(&chain, states[k].direction, 0), vector_of(&chain, team::POINT));
        states[k].phase = team::STARTING;
      }
      points_.col(static_cast<Size>(running_.size())) = point_of(k);
      running_.push_back(k);
    }
    const auto count = static_cast<Size>(running_.size());
    density_.gradients(static_cast<int>(count), points_.data(), results_.data());
    const auto resume_at = [&](Size at) { resume(running_[at], states[running_[at]], at); };
    const Size work = sampling_.dense * sampling_.dense + kWorkOfCoordinate * sampling_.size;
    if (count * work >= kLeastThreadedWork) return parallel_for(count, resume_at);
    for (Size at = 0; at < count; ++at) resume_at(at);
  }

  Vector read(Size chain, Size first, Size count) override {
    return memory_.col(chain).segment(first, count);
  }
  void write(Size chain, Size first, const Vector& values) override {
    memory_.col(chain).segment(first, values.size()) = values;
  }

 private:
  team::Chain chain_at(Size k, const team::ChainState& state) {
    return {&sampling_, state, k, &memory_(0, k), output_.records, {}};
  }

  [[nodiscard]] Eigen::Map<const Vector> point_of(Size k) const {
    return {&memory_(team::POINT * sampling_.size, k), sampling_.size};
  }

  void resume(Size k, team::ChainState& state, Size result) {
    team::Chain chain = chain_at(k, state);
    const Size place = team::resume(&chain, &results_(0, result), results_(sampling_.size, result));
    double* point = vector_of(&chain, team::POINT);
    state = chain.state;
    if (place >= 0) {
      locate(&chain, site_of(&chain, state.chosen, 0), point);
      const Vector draw = report_(k, point_of(k));
      for (Size j = 0; j < draw.size(); ++j)
        output_.positions[place + j * sampling_.chains * sampling_.draws] = draw[j];
    }
    locate(&chain, end_of(&chain, state.direction, 0), point);
  }

  LogDensity& density_;
  Report report_;
  team::Sampling sampling_;
  SamplerOutput output_;
  Matrix memory_;
  // Those of the running chains.
  std::vector<Size> running_;
  Matrix points_;
  Matrix results_;
};

}  // namespace

std::unique_ptr<Chains> host_chains(LogDensity& density, Report report,
                                    const team::Sampling& sampling, const SamplerOutput& output) {
  return std::make_unique<HostChains>(density, std::move(report), sampling, output);
}

void restart_step(team::StepSize& step) { team::restart_step(&step); }

}  // namespace gpubase
