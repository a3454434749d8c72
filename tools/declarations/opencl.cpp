// Compiles only if our declarations agree with Khronos's headers.

#include "backend/opencl/opencl_api.h"
#include "compatible.h"

#define CL_TARGET_OPENCL_VERSION 200
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <CL/cl_ext.h>

namespace gpubase::opencl {

GPUBASE_OPENCL_FUNCTIONS(CHECK_FUNCTION)
GPUBASE_OPENCL_SVM_FUNCTIONS(CHECK_FUNCTION)
GPUBASE_OPENCL_CONSTANTS(CHECK_CONSTANT)

}  // namespace gpubase::opencl
