#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace gpubase::cuda {

// Where NVRTC may be: from the user's choice at run time to the usual places, the newest first, and
// then in NVIDIA's wheels for Python and in the R packages that are made of those. Before the
// wheels comes an empty path, for the system's own search.
std::vector<std::filesystem::path> toolkit_folders();

// Where the same toolkit has another library, such as "cublas". The wheels of CUDA 11 and 12 have a
// folder for each.
std::filesystem::path folder_beside(const std::filesystem::path& nvrtc,
                                    const std::string& component);

}  // namespace gpubase::cuda
