#include "models/maximum/scoring.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "inference/newton.h"
#include "linalg/whitening.h"
#include "models/maximum/approach.h"
#include "models/maximum/basis.h"
#include "models/maximum/secants.h"
#include "runtime/error.h"

namespace gpubase {
namespace {

// glm() at its default settings calls a column aliased when it is this near those before it,
// relative to its length.
constexpr double kAliasedWithin = 1e-11;
// Each rotation resolves five more digits, so this many reach the rounding of the data.
constexpr int kMostRotations = 4;
// A rise of the deviance by this share may be rounding, and does not halve the step.
constexpr double kRounding = 1e-12;
constexpr int kMostRetreats = 60;
// A step that fails is first cut to about the size of the predictors so far, plus this.
constexpr double kSafeMove = 10;
// Under separation every step moves some linear predictor by about 1, or by 0.05 under cloglog.
constexpr double kDivergingMove = 0.01;
// A term diverges if it makes at least this share of the largest term's move.
constexpr double kDivergingShare = 1e-3;
// A predicted gain below this, for each unit of weight, is all rounding.
constexpr double kLeastGain = 1e-24;
// A gain below this share of the deviance may be lost in the rounding of the rows' own terms.
constexpr double kUnseenGain = 1e-10;
// Floats take at most so many steps, and stop at one that moves no predictor by more than this.
constexpr int kMostRoughSteps = 12;
constexpr double kLastRoughMove = 1e-3;
// A fall of their log-likelihood by this share may be rounding.
constexpr double kRoughRounding = 1e-5;
// No column is near being aliased if it is this far from those before it, relative to its length.
constexpr double kSurelyApart = 1e-7;
// After an approach from a sample, at least so many iterations must be left for full passes.
constexpr int kSpareIterations = 9;
// The steps are glm()'s until its test is met, but for no more than so many iterations.
constexpr int kMostPlainIterations = 12;

// A regression as an objective of Newton's method, with the steps and the tests of glm().
class Scoring final : public NewtonObjective {
 public:
  Scoring(const ModelData& data, const NewtonSettings& settings)
      : data_(data),
        settings_(settings),
        basis_(data, settings.fixed),
        steps_{settings.most_iterations} {}

  Maximum run() {
    result_.last_step.resize(settings_.fixed.size());
    begin();
    run_newton(*this, steps_);
    result_.iterations = steps_.taken;
    result_.coefficients = from_eigen(basis_.coefficients(point_));
    result_.estimated = basis_.kept();
    result_.root = from_eigen(basis_.changes(whitener_));
    return result_;
  }

  std::optional<Vector> next_step() override {
    whiten(false);
    const Vector whitened = whitener_.transpose() * here_.gradient;
    Vector step = whitener_ * whitened;
    const double gain = whitened.squaredNorm();
    const double move = basis_.moves(step).sum();
    const double deviance = 2 * (data_.totals().saturated - here_.value);
    if (result_.deviances.empty()) result_.first_gain = gain;
    result_.deviances.push_back(deviance);
    result_.pearson = here_.pearson;

    // glm()'s test. It is met under separation too, and by a rare term's early steps in large data.
    result_.converged = gain < settings_.epsilon * (std::abs(deviance) + 0.1);
    const bool is_last = steps_.is_spent();
    if ((result_.converged || is_last) && move > kDivergingMove) {
      if (diverges_along(step) || diverges_along(point_)) return std::nullopt;
    }
    if (is_negligible(move, gain, deviance)) {
      result_.converged = true;
      // Even this step could leave the valid range.
      if (result_.is_at_boundary) return std::nullopt;
      point_ += step;
      result_.last_step = from_eigen(basis_.change(step));
      result_.deviances.push_back(deviance - gain);
      result_.pearson = std::max(0.0, here_.pearson - gain);
      if (!is_last) ++steps_.taken;
      return std::nullopt;
    }
    if (is_last) return std::nullopt;
    departure_ = {here_.value, deviance, gain <= kUnseenGain * std::abs(deviance),
                  is_scoring_slowly()};
    result_.is_at_boundary = false;
    if (departure_.is_by_secants) return secants_.step(here_.gradient, whitener_);
    return step;
  }

  Trial try_step(const Vector& step, double share) override {
    trial_ = point_ + share * step;
    there_ = expand(trial_, false);
    if (!there_.is_finite()) {
      if (has_boundary(data_.family())) result_.is_at_boundary = true;
      return Trial::kFails;
    }
    const double slack = departure_.is_gain_unseen ? 100 * kUnseenGain : kRounding;
    return there_.value >= here_.value - slack * std::abs(here_.value) ? Trial::kGains
                                                                       : Trial::kFails;
  }

  [[nodiscard]] double shortened(const Vector& step, double share) const override {
    if (!has_unitless_predictor(data_.family())) return share / 2;
    return std::min(share / 2, (basis_.moves(point_).sum() + kSafeMove) / basis_.moves(step).sum());
  }

  void move_to_trial() override {
    if (departure_.is_by_secants) secants_.learn(trial_ - point_, here_.gradient - there_.gradient);
    point_ = trial_;
    here_ = std::exchange(there_, {});
  }

  bool goes_on(double share) override {
    // As in glm(), a step that fails is an iteration too.
    if (share == 0) ++steps_.taken;
    // The gradient is not 0 at a maximum on the boundary, so there the steps have to dwindle.
    const bool has_dwindled =
        result_.is_at_boundary && 2 * (here_.value - departure_.value) <
                                      settings_.epsilon * (std::abs(departure_.deviance) + 0.1);
    if (!has_dwindled) return share > 0;
    result_.deviances.push_back(2 * (data_.totals().saturated - here_.value));
    result_.converged = true;
    return false;
  }

 private:
  // The first pass has weights that no offset or start can make extreme, so it decides aliasing.
  void begin() {
    if (settings_.is_near) {
      point_ = basis_.point_of(to_eigen(settings_.start));
      here_ = expand(point_, false);
      if (std::isfinite(here_.value)) return;
    }
    if (data_.wants_rough_steps() ? begin_in_floats() : begin_from_sample()) return;
    point_ = Vector::Zero(basis_.size());
    here_ = basis_.expand(point_, true);
    basis_.measure(here_.information);
    add_prior(point_, here_);
    whiten(true);
    if (settings_.start.empty()) {
      point_ = whitener_ * (whitener_.transpose() * here_.gradient);
      steps_.taken = 1;
    } else {
      point_ = basis_.point_of(to_eigen(settings_.start));
    }
    here_ = expand(point_, false);
    const bool may_retreat =
        !settings_.refuge.empty() && (settings_.start.empty() || settings_.is_near);
    for (int halving = 0; may_retreat && !std::isfinite(here_.value) && halving < kMostRetreats;
         ++halving) {
      point_ = (point_ + basis_.point_of(to_eigen(settings_.refuge))) / 2;
      here_ = expand(point_, false);
    }
  }

  // Floats take the steps that need no care: nothing aliased or separated, and none halved. Doubles
  // go on from there, or start afresh if this returns false.
  bool begin_in_floats() {
    if (!settings_.start.empty() || basis_.size() == 0 || basis_.size() < data_.coefficients()) {
      return false;
    }
    point_ = Vector::Zero(basis_.size());
    std::vector<double> deviances;
    double value = -std::numeric_limits<double>::infinity();
    for (int steps = 1; steps <= std::min(kMostRoughSteps, settings_.most_iterations - 2);
         ++steps) {
      Expansion rough = basis_.expand_roughly(point_, steps == 1);
      add_prior(point_, rough);
      const std::optional<Matrix> root = whitener(rough.information, nullptr);
      if (!root || !(rough.value >= value - kRoughRounding * std::abs(value))) return false;
      const Vector step = *root * (root->transpose() * rough.gradient);
      point_ += step;
      if (steps == 1) continue;
      value = rough.value;
      deviances.push_back(2 * (data_.totals().saturated - value));
      if (!(basis_.moves(step).sum() <= kLastRoughMove)) continue;
      here_ = basis_.expand(point_, false);
      if (!here_.is_finite() || !has_no_alias()) return false;
      add_prior(point_, here_);
      result_.deviances = deviances;
      steps_.taken = steps;
      return result_.is_mixed = true;
    }
    return false;
  }

  // As with floats, full passes go on from there, or start afresh if this returns false. A prior
  // may have several modes, and a low limit on the iterations asks for the steps of glm().
  bool begin_from_sample() {
    if (!settings_.start.empty() || settings_.prior ||
        settings_.most_iterations < kMostApproachSteps + kSpareIterations) {
      return false;
    }
    const std::optional<Approach> approach = approach_maximum(data_, basis_, negligible_move(true));
    if (!approach) return false;
    point_ = approach->point;
    here_ = expand(point_, false);
    if (!here_.is_finite() || !has_no_alias()) return false;
    for (const double shortfall : approach->shortfalls) {
      result_.deviances.push_back(2 * (data_.totals().saturated - here_.value + shortfall));
    }
    steps_.taken = 1 + static_cast<int>(approach->shortfalls.size());
    return is_approached_ = true;
  }

  bool has_no_alias() {
    basis_.measure(here_.information);
    const std::optional<Matrix> root = whitener(here_.information, nullptr);
    return root &&
           (root->diagonal().cwiseProduct(basis_.lengths()).array() < 1 / kSurelyApart).all();
  }

  // For a predictor without units. Newton's last step is mostly far below this, but an approach
  // pays a pass for each digit. By default, it may leave the standard errors off by 2e-6.
  [[nodiscard]] double negligible_move(bool is_approached) const {
    if (!data_.traits().is_canonical) return std::sqrt(settings_.epsilon) / 1000;
    return std::sqrt(settings_.epsilon) / (is_approached ? 25 : 100);
  }

  // Whether the step leaves the information as it is, and an error that no result shows.
  [[nodiscard]] bool is_negligible(double move, double gain, double deviance) const {
    const Family& family = data_.family();
    if (result_.converged && gain <= kLeastGain * data_.totals().weight && can_separate(family))
      return true;
    if (has_unitless_predictor(family)) return move <= negligible_move(is_approached_);
    // In standard errors, or else beside the predictor's own rounding.
    return gain <= settings_.epsilon * 1e-6 * std::abs(deviance) / data_.totals().weighted_rows ||
           move <= 1e-13 * basis_.moves(point_).sum();
  }

  // Under a link that is not canonical, the expected information can be far from the curvature.
  // Each step then gains only a share of what is left, and glm() stops well short of the maximum.
  [[nodiscard]] bool is_scoring_slowly() const {
    return !data_.traits().is_canonical && !result_.is_at_boundary &&
           (result_.converged || steps_.taken > kMostPlainIterations);
  }

  [[nodiscard]] Expansion expand(const Vector& point, bool from_response) const {
    Expansion expansion = basis_.expand(point, from_response);
    add_prior(point, expansion);
    return expansion;
  }

  void add_prior(const Vector& point, Expansion& expansion) const {
    if (!settings_.prior) return;
    const Prior& prior = *settings_.prior;
    const Vector coefficients = basis_.coefficients(point);
    Matrix axes = basis_.axes();
    Vector gradient = Vector::Zero(prior.size());
    expansion.value += prior.add_gradient(coefficients.data(), gradient.data());
    expansion.gradient += axes.transpose() * gradient;
    if (prior.centred >= 0) {
      axes.row(prior.centred) = Vector(axes.transpose() * to_eigen(prior.centre));
    }
    Vector roots(prior.size());
    for (Size j = 0; j < prior.size(); ++j) {
      roots[j] = std::sqrt(prior.precision(j, prior.subject(j, coefficients.data())));
    }
    expansion.information += cross_product(roots.asDiagonal() * axes);
  }

  // Sets the whitener for the current point, changing the basis until that can be done accurately.
  void whiten(bool is_first_pass) {
    Device* device = data_.sparse_device();
    for (int rotations = 0;; ++rotations) {
      if (!here_.is_finite()) {
        throw Error(ErrorKind::kInput,
                    "The likelihood overflows, or no valid coefficients were found. Give or check "
                    "`start`, and rescale very large `weights` or a very large `offset`.");
      }
      const Vector thresholds = is_first_pass ? Vector(kAliasedWithin * basis_.lengths())
                                              : Vector(Vector::Zero(basis_.size()));
      if (auto found = whitener(here_.information, device)) {
        whitener_ = std::move(*found);
        if ((whitener_.diagonal().cwiseProduct(thresholds).array() < 1).all()) return;
      }
      Orthogonalisation next = orthogonalise(here_.information, thresholds, device);
      if (is_first_pass && !next.dependent.empty()) {
        basis_.drop(next.dependent);
        point_ = Vector::Zero(basis_.size());
        rotations = -1;
      } else if (rotations < kMostRotations) {
        if (device != nullptr) next.rotation = sparing(std::move(next.rotation), here_.information);
        basis_.rotate(next.rotation);
        secants_ = {};
        point_ = solve_upper(next.rotation, point_);
      } else {
        whitener_ = next.rotation;
        return;
      }
      here_ = expand(point_, is_first_pass);
    }
  }

  bool diverges_along(const Vector& step) {
    const Vector change = basis_.change(step);
    const Vector moves = basis_.moves(step);
    const double threshold = kDivergingShare * moves.maxCoeff();
    if (is_held_by_prior(change, moves, threshold)) return false;
    if (!data_.is_separated_by(from_eigen(change))) return false;
    for (Size j = 0; j < moves.size(); ++j) {
      if (j != data_.ones() && moves[j] > threshold) result_.diverging.push_back(j);
    }
    if (result_.diverging.empty()) result_.diverging.push_back(data_.ones());
    return true;
  }

  [[nodiscard]] bool is_held_by_prior(const Vector& change, const Vector& moves,
                                      double threshold) const {
    for (Size j = 0; settings_.prior && j < moves.size(); ++j) {
      const Prior& prior = *settings_.prior;
      const double move = j == data_.ones() ? std::abs(prior.subject(j, change.data())) : moves[j];
      if (std::isfinite(prior.scale[j]) && move > threshold) return true;
    }
    return false;
  }

  // How things stood when the last search began.
  struct Departure {
    double value;
    double deviance;
    bool is_gain_unseen;
    bool is_by_secants;
  };

  const ModelData& data_;
  const NewtonSettings& settings_;
  Basis basis_;
  StepCount steps_;
  Vector point_;
  Expansion here_;
  Departure departure_{};
  Vector trial_;
  Expansion there_;
  Matrix whitener_;
  Secants secants_;
  bool is_approached_ = false;
  Maximum result_;
};

}  // namespace

Maximum maximise(const ModelData& data, const NewtonSettings& settings) {
  return Scoring(data, settings).run();
}

}  // namespace gpubase
