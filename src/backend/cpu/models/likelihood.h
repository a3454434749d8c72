#pragma once

#include <memory>

#include "models/likelihood.h"

namespace gpubase::cpu {

NewtonSums newton_pass(const LikelihoodData& data, const NewtonPoint& point);
std::vector<double> values(const LikelihoodData& data, Size count, const double* points);
std::unique_ptr<GradientPass> gradient_pass(const LikelihoodData& data, int chains);

}  // namespace gpubase::cpu
