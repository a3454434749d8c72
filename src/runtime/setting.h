#pragma once

#include <utility>

namespace gpubase {

// Gives a variable a value for as long as it lives.
template <class Value>
class Setting {
 public:
  Setting(Value& variable, Value value)
      : variable_(variable), before_(std::exchange(variable, value)) {}
  Setting(const Setting&) = delete;
  Setting& operator=(const Setting&) = delete;
  ~Setting() { variable_ = before_; }

 private:
  Value& variable_;
  Value before_;
};

}  // namespace gpubase
