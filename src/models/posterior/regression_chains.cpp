#include "models/posterior/regression_chains.h"

#include <algorithm>
#include <utility>

#include "models/groups/level_products.h"
#include "models/posterior/chains_on_device.h"

namespace gpubase::team {
#include "../inst/kernels/models/resident_model.cl"
}  // namespace gpubase::team

namespace gpubase {
namespace {

// With fewer rows, all of a run takes less than compiling its kernel.
constexpr double kLeastRows = 20'000;
// Without group terms, the host takes fewer chains' steps sooner than a kernel does.
constexpr Size kLeastPlainChains = 16;
// A wider level would not stay in registers.
constexpr Size kMostDeviceWidth = 8;
// Their plans are in local memory.
constexpr std::size_t kMostDeviceTiers = 16;
// No team has more lanes.
constexpr Size kRuns = 512;
// In multiply-adds, beside those of the columns.
constexpr double kWorkOfRow = 100;

// As advance.cl takes them.
struct Places {
  std::vector<Size> all;
  Size reach = 0;

  Places(const PassLayout& layout, Size chains) : all(layout.parameters) {
    const Size each = static_cast<Size>(layout.results.size()) / chains;
    for (Size chain = 0; chain < chains; ++chain) {
      const Size* results = &layout.results[chain * each];
      Size first = layout.width;
      for (Size k = 0; k < each; k += 2) first = std::min(first, results[k]);
      all.push_back(first);
      for (Size k = 0; k < each; k += 2) {
        all.insert(all.end(), {results[k] - first, results[k + 1]});
        reach = std::max(reach, results[k] - first + results[k + 1]);
      }
    }
  }
};

team::ResidentModel model_of(const Posterior& posterior, const team::Sampling& sampling,
                             const PassLayout& layout, const Places& places, Size centring_work) {
  team::ResidentModel model{};
  model.sampling = sampling;
  model.coefficients = posterior.prior().size();
  model.parameters = posterior.data().parameters();
  model.row_groups = layout.row_groups;
  model.width = layout.width;
  model.centred = posterior.prior().centred;
  if (const std::optional<Auxiliary>& auxiliary = posterior.auxiliary()) {
    const team::AuxiliaryParts parts = auxiliary->parts(posterior.data().family());
    model.has_auxiliary = 1;
    model.distribution = parts.distribution;
    model.distinct = parts.distinct;
    model.weight = parts.weight;
    model.log_response = parts.log_response;
    model.prior_location = parts.prior_location;
    model.prior_scale = parts.prior_scale;
    model.prior_freedom = parts.prior_freedom;
    model.prior_rate = parts.prior_rate;
  }
  const auto reserve = [&](Size count) { return std::exchange(model.work, model.work + count); };
  for (Size* place : {&model.own, &model.bounded, &model.passed, &model.by_own})
    *place = reserve(posterior.size() + 1);
  model.totals = reserve(model.reach = places.reach);
  model.found = reserve(sampling.size + 1);
  model.centring = reserve(centring_work);
  return model;
}

std::vector<double> numbers_of(const Posterior& posterior) {
  const Prior& prior = posterior.prior();
  std::vector<double> numbers;
  const auto add = [&](const std::vector<double>& some) {
    numbers.insert(numbers.end(), some.begin(), some.end());
  };
  for (const auto* some : {&prior.location, &prior.scale, &prior.freedom, &prior.centre})
    add(*some);
  numbers.resize(4 * prior.size());
  if (const std::optional<Auxiliary>& auxiliary = posterior.auxiliary()) {
    add(auxiliary->counts);
    add(auxiliary->count_weights);
  }
  return numbers;
}

class RegressionChains final : public ChainsOnDevice {
 public:
  RegressionChains(const team::Sampling& sampling, Size reported_size, const SamplerOutput& output)
      : ChainsOnDevice(sampling, reported_size, output) {}

  // Returns whether they can stay on the device.
  bool prepare(const Posterior& posterior, const PosteriorGroups* groups) {
    const ModelData& data = posterior.data();
    const auto chains = static_cast<int>(sampling_.chains);
    std::optional<Centring> centring;
    if (groups != nullptr) {
      centring.emplace(groups->levels, posterior.auxiliary().has_value(),
                       posterior.precision_power(), kRuns);
      products_.emplace(groups->design, chains);
    }
    pass_ =
        data.gradient_pass(data.regression(), chains, products_ ? products_->rows() : ChainRows{});
    const PassLayout* layout = pass_->make_resident();
    if (layout == nullptr) return false;
    Device& device = *layout->device;
    const Places places(*layout, chains);
    team::ResidentModel model =
        model_of(posterior, sampling_, *layout, places, centring ? centring->plan.work : 0);
    model.keeps_levels = groups != nullptr && groups->keeps_levels ? 1 : 0;
    const std::size_t shared = centring ? centring->frozen.size() + centring->indices.size() : 0;
    if (!fit_into(device, model.work, static_cast<Size>(shared))) return false;

    std::vector<SharedBuffer> buffers = {
        upload_words(device, &model, 1),
        upload_words(device, numbers_of(posterior)),
        upload_words(device, places.all),
        layout->partials,
        layout->points,
        copy(device, scalar(0, kDouble, chains * model.work)).buffer};
    ResidentChains kernel{true, sampling_.chains, sampling_.size, {}, {}};
    if (centring && products_) {
      buffers.insert(
          buffers.end(),
          {upload_words(device, &centring->plan, 1), upload_words(device, centring->tiers),
           upload_words(device, centring->indices), upload_words(device, centring->frozen),
           products_->level_buffer()});
      for (const team::Tier& tier : centring->tiers)
        kernel.shapes.emplace(tier.columns, tier.width);
    }
    const double work = data.totals().rows * chains * (2.0 * model.parameters + kWorkOfRow);
    settle(device, std::move(kernel), std::move(buffers), work / device.fixed_launch_work(kDouble));
    return true;
  }

 private:
  void queue_pass() override {
    const auto chains = static_cast<int>(sampling_.chains);
    if (products_) products_->spread(chains);
    pass_->queue();
    if (products_) products_->collect(chains);
  }

  std::optional<LevelProducts> products_;
  std::unique_ptr<GradientPass> pass_;
};

bool suit_device(const std::vector<FrozenTier>& tiers) {
  const auto is_wide = [](const FrozenTier& tier) { return tier.width > kMostDeviceWidth; };
  return tiers.size() <= kMostDeviceTiers && std::none_of(tiers.begin(), tiers.end(), is_wide);
}

}  // namespace

std::unique_ptr<Chains> regression_chains(const Posterior& posterior, const PosteriorGroups* groups,
                                          const team::Sampling& sampling, Size reported_size,
                                          const SamplerOutput& output) {
  const ResponseTotals& totals = posterior.data().totals();
  if (totals.rows < kLeastRows || totals.slow_rows > 0 || posterior.size() > kMostResidentDense ||
      (groups != nullptr ? !suit_device(groups->levels.tiers)
                         : sampling.chains < kLeastPlainChains)) {
    return nullptr;
  }
  auto chains = std::make_unique<RegressionChains>(sampling, reported_size, output);
  return chains->prepare(posterior, groups) ? std::move(chains) : nullptr;
}

}  // namespace gpubase
