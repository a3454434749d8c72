#pragma once

#include <functional>
#include <list>

#include "inference/objective.h"
#include "recording/recording.h"

namespace gpubase::recording {

// A function as the recordings of its branches. A point at which no recording's guards hold gets a
// recording of its own.
class RecordedFunction final : public Objective {
 public:
  using Record = std::function<std::shared_ptr<Recording>(const double* point)>;

  RecordedFunction(Size size, Record record) : size_(size), record_(std::move(record)) {}
  RecordedFunction(const RecordedFunction&) = delete;
  RecordedFunction& operator=(const RecordedFunction&) = delete;
  ~RecordedFunction() override { keep_at_most(0); }

  void values(Size count, const double* points, double* results) override;
  void gradients(int count, const double* points, double* results) override;
  Matrix hessian(const Vector& point) override;
  // See Recording::device_replay(). It lasts until the function is next asked for anything.
  std::unique_ptr<DeviceReplay> device_replay() {
    return recordings_.empty() ? nullptr : recordings_.front()->device_replay();
  }

 private:
  // R may hold a recording for long, through a value that the function has saved.
  void keep_at_most(std::size_t count);
  void evaluate(bool with_gradients, Size count, const double* points, double* results);
  // With any recording but the one that was `tried`. Its recording is then the first.
  void evaluate_one(bool with_gradients, const double* point, double* results,
                    const std::shared_ptr<Recording>& tried);

  Size size_;
  Record record_;
  // The last used comes first.
  std::list<std::shared_ptr<Recording>> recordings_;
};

}  // namespace gpubase::recording
