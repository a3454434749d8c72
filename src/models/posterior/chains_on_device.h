#pragma once

#include "inference/chains.h"
#include "models/backend.h"

namespace gpubase {

// One compute unit serves a chain, so the host is faster for a larger metric.
constexpr Size kMostResidentDense = 256;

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

// Chains that stay beside the data, so that the host queues many steps and waits for none.
class ChainsOnDevice : public Chains {
 public:
  void advance(std::vector<team::ChainState>& states) override;
  Vector read(Size chain, Size first, Size count) final;
  void write(Size chain, Size first, const Vector& values) final;
  void finish() final;

 protected:
  ChainsOnDevice(const team::Sampling& sampling, Size reported_size, const SamplerOutput& output)
      : sampling_(sampling), reported_size_(reported_size), output_(output) {}

  // `work` is the numbers that a chain needs beside its memory and its draws, and all chains read
  // the `shared` ones.
  [[nodiscard]] bool fit_into(Device& device, Size work, Size shared = 0) const;
  // The kernel takes the first of the `buffers`, then those of the chains, and then the rest.
  // `pass_share` is how much of the work that a launch may do is in one pass.
  void settle(Device& device, ResidentChains kernel, std::vector<SharedBuffer> buffers,
              double pass_share);
  // The density at the points of the last step.
  virtual void queue_pass() = 0;

  const team::Sampling sampling_;

 private:
  Size reported_size_;
  SamplerOutput output_;
  Device* device_ = nullptr;
  Array memory_;
  Array draws_;
  Array records_;
  SharedBuffer states_;
  std::vector<SharedBuffer> buffers_;
  std::function<void()> queue_step_;
  int queued_ = 1;
};

}  // namespace gpubase
