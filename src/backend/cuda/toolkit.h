#pragma once

#include <string>
#include <vector>

#include "backend/cuda/cuda_api.h"

namespace gpubase::cuda {

// One CUDA Toolkit: its run-time compiler, and the folder of its other libraries.
class Toolkit {
 public:
  // The first that a driver for CUDA `newest_major` can run, and that knows the card.
  // `architecture` is 90 for compute capability 9.0.
  static Toolkit find(int newest_major, int architecture);

  // Empty if the toolkit is usable.
  [[nodiscard]] const std::string& problem() const { return library_.problem(); }
  [[nodiscard]] std::string description() const;

  [[nodiscard]] std::string compile(const std::string& source, int architecture) const;

  [[nodiscard]] SharedLibrary open_cublas() const;
  [[nodiscard]] SharedLibrary open_cusolver() const;

 private:
  bool adopt(const std::filesystem::path& path, int newest_major);
  [[nodiscard]] bool supports(int architecture) const;
  void load_builtins() const;
  [[nodiscard]] SharedLibrary open_library(const std::string& variable, const std::string& stem,
                                           int version) const;

  SharedLibrary library_;
  NvrtcApi api_;
  int major_ = 0;
  int minor_ = 0;
  std::vector<int> architectures_;  // ascending
};

}  // namespace gpubase::cuda
