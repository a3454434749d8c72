#include "models/posterior/recorded_chains.h"

#include <stdexcept>
#include <utility>

#include "array/tier.h"
#include "models/posterior/chains_on_device.h"
#include "runtime/error.h"
#include "runtime/profile.h"

namespace gpubase {
namespace {

// Of all the passes that are queued together. Their number changes no draw.
constexpr double kQueuedSeconds = 0.1;
// The kernels of a pass are compiled meanwhile, and give the interpreter's bits. So it is captured
// anew, ever more seldom.
constexpr double kFirstRenewal = 0.25;
constexpr double kRenewalGrowth = 1.25;

class RecordedChains final : public ChainsOnDevice {
 public:
  RecordedChains(std::unique_ptr<recording::DeviceReplay> replay, const team::Sampling& sampling,
                 const SamplerOutput& output)
      : ChainsOnDevice(sampling, sampling.size, output), replay_(std::move(replay)) {}

  // Returns whether they can stay on the device.
  bool prepare() {
    Device& device = replay_->device();
    if (!fit_into(device, 2 * sampling_.size + 1)) return false;
    points_ = copy(device, scalar(0, kDouble, sampling_.chains * sampling_.size));
    gradients_ = allocate_array(device, kDouble, points_.length);
    values_ = allocate_array(device, kDouble, sampling_.chains);
    // The first run sends the data.
    run_pass();
    pass_ = device.capture([this] { run_pass(); });
    if (!pass_) return false;
    device.wait();
    const double start = host_seconds();
    pass_();
    device.wait();
    const double seconds = host_seconds() - start;
    settle(device, {false, sampling_.chains, sampling_.size, {}, {}},
           {upload_words(device, &sampling_, 1), gradients_.buffer, values_.buffer, points_.buffer},
           seconds / kQueuedSeconds);
    const ChosenTier compiled(Tier::kCompiled);
    device.foresee([this] { run_pass(); }, true);
    start_ = host_seconds();
    return true;
  }

 private:
  void run_pass() {
    replay_->run(sampling_.chains, points_.expression(),
                 {gradients_.buffer.get(), values_.buffer.get()});
  }

  void queue_pass() override {
    const double age = host_seconds() - start_;
    if (age < renewal_) return pass_();
    renewal_ = age * kRenewalGrowth;
    pass_ = nullptr;
    pass_ = replay_->device().capture([this] { run_pass(); });
    if (!pass_) throw std::logic_error("A pass that was captured has read a result.");
  }

  std::unique_ptr<recording::DeviceReplay> replay_;
  Array points_;
  Array gradients_;
  Array values_;
  std::function<void()> pass_;
  double start_ = 0;
  double renewal_ = kFirstRenewal;
};

}  // namespace

std::unique_ptr<Chains> recorded_chains(recording::RecordedFunction& function,
                                        const team::Sampling& sampling,
                                        const SamplerOutput& output) {
  if (sampling.dense > kMostResidentDense) return nullptr;
  std::unique_ptr<recording::DeviceReplay> replay = function.device_replay();
  if (!replay) return nullptr;
  auto chains = std::make_unique<RecordedChains>(std::move(replay), sampling, output);
  try {
    return chains->prepare() ? std::move(chains) : nullptr;
  } catch (const Error& error) {
    // The host's chains take fewer points at a time.
    if (error.kind() != ErrorKind::kMemory) throw;
    return nullptr;
  }
}

}  // namespace gpubase
