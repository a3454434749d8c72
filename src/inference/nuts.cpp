#include "inference/nuts.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <utility>

#include "inference/adaptation.h"
#include "inference/directions.h"
#include "runtime/error.h"
#include "runtime/host.h"
#include "runtime/random.h"

namespace gpubase {
namespace {

using team::ChainState;
using team::Sampling;

// Chains start this many times as far out as the posterior reaches, so that R-hat means something.
constexpr double kOverdispersion = 2;
constexpr double kFirstStep = 0.5;
constexpr std::chrono::milliseconds kBetweenReports{100};

// A multiple of TOGETHER in team.cl, and the draws that they are learnt from.
constexpr Size kMostDirections = 16;
constexpr Size kMostDirectedDraws = 200;
// Such a metric starts from nothing, and is rough for about this share of the warm-up.
constexpr Size kEarlyShare = 8;

Sampling sampling_of(const NutsSettings& settings, Size size, Size dense, Size directions,
                     const Windows& windows) {
  const Size root = (team::SPANS + Size{3} * (settings.most_depth + 1)) * size;
  const Size window = root + dense * dense + directions * (size + 1);
  const Size length =
      directions > 0 ? std::min(windows.longest(), kMostDirectedDraws) : windows.longest();
  return {size,
          dense,
          directions,
          length,
          settings.chains,
          settings.warmup,
          settings.draws,
          settings.thin,
          settings.most_depth,
          directions > 0 ? settings.warmup / kEarlyShare : 0,
          windows.first,
          settings.seed,
          root,
          window,
          window + (directions > 0 ? 2 * size : dense) * length,
          settings.target_accept};
}

// The host's part of the work on one chain. See inst/kernels/inference/chain_state.cl.
class Tuner {
 public:
  Tuner(Chains& chains, const Sampling& sampling, Size index, ChainState& state)
      : chains_(chains), sampling_(sampling), index_(index), state_(state) {}

  // A metric that is not dense keeps only the variances of root * root'.
  void start(const Approximation& normal, const Matrix& root) {
    write(team::CENTRE, to_eigen(normal.centre));
    Vector scales = Vector::Ones(sampling_.size);
    scales.tail(normal.scales.size()) = to_eigen(normal.scales);
    if (sampling_.dense == 0) scales.head(root.rows()) = root.rowwise().norm();
    write(team::SCALES, scales);
    write_root(root);
    if (sampling_.directions > 0)
      write_at(sampling_.root, Vector::Zero(sampling_.window - sampling_.root));
    RandomStream random(sampling_.seed, index_);
    Vector position(sampling_.size);
    for (Size i = 0; i < position.size(); ++i)
      position[i] = (i < root.rows() ? kOverdispersion : 1) * random.normal();
    state_.step.log_average = std::log(kFirstStep);
    restart_step(state_.step);
    place(position);
  }

  void adapt() {
    const Size draws = std::exchange(state_.window_draws, 0);
    Vector position = read(team::SITES + Size{2} * state_.chosen);
    return sampling_.directions > 0 ? adapt_directions(draws, position)
                                    : adapt_dense(draws, std::move(position));
  }

 private:
  void adapt_directions(Size draws, const Vector& position) {
    const Size size = sampling_.size;
    const Size count = sampling_.directions;
    DirectedMetric metric{read(team::CENTRE), read(team::SCALES),
                          read_matrix(sampling_.root + count, size, count),
                          chains_.read(index_, sampling_.root, count)};
    const Size kept = std::min(draws, sampling_.window_length);
    Matrix sites = read_matrix(sampling_.window, 2 * size, kept);
    std::rotate(sites.data(), &sites(0, draws % kept), sites.data() + sites.size());
    const Matrix point = metric.points_at(position);
    metric.learn(metric.points_at(sites.topRows(size)), metric.by_points(sites.bottomRows(size)));
    write(team::CENTRE, metric.centre);
    write(team::SCALES, metric.scales);
    write_at(sampling_.root, metric.stretches);
    write_at(sampling_.root + count, metric.directions);
    restart_step(state_.step);
    place(metric.positions_of(point));
  }

  void adapt_dense(Size draws, Vector position) {
    const Size dense = sampling_.dense;
    const std::optional<MetricChange> change =
        estimate_change(read(team::MEANS), read(team::SQUARES) / static_cast<double>(draws),
                        read_matrix(sampling_.window, dense, draws));
    if (!change) return place(position);
    const Vector scales = read(team::SCALES);
    Matrix root = read_matrix(sampling_.root, dense, dense);
    Vector move = scales.cwiseProduct(change->shift);
    move.head(dense) = times(root, change->shift.head(dense));
    write(team::CENTRE, read(team::CENTRE) + move);
    write(team::SCALES, scales.cwiseProduct(change->scales));
    root = root * change->scales.head(dense).asDiagonal();
    position = (position - change->shift).cwiseQuotient(change->scales);
    if (change->root.size() > 0) {
      root = times(root, change->root);
      position.head(dense) = solve_upper(change->root, position.head(dense));
    }
    write_root(root);
    restart_step(state_.step);
    place(position);
  }

  Vector read(Size which) { return chains_.read(index_, which * sampling_.size, sampling_.size); }
  void write(Size which, const Vector& values) {
    chains_.write(index_, which * sampling_.size, values);
  }

  Matrix read_matrix(Size first, Size rows, Size columns) {
    if (rows == 0) return Matrix::Zero(0, columns);
    const Vector values = chains_.read(index_, first, rows * columns);
    return Eigen::Map<const Matrix>(values.data(), rows, columns);
  }
  void write_at(Size first, const Matrix& values) {
    chains_.write(index_, first, Eigen::Map<const Vector>(values.data(), values.size()));
  }
  void write_root(const Matrix& root) {
    if (sampling_.dense > 0) write_at(sampling_.root, root);
  }

  void place(const Vector& position) {
    write(team::ENDS + Size{3} * state_.direction, position);
    state_.phase = team::PLACED;
  }

  Chains& chains_;
  const Sampling& sampling_;
  Size index_;
  ChainState& state_;
};

}  // namespace

Size sample_nuts(const MakeChains& make_chains, const Approximation& normal,
                 const NutsSettings& settings) {
  const Size shaped = std::llround(std::sqrt(normal.root.size()));
  const Size directions = settings.is_dense && shaped == 0 ? kMostDirections : 0;
  const Windows windows(settings.warmup, directions > 0);
  const Sampling sampling = sampling_of(settings, static_cast<Size>(normal.centre.size()),
                                        settings.is_dense ? shaped : 0, directions, windows);
  const std::unique_ptr<Chains> chains = make_chains(sampling);
  std::vector<ChainState> states(settings.chains);
  const Matrix root = Eigen::Map<const Matrix>(normal.root.data(), shaped, shaped);
  for (Size k = 0; k < settings.chains; ++k) {
    Tuner(*chains, sampling, k, states[k]).start(normal, root);
    states[k].window_end = windows.end_after(0);
  }

  auto next_report = std::chrono::steady_clock::now() + kBetweenReports;
  Size gradients = 0;
  for (bool is_done = false; !is_done;) {
    chains->advance(states);
    is_done = true;
    Size iterations = 0;
    for (Size k = 0; k < settings.chains; ++k) {
      ChainState& state = states[k];
      if (state.phase == team::STRANDED)
        throw Error(ErrorKind::kInput, "No valid point was found for a chain to start from.");
      if (state.phase == team::WAITING) {
        Tuner(*chains, sampling, k, state).adapt();
        state.window_end = windows.end_after(state.iteration);
      }
      is_done = is_done && state.phase == team::DONE;
      iterations += state.iteration;
      gradients = std::max(gradients, state.gradients);
    }
    if (std::chrono::steady_clock::now() < next_report) continue;
    host().poll_interrupt();
    settings.progress(iterations);
    next_report = std::chrono::steady_clock::now() + kBetweenReports;
  }
  chains->finish();
  return gradients;
}

}  // namespace gpubase
