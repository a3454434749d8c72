#include "runtime/disk_cache.h"

#include <algorithm>
#include <chrono>
#include <fstream>
#include <random>
#include <sstream>
#include <utility>
#include <vector>

#include "runtime/host.h"

namespace gpubase {
namespace {

namespace fs = std::filesystem;

// Beyond this the oldest entries go.
constexpr std::uintmax_t kMostBytes = 32 * kMiB;
constexpr const char* kExtension = ".kernel";

// 64-bit FNV-1a.
std::string digest(const std::string& text) {
  std::uint64_t hash = 0xCBF29CE484222325ULL;
  for (const char byte : text) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001B3ULL;
  return std::to_string(hash);
}

fs::path entry_path(Cached kind, const std::string& key) {
  return host().cache_folder / (digest(key) + (kind == Cached::kKernel ? kExtension : ".verdict"));
}

// An entry is a line with a checksum of key and binary, and then the binary.
std::string checksum(const std::string& key, const std::string& binary) {
  return digest(binary + key);
}

void prune() {
  std::error_code ignored;
  std::vector<std::pair<fs::file_time_type, fs::path>> entries;
  for (fs::directory_iterator file(host().cache_folder, ignored); file != fs::directory_iterator();
       file.increment(ignored)) {
    if (file->path().extension() == kExtension) {
      entries.emplace_back(file->last_write_time(ignored), file->path());
    }
  }
  std::sort(entries.rbegin(), entries.rend());
  std::uintmax_t bytes = 0;
  for (const auto& [time, path] : entries) {
    std::error_code gone;
    const std::uintmax_t size = fs::file_size(path, gone);
    if (!gone) bytes += size;
    if (bytes > kMostBytes) fs::remove(path, ignored);
  }
}

}  // namespace

std::optional<std::string> read_cached(Cached kind, const std::string& key) {
  std::ifstream file(entry_path(kind, key), std::ios::binary);
  std::string recorded;
  if (!std::getline(file, recorded)) return std::nullopt;
  std::ostringstream rest;
  rest << file.rdbuf();
  std::string binary = rest.str();
  if (recorded != checksum(key, binary)) return std::nullopt;
  return binary;
}

void write_cached(Cached kind, const std::string& key, const std::string& binary) {
  std::error_code failed;
  fs::create_directories(host().cache_folder, failed);
  // Another process may be writing the same entry, so it appears whole, by renaming.
  const auto now = std::chrono::steady_clock::now().time_since_epoch().count();
  const fs::path draft = entry_path(kind, key + std::to_string(std::random_device()() + now));
  std::ofstream file(draft, std::ios::binary);
  file << checksum(key, binary) << '\n' << binary;
  file.close();
  if (file) fs::rename(draft, entry_path(kind, key), failed);
  fs::remove(draft, failed);
  prune();
}

}  // namespace gpubase
