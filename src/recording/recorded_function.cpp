#include "recording/recorded_function.h"

namespace gpubase::recording {
namespace {

// A point may be tried on all of them.
constexpr std::size_t kMostKept = 8;

}  // namespace

void RecordedFunction::keep_at_most(std::size_t count) {
  for (; recordings_.size() > count; recordings_.pop_back()) recordings_.back()->release();
}

void RecordedFunction::values(Size count, const double* points, double* results) {
  evaluate(false, count, points, results);
}

void RecordedFunction::gradients(int count, const double* points, double* results) {
  evaluate(true, count, points, results);
}

void RecordedFunction::evaluate(bool with_gradients, Size count, const double* points,
                                double* results) {
  const Size height = with_gradients ? size_ + 1 : 1;
  const std::shared_ptr<Recording> tried = recordings_.empty() ? nullptr : recordings_.front();
  const std::vector<bool> holds =
      tried ? tried->replay(with_gradients, count, points, results) : std::vector<bool>(count);
  for (Size k = 0; k < count; ++k) {
    if (!holds[k]) evaluate_one(with_gradients, points + k * size_, results + k * height, tried);
  }
}

void RecordedFunction::evaluate_one(bool with_gradients, const double* point, double* results,
                                    const std::shared_ptr<Recording>& tried) {
  for (auto at = recordings_.begin(); at != recordings_.end(); ++at) {
    if (*at != tried && (*at)->replay(with_gradients, 1, point, results).front())
      return recordings_.splice(recordings_.begin(), recordings_, at);
  }
  recordings_.push_front(record_(point));
  keep_at_most(kMostKept);
  recordings_.front()->replay(with_gradients, 1, point, results);
}

Matrix RecordedFunction::hessian(const Vector& point) {
  if (recordings_.size() != 1 || recordings_.front()->has_guards()) {
    Vector unused(size_ + 1);
    evaluate_one(true, point.data(), unused.data(), nullptr);
  }
  return recordings_.front()->hessian(point.data());
}

}  // namespace gpubase::recording
