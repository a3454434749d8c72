#pragma once

#include "backend/gpu/driver.h"
#include "models/likelihood.h"

namespace gpubase::gpu {

// The DATA_PARAMETERS of rows.cl.
inline Arguments likelihood_arguments(const LikelihoodData& data) {
  const auto or_response = [&](const MatrixView& view) {
    return view.buffer != nullptr && view.columns > 0 ? view : data.y;
  };
  const MatrixView x = or_response(data.x);
  Arguments arguments;
  arguments.add(*x.buffer, x.offset, x.stride, data.x.rows, static_cast<int>(data.x.columns),
                static_cast<int>(data.intercept));
  for (const MatrixView& column : {data.y, or_response(data.weights), or_response(data.offset)}) {
    arguments.add(*column.buffer, column.offset);
  }
  return arguments.add(static_cast<int>(data.has_weights()), static_cast<int>(data.has_offset()))
      .moves(data.bytes());
}

}  // namespace gpubase::gpu
