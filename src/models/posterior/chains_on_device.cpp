#include "models/posterior/chains_on_device.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "inference/nuts.h"
#include "linalg/device_dense.h"

namespace gpubase {
namespace {

// A chain that waits for the host idles for the rest of so many passes.
constexpr double kMostQueued = 32;

}  // namespace

bool ChainsOnDevice::fit_into(Device& device, Size work, Size shared) const {
  const Size each = sampling_.memory + work;
  const Size bytes =
      size_of(kDouble) * (shared + sampling_.chains * (each + sampling_.draws * reported_size_));
  // A kernel's Index has 32 bits.
  return std::max(each, shared) < std::numeric_limits<int>::max() / 2 &&
         bytes <= std::min(device.pool().room() / 2, device.pool().largest_block());
}

void ChainsOnDevice::settle(Device& device, ResidentChains kernel,
                            std::vector<SharedBuffer> buffers, double pass_share) {
  device_ = &device;
  const auto zeros = [&](Size each) {
    return copy(device, scalar(0, kDouble, sampling_.chains * each));
  };
  memory_ = zeros(sampling_.memory);
  draws_ = zeros(sampling_.draws * reported_size_);
  records_ = zeros(sampling_.draws * static_cast<Size>(kNutsRecords.size()));
  states_ = upload_words(device, std::vector<team::ChainState>(sampling_.chains));
  buffers_ = std::move(buffers);
  buffers_.insert(buffers_.begin() + 1, {states_, memory_.buffer, draws_.buffer, records_.buffer});
  for (const SharedBuffer& buffer : buffers_) kernel.buffers.push_back(buffer.get());
  queue_step_ = device.models().prepare_advance(kernel);
  queued_ = static_cast<int>(std::clamp(1 / pass_share, 1.0, kMostQueued));
}

// Each pass follows a step, so its results wait there for the first step of the next call.
void ChainsOnDevice::advance(std::vector<team::ChainState>& states) {
  const auto words = static_cast<Size>(states.size() * sizeof(team::ChainState)) / size_of(kDouble);
  device_->upload(*states_, kDouble, states.data(), kDouble, words);
  for (int k = 0; k < queued_; ++k) {
    queue_step_();
    queue_pass();
  }
  device_->download(states.data(), kDouble, *states_, kDouble, 0, words);
}

Vector ChainsOnDevice::read(Size chain, Size first, Size count) {
  Vector values(count);
  device_->download(values.data(), kDouble, *memory_.buffer, kDouble,
                    chain * sampling_.memory + first, count);
  return values;
}

void ChainsOnDevice::write(Size chain, Size first, const Vector& values) {
  device_->arrays().evaluate(upload_vector(*device_, values).expression(), *memory_.buffer,
                             chain * sampling_.memory + first);
}

void ChainsOnDevice::finish() {
  device_->download(output_.positions, kDouble, *draws_.buffer, kDouble, 0, draws_.length);
  device_->download(output_.records, kDouble, *records_.buffer, kDouble, 0, records_.length);
}

}  // namespace gpubase
