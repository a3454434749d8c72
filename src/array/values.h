#pragma once

#include <memory>

#include "array/places.h"

namespace gpubase {

// The values of an array that a user holds. They never change, but an assignment may take their
// buffer over and leave them the elements that it replaced. They are rebuilt from those if they are
// ever read again. So `x[, j] <- v` costs a column, although R still refers to the old `x`.
class Values {
 public:
  Values(Device& device, Expr expression);
  Values(const Values&) = delete;
  Values& operator=(const Values&) = delete;
  ~Values();

  [[nodiscard]] Device& device() const { return device_; }
  [[nodiscard]] DType type() const { return type_; }
  [[nodiscard]] Size length() const { return length_; }
  const Expr& expression();

  // Copies elements to the host.
  void read(Size first, Size count, void* to, DType to_type);

  // These values in `type`, but for `replacement` at the places, as overwrite() takes them.
  std::shared_ptr<Values> assigned(DType type, const Places& places, const Expr& replacement);

 private:
  [[nodiscard]] bool owns_buffer() const;
  [[nodiscard]] bool is_only_way_to_successors() const;
  void rebuild();
  void forget_successors() noexcept;

  Device& device_;
  DType type_;
  Size length_;
  // Null while the values are those of `successor_`, with `replaced_` at `places_`.
  Expr expression_;
  std::shared_ptr<Values> successor_;
  Places places_;
  Expr replaced_;
  // The bytes that all the predecessors of these values may hold.
  Size debt_ = 0;
};

}  // namespace gpubase
