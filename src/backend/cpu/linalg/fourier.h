#pragma once

#include "linalg/operands.h"

namespace gpubase::cpu {

// Beyond this, Bluestein's three longer transforms are quicker.
constexpr Size kLargestFourierPrime = 199;

void fourier_pass(const FourierPass& pass, const Planes& from, const Planes& to);

}  // namespace gpubase::cpu
