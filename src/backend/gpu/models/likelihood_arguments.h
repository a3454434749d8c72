#pragma once

#include <string>

#include "backend/gpu/kernel_cache.h"
#include "backend/gpu/kernel_types.h"
#include "models/family_traits.h"
#include "models/likelihood.h"

namespace gpubase::gpu {

// For a kernel that takes any family, or only this one.
inline KernelSpec family_kernel(const char* path, Size group, const std::string& macros,
                                const Family* only, DType type) {
  const std::string choice =
      only != nullptr && traits_of(*only).has_own_kernels
          ? define({{"DISTRIBUTION", only->distribution}, {"LINK", only->link}})
          : define("DISTRIBUTION", "distribution") + define("LINK", "link");
  return {path,
          group,
          macros + choice + define("number", kernel_type(type)),
          {"models/family_codes.cl", "models/rows.cl", "models/families.cl"}};
}

// For a kernel that gives log-likelihoods or remainders.
inline KernelSpec sampler_kernel(const char* path, Size group, const std::string& macros,
                                 const LikelihoodData& data) {
  KernelSpec spec = family_kernel(path, group,
                                  macros + define({{"WEIGHTED", data.has_weights() ? 1 : 0},
                                                   {"REMAINDER", data.is_remainder() ? 1 : 0}}),
                                  &data.family, data.type);
  if (data.is_remainder()) spec.needs.back() = "models/remainders.cl";
  return spec;
}

// The FAMILY_PARAMETERS of rows.cl.
inline Arguments family_arguments(const Family& family, DType type) {
  Arguments arguments;
  arguments.add(static_cast<int>(family.distribution), static_cast<int>(family.link));
  for (const double number : {family.power, family.theta, family.variance_power, family.typical}) {
    type == DType::kDouble ? arguments.add(number) : arguments.add(static_cast<float>(number));
  }
  return arguments;
}

// Its DATA_PARAMETERS.
inline Arguments likelihood_arguments(const LikelihoodData& data) {
  const auto or_response = [&](const MatrixView& view) {
    return view.buffer != nullptr && view.columns > 0 ? view : data.y;
  };
  const MatrixView x = or_response(data.x);
  Arguments arguments = family_arguments(data.family, data.type);
  arguments.add(*x.buffer, x.offset, x.stride, data.x.rows, static_cast<int>(data.x.columns),
                static_cast<int>(data.intercept));
  for (const MatrixView& column : {data.y, or_response(data.weights), or_response(data.offset)}) {
    arguments.add(*column.buffer, column.offset);
  }
  return arguments.add(static_cast<int>(data.has_weights()), static_cast<int>(data.has_offset()))
      .moves(data.bytes());
}

}  // namespace gpubase::gpu
