#include "backend/gpu/warning_flags.h"

#include "array/ops.h"
#include "runtime/error.h"

namespace gpubase::gpu {
namespace {

Size flag_bytes() { return static_cast<Size>(all_ops().size() + 1) * size_of(DType::kInteger); }

}  // namespace

const Buffer& WarningFlags::buffer() {
  if (is_valid_) return buffer_;
  if (!pinned_) pinned_ = driver_.allocate_pinned(flag_bytes());
  if (buffer_.handle == nullptr) buffer_ = {driver_.allocate(flag_bytes()), flag_bytes()};
  if (buffer_.handle == nullptr) {
    throw Error(ErrorKind::kMemory,
                "The device has no memory left. Remove arrays that you no longer need.");
  }
  clear();
  return buffer_;
}

void WarningFlags::collect() {
  if (!is_valid_) return;
  stream_.run(Activity::kDownload, "warnings", flag_bytes(),
              [&] { driver_.copy_to_host(pinned_->data(), buffer_, 0, flag_bytes()); });
  driver_.wait();
  const auto* flags = static_cast<const std::int32_t*>(pinned_->data());
  bool is_any_set = false;
  for (const Op& op : all_ops()) {
    if (flags[op.id + 1] == 0) continue;
    pending_warnings().emplace(op.warning, op.name);
    is_any_set = true;
  }
  if (is_any_set) clear();
}

void WarningFlags::clear() {
  is_valid_ = false;
  std::memset(pinned_->data(), 0, flag_bytes());
  stream_.run(Activity::kUpload, "warnings", flag_bytes(), [&] {
    driver_.copy_to_device(Queue::kMain, buffer_, 0, pinned_->data(), flag_bytes());
  });
  is_valid_ = true;
}

}  // namespace gpubase::gpu
