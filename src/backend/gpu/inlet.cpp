#include <array>

#include "backend/gpu/gpu_device.h"
#include "runtime/error.h"

namespace gpubase::gpu {
namespace {

class GpuInlet final : public Inlet {
 public:
  GpuInlet(GpuDevice& gpu, DType type, Size length)
      : gpu_(gpu),
        type_(type),
        buffers_{gpu.pool().allocate(length * size_of(type)),
                 gpu.pool().allocate(length * size_of(type))},
        released_(gpu.driver().make_event()),
        arrived_(gpu.driver().make_event()) {
    released_->record(Queue::kMain);
  }

  GpuInlet(const GpuInlet&) = delete;
  GpuInlet& operator=(const GpuInlet&) = delete;

  // After an interrupt, the pool must not hand out a buffer that is still being filled.
  ~GpuInlet() override {
    if (!is_loading_) return;
    try {
      gpu_.driver();
      join_queues();
    } catch (const Error&) {
      // The device has failed, and its next use says so.
    }
  }

  SharedBuffer load(const HostBlock& from) override {
    gpu_.driver();
    std::swap(buffers_[0], buffers_[1]);
    released_->hold(Queue::kCopy);
    released_->record(Queue::kMain);
    is_loading_ = true;
    gpu_.upload(Queue::kCopy, *buffers_[0], type_, from);
    join_queues();
    return buffers_[0];
  }

 private:
  void join_queues() {
    arrived_->record(Queue::kCopy);
    arrived_->hold(Queue::kMain);
    is_loading_ = false;
  }

  GpuDevice& gpu_;
  DType type_;
  std::array<SharedBuffer, 2> buffers_;
  // After the work on the buffer that is filled next.
  std::unique_ptr<Event> released_;
  std::unique_ptr<Event> arrived_;
  bool is_loading_ = false;
};

}  // namespace

std::unique_ptr<Inlet> GpuDevice::open_inlet(DType type, Size length) {
  return std::make_unique<GpuInlet>(*this, type, length);
}

}  // namespace gpubase::gpu
