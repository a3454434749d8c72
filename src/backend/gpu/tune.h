#pragma once
#include <cstdlib>
#include "core/types.h"
namespace gpubase { inline Size tune(const char* name, Size value) { const char* v = std::getenv(name); return v && *v ? std::atoll(v) : value; } }
