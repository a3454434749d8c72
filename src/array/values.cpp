#include "array/values.h"

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

#include "array/fusion.h"
#include "runtime/error.h"
#include "runtime/host.h"

namespace gpubase {
namespace {

// About what one step back takes besides its elements.
constexpr Size kStepBytes = kKiB;
// With a debt of this many times its size, an array is copied after all. That bounds the memory and
// the time to rebuild, and costs each assignment no more than its own work.
constexpr Size kMostDebt = 2;

}  // namespace

Values::Values(Device& device, Expr expression)
    : device_(device),
      type_(expression->type),
      length_(expression->length),
      expression_(std::move(expression)) {}

Values::~Values() { forget_successors(); }

// A loop, since the destructors of a long chain would overflow the stack.
void Values::forget_successors() noexcept {
  std::shared_ptr<Values> next = std::move(successor_);
  while (next.use_count() == 1) next = std::exchange(next->successor_, nullptr);
}

const Expr& Values::expression() {
  if (!expression_) rebuild();
  return expression_;
}

void Values::read(Size first, Size count, void* to, DType to_type) {
  const Expr all = expression();
  const bool is_whole = count == length_;
  const bool fits =
      length_ * size_of(type_) <= std::min(device_.pool().room(), device_.pool().largest_block());
  if (!is_better_unstored(device_, all) || (is_whole && fits)) {
    return device_.download(to, to_type, *store(device_, all).buffer, type_, first, count);
  }
  const Size most = std::clamp<Size>(device_.pool().scratch() / size_of(type_), 1, length_ / 3 + 1);
  for (Size done = 0; done < count; done += most) {
    host().poll_interrupt();
    const Array part = store(
        device_, extract(device_, all, {std::min(most, count - done), first + done, nullptr}));
    device_.download(static_cast<std::byte*>(to) + done * size_of(to_type), to_type, *part.buffer,
                     type_, 0, part.length);
  }
  if (is_whole) Program(all).mark_computed();
}

bool Values::owns_buffer() const {
  return expression_->is_stored() && expression_.use_count() == 1 &&
         expression_->source.buffer.use_count() == 1;
}

std::shared_ptr<Values> Values::assigned(DType type, const Places& places,
                                         const Expr& replacement) {
  expression();
  const Size bytes_each = size_of(type_) + (places.at ? size_of(DType::kIndex) : 0);
  const Size debt = debt_ + places.count * bytes_each + kStepBytes;
  const bool takes_over = type == type_ && owns_buffer() && 2 * places.count < length_ &&
                          debt <= kMostDebt * length_ * size_of(type_);
  if (!takes_over) {
    const Array result = copy(device_, cast(expression_, type));
    overwrite(result, places, replacement);
    return std::make_shared<Values>(device_, result.expression());
  }
  places_ = places;
  replaced_ = store(device_, extract(device_, expression_, places)).expression();
  const Array result = store(device_, expression_);
  successor_ = std::make_shared<Values>(device_, expression_);
  successor_->debt_ = debt;
  // From here on a failure leaves these values whole, whatever it has written.
  expression_ = nullptr;
  overwrite(result, places, replacement);
  return successor_;
}

bool Values::is_only_way_to_successors() const {
  const Values* last = this;
  for (; !last->expression_; last = last->successor_.get()) {
    if (last->successor_.use_count() > 1) return false;
  }
  return last->owns_buffer();
}

void Values::rebuild() {
  std::vector<const Values*> steps;
  Values* last = this;
  for (; !last->expression_; last = last->successor_.get()) steps.push_back(last);

  Array result;
  try {
    if (!is_only_way_to_successors()) result = copy(device_, last->expression_);
  } catch (const Error& error) {
    // The search for memory has collected the garbage, which the successors may have been.
    if (error.kind() != ErrorKind::kMemory || !is_only_way_to_successors()) throw;
  }
  // If this is interrupted, doing it all again gives the same values.
  if (!result.buffer) result = store(device_, last->expression_);
  for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
    overwrite(result, (*step)->places_, (*step)->replaced_);
    host().poll_interrupt();
  }
  expression_ = result.expression();
  places_ = {};
  replaced_ = nullptr;
  forget_successors();
}

}  // namespace gpubase
