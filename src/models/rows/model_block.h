#pragma once

#include "exec/operand.h"
#include "models/query.h"

namespace gpubase {

// Some rows of a regression where one device can read them.
struct ModelBlock {
  Device* device;
  Placed x;
  Placed y;
  // Without a buffer if absent.
  Placed weights;
  Placed offset;

  // With the columns that the regression counts.
  [[nodiscard]] LikelihoodData rows(const Regression& regression) const;

  // In doubles. A pass calls `meanwhile` whenever the device is busy. An unusable row counts from
  // the block's first.
  [[nodiscard]] Answer answer(const Query& query, const std::function<void()>& meanwhile) const;
};

}  // namespace gpubase
