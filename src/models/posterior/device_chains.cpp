#include "models/posterior/device_chains.h"

#include <algorithm>
#include <utility>

#include "inference/nuts.h"
#include "linalg/device_dense.h"
#include "models/backend.h"
#include "models/groups/level_products.h"

namespace gpubase::team {
#include "../inst/kernels/models/resident_model.cl"
}  // namespace gpubase::team

namespace gpubase {
namespace {

// With fewer rows, all of a run takes less than compiling its kernel.
constexpr double kLeastRows = 20'000;
// Without group terms, the host takes fewer chains' steps sooner than a kernel does.
constexpr Size kLeastPlainChains = 16;
// One compute unit serves a chain. The host is faster for a larger metric, and a wider level would
// not stay in registers.
constexpr Size kMostDense = 256;
constexpr Size kMostDeviceWidth = 8;
// No team has more lanes.
constexpr Size kRuns = 512;
// A chain that waits for the host idles for the rest of so many passes.
constexpr double kMostQueued = 32;
// In multiply-adds, beside those of the columns.
constexpr double kWorkOfRow = 100;

// Structs and indices of whole doubles' size travel as those.
template <class Plain>
SharedBuffer upload_words(Device& device, const Plain* values, std::size_t count) {
  const auto words = static_cast<Size>(count * sizeof(Plain)) / size_of(kDouble);
  SharedBuffer buffer = allocate_array(device, kDouble, words).buffer;
  device.upload(*buffer, kDouble, values, kDouble, words);
  return buffer;
}

template <class Plain>
SharedBuffer upload_words(Device& device, const std::vector<Plain>& values) {
  return upload_words(device, values.data(), values.size());
}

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

class DeviceChains final : public Chains {
 public:
  DeviceChains(const team::Sampling& sampling, Size reported_size, const SamplerOutput& output)
      : sampling_(sampling), reported_size_(reported_size), output_(output) {}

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
    Device& device = *(device_ = layout->device);
    const Places places(*layout, chains);
    team::ResidentModel model =
        model_of(posterior, sampling_, *layout, places, centring ? centring->plan.work : 0);
    model.keeps_levels = groups != nullptr && groups->keeps_levels ? 1 : 0;
    const Size bytes = size_of(kDouble) * sampling_.chains *
                       (sampling_.memory + model.work + sampling_.draws * reported_size_);
    if (bytes > std::min(device.pool().room() / 2, device.pool().largest_block())) return false;

    const auto zeros = [&](Size each) { return copy(device, scalar(0, kDouble, chains * each)); };
    memory_ = zeros(sampling_.memory);
    draws_ = zeros(sampling_.draws * reported_size_);
    records_ = zeros(sampling_.draws * static_cast<Size>(kNutsRecords.size()));
    states_ = upload_words(device, std::vector<team::ChainState>(chains));
    buffers_ = {upload_words(device, &model, 1),
                upload_words(device, numbers_of(posterior)),
                upload_words(device, places.all),
                layout->partials,
                layout->points,
                states_,
                memory_.buffer,
                zeros(model.work).buffer,
                draws_.buffer,
                records_.buffer};
    ResidentChains resident{sampling_.chains, sampling_.size, {}, {}};
    if (centring && products_) {
      buffers_.insert(
          buffers_.end(),
          {upload_words(device, &centring->plan, 1), upload_words(device, centring->tiers),
           upload_words(device, centring->indices), upload_words(device, centring->frozen),
           products_->level_buffer()});
      for (const team::Tier& tier : centring->tiers)
        resident.shapes.emplace(tier.columns, tier.width);
    }
    for (const SharedBuffer& buffer : buffers_) resident.buffers.push_back(buffer.get());
    advance_ = device.models().prepare_advance(resident);
    const double work = data.totals().rows * chains * (2.0 * model.parameters + kWorkOfRow);
    queued_ =
        static_cast<int>(std::clamp(device.fixed_launch_work(kDouble) / work, 1.0, kMostQueued));
    return true;
  }

  // Each pass follows a step, so its sums wait there for the first step of the next call.
  void advance(std::vector<team::ChainState>& states) override {
    const auto words =
        static_cast<Size>(states.size() * sizeof(team::ChainState)) / size_of(kDouble);
    const auto chains = static_cast<int>(sampling_.chains);
    device_->upload(*states_, kDouble, states.data(), kDouble, words);
    for (int k = 0; k < queued_; ++k) {
      advance_();
      if (products_) products_->spread(chains);
      pass_->queue();
      if (products_) products_->collect(chains);
    }
    device_->download(states.data(), kDouble, *states_, kDouble, 0, words);
  }

  Vector read(Size chain, Size first, Size count) override {
    Vector values(count);
    device_->download(values.data(), kDouble, *memory_.buffer, kDouble,
                      chain * sampling_.memory + first, count);
    return values;
  }

  void write(Size chain, Size first, const Vector& values) override {
    device_->arrays().evaluate(upload_vector(*device_, values).expression(), *memory_.buffer,
                               chain * sampling_.memory + first);
  }

  void finish() override {
    device_->download(output_.positions, kDouble, *draws_.buffer, kDouble, 0, draws_.length);
    device_->download(output_.records, kDouble, *records_.buffer, kDouble, 0, records_.length);
  }

 private:
  team::Sampling sampling_;
  Size reported_size_;
  SamplerOutput output_;
  Device* device_ = nullptr;
  std::optional<LevelProducts> products_;
  std::unique_ptr<GradientPass> pass_;
  Array memory_;
  Array draws_;
  Array records_;
  SharedBuffer states_;
  // The arguments of advance.cl.
  std::vector<SharedBuffer> buffers_;
  std::function<void()> advance_;
  int queued_ = 1;
};

}  // namespace

std::unique_ptr<Chains> device_chains(const Posterior& posterior, const PosteriorGroups* groups,
                                      const team::Sampling& sampling, Size reported_size,
                                      const SamplerOutput& output) {
  const ResponseTotals& totals = posterior.data().totals();
  const auto is_wide = [](const FrozenTier& tier) { return tier.width > kMostDeviceWidth; };
  if (totals.rows < kLeastRows || totals.slow_rows > 0 || posterior.size() > kMostDense ||
      (groups != nullptr
           ? std::any_of(groups->levels.tiers.begin(), groups->levels.tiers.end(), is_wide)
           : sampling.chains < kLeastPlainChains)) {
    return nullptr;
  }
  auto chains = std::make_unique<DeviceChains>(sampling, reported_size, output);
  return chains->prepare(posterior, groups) ? std::move(chains) : nullptr;
}

}  // namespace gpubase
