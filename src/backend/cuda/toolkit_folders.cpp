#include "backend/cuda/toolkit_folders.h"

#include <algorithm>
#include <string>

#include "build_config.h"
#include "runtime/host.h"

namespace gpubase::cuda {
namespace {

namespace fs = std::filesystem;
using Paths = std::vector<fs::path>;

// Those in `folder` whose names start so, the last name first.
Paths entries(const fs::path& folder, const char* prefix) {
  Paths found;
  std::error_code ignored;
  // A variable that is not set must not make the working folder a place to load code from.
  if (!folder.is_absolute()) return found;
  for (fs::directory_iterator entry(folder, ignored); entry != fs::directory_iterator();
       entry.increment(ignored)) {
    if (entry->path().filename().u8string().rfind(prefix, 0) == 0) found.push_back(entry->path());
  }
  std::sort(found.rbegin(), found.rend());
  return found;
}

fs::path variable(const char* name) { return fs::u8path(environment(name)); }

#ifdef _WIN32
constexpr const char* kLibraryFolders[] = {"bin/x64", "bin/x86_64", "bin"};

Paths installed_toolkits() {
  return entries(variable("ProgramFiles") / "NVIDIA GPU Computing Toolkit" / "CUDA", "v");
}

Paths python_libraries() {
  Paths all = {variable("VIRTUAL_ENV") / "Lib", variable("CONDA_PREFIX") / "Lib"};
  for (const fs::path& own : entries(variable("APPDATA") / "Python", "Python3")) all.push_back(own);
  for (const fs::path& python : entries(variable("LOCALAPPDATA") / "Programs/Python", "Python3"))
    all.push_back(python / "Lib");
  return all;
}
#else
constexpr const char* kLibraryFolders[] = {"lib64", "lib"};

Paths installed_toolkits() { return entries("/usr/local", "cuda"); }

Paths python_libraries() {
  Paths all;
  for (const fs::path& root : {variable("VIRTUAL_ENV"), variable("CONDA_PREFIX"),
                               variable("HOME") / ".local", fs::path("/usr/local")}) {
    for (const fs::path& python : entries(root / "lib", "python3")) all.push_back(python);
  }
  return all;
}
#endif

// The prefix takes in both cuda_nvrtc and, from CUDA 13 on, folders such as cu13.
Paths wheels() {
  Paths all;
  for (const fs::path& python : python_libraries()) {
    for (const char* packages : {"site-packages", "dist-packages"}) {
      for (const fs::path& root : entries(python / packages / "nvidia", "cu")) all.push_back(root);
    }
  }
  for (const fs::path& library : host().package_libraries) {
    for (const fs::path& package : entries(library, "cuda1")) {
      all.push_back(package);
      for (const fs::path& root : entries(package / "nvidia", "cu")) all.push_back(root);
    }
  }
  return all;
}

}  // namespace

Paths toolkit_folders() {
  Paths folders;
  const auto add_root = [&](const fs::path& root) {
    for (const char* folder : kLibraryFolders) {
      if (!root.empty()) folders.push_back(root / folder);
    }
  };
  add_root(variable("CUDA_HOME"));
  if (const fs::path recorded = fs::u8path(GPUBASE_CUDA_FOLDER); !recorded.empty()) {
    folders.insert(GPUBASE_CUDA_FOLDER_IS_FIXED != 0 ? folders.begin() : folders.end(), recorded);
  }
  add_root(variable("CUDA_PATH"));
  for (const fs::path& root : installed_toolkits()) add_root(root);
  folders.emplace_back();
  for (const fs::path& root : wheels()) add_root(root);
  return folders;
}

fs::path folder_beside(const fs::path& nvrtc, const std::string& component) {
  fs::path folder = nvrtc.parent_path();
  if (folder.parent_path().filename() != "cuda_nvrtc") return folder;
  return folder.parent_path().parent_path() / component / folder.filename();
}

}  // namespace gpubase::cuda
