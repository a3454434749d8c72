#pragma once

#include "backend/gpu/driver.h"
#include "core/likelihood.h"

namespace gpubase::gpu {

// The DATA_PARAMETERS of logit.cl.
inline Arguments likelihood_arguments(const LikelihoodData& data) {
  const auto or_response = [&](const Buffer* buffer) { return buffer ? *buffer : *data.y; };
  const MatrixView x =
      data.x.columns > 0 ? data.x : MatrixView{data.y, data.x.rows, 0, 0, data.first_row};
  return Arguments()
      .add(*x.buffer, x.offset, x.stride, x.rows, static_cast<int>(x.columns),
           static_cast<int>(data.intercept), *data.y, or_response(data.weights),
           or_response(data.offset), data.first_row, static_cast<int>(data.weights != nullptr),
           static_cast<int>(data.offset != nullptr))
      .moves(data.bytes());
}

}  // namespace gpubase::gpu
