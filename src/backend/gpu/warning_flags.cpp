#include "backend/gpu/warning_flags.h"

#include "runtime/error.h"

namespace gpubase::gpu {
namespace {

constexpr Size kBytes = kWarningCount * size_of(DType::kInteger);

}  // namespace

const Buffer& WarningFlags::buffer() {
  if (is_valid_) return buffer_;
  if (!pinned_) pinned_ = driver_.allocate_pinned(kBytes);
  if (buffer_.handle == nullptr) buffer_ = {driver_.allocate(kBytes), kBytes};
  if (buffer_.handle == nullptr) {
    throw Error(ErrorKind::kMemory,
                "The device has no memory left. Remove arrays that you no longer need.");
  }
  clear();
  return buffer_;
}

void WarningFlags::collect() {
  if (!is_valid_) return;
  stream_.run(Activity::kDownload, "warnings", kBytes,
              [&] { driver_.copy_to_host(pinned_->data(), buffer_, 0, kBytes); });
  driver_.wait();
  const auto* flags = static_cast<const std::int32_t*>(pinned_->data());
  Warnings raised;
  for (int warning = 1; warning < kWarningCount; ++warning) raised[warning] = flags[warning] != 0;
  if (raised.none()) return;
  pending_warnings() |= raised;
  clear();
}

void WarningFlags::clear() {
  is_valid_ = false;
  std::memset(pinned_->data(), 0, kBytes);
  stream_.run(Activity::kUpload, "warnings", kBytes,
              [&] { driver_.copy_to_device(Queue::kMain, buffer_, 0, pinned_->data(), kBytes); });
  is_valid_ = true;
}

}  // namespace gpubase::gpu
