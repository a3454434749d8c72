#include "backend/gpu/kernel_cache.h"

#include <algorithm>
#include <fstream>
#include <sstream>

#include "runtime/disk_cache.h"
#include "runtime/error.h"
#include "runtime/host.h"

namespace gpubase::gpu {
namespace {

// A program that never repeats itself must not fill the memory.
constexpr std::size_t kMostCharged = 4096;
constexpr std::size_t kMostRequested = 2048;

}  // namespace

std::string define(const std::string& name, const std::string& value) {
  return "#define " + name + ' ' + value + '\n';
}

std::string define(std::initializer_list<std::pair<const char*, Size>> numbers) {
  std::string text;
  for (const auto& [name, value] : numbers) {
    text.append("#define ").append(name).append(" ").append(std::to_string(value)).append("\n");
  }
  return text;
}

std::string read_kernel_file(const std::string& name) {
  const std::filesystem::path path = host().kernel_folder / name;
  const std::ifstream file(path, std::ios::binary);
  std::ostringstream text;
  if (!(text << file.rdbuf())) {
    throw Error(ErrorKind::kCompile, "The kernel file " + in_quotes(path.u8string()) +
                                         " is missing. Reinstall gpubase.");
  }
  return "#line 1 " + in_quotes(name) + '\n' + text.str();
}

KernelCache::Build& KernelCache::build_of(const KernelSpec& spec) {
  const std::string key = spec.key();
  if (const auto found = by_key_.find(key); found != by_key_.end()) return *found->second;

  const std::string switches = define({{"HAS_DOUBLES", has_doubles_ ? 1 : 0}});
  std::string body = define({{"GROUP", spec.group_size}}) + spec.macros;
  body += read_kernel_file("prelude/common.cl") + read_kernel_file("prelude/kahan.cl");
  if (spec.generate) body += spec.generate();
  for (const char* file : spec.needs) {
    if (file != nullptr) body += read_kernel_file(file);
  }
  body += read_kernel_file(std::string(spec.path) + ".cl");

  Build& build = build_of(
      KernelText{spec.name(), switches + read_kernel_file(driver_.prelude()) + body, spec.name()});
  sources_.push_back(switches + body);
  return *(by_key_[key] = &build);
}

KernelCache::Build& KernelCache::build_of(const KernelText& text) {
  return by_source_.try_emplace(text.entry + '\n' + text.source, Build{text}).first->second;
}

Kernel& KernelCache::get(const KernelSpec& spec) { return finish(build_of(spec)); }

Kernel& KernelCache::get(const KernelText& text) { return finish(build_of(text)); }

std::shared_ptr<Errand> KernelCache::send(std::function<void()> work) const {
  const auto on_device = [&driver = driver_, work = std::move(work)] {
    driver.activate();
    work();
  };
  return Errand::send(on_device, !driver_.limits().compiles_in_parallel);
}

bool KernelCache::has_kernel(Build& build) {
  if (build.errand && !build.errand->is_done()) return false;
  if (build.kernel) build.errand.reset();
  return build.kernel != nullptr;
}

Kernel& KernelCache::finish(Build& build) {
  if (has_kernel(build)) return *build.kernel;
  // What failed behind the program is tried again, since the cause may have passed.
  if (!build.errand || build.errand->is_done()) {
    build.kernel = load(build.text);
    build.errand =
        build.kernel ? nullptr : send([this, &build] { build.kernel = compile(build.text); });
  }
  if (build.errand)
    host_.run(Activity::kCompile, build.text.name, 0, [&] { build.errand->wait(); });
  return *build.kernel;
}

void KernelCache::request(const KernelSpec& spec, bool is_soon) {
  if (by_key_.size() >= kMostRequested) return;
  Build& build = build_of(spec);
  if (!build.errand && !build.kernel) {
    build.errand = send([this, &build] {
      build.kernel = load(build.text);
      if (!build.kernel) build.kernel = compile(build.text);
    });
  }
  if (build.errand && is_soon) build.errand->hurry();
}

bool KernelCache::is_ready(const KernelSpec& spec) {
  const auto found = by_key_.find(spec.key());
  return found != by_key_.end() && has_kernel(*found->second) &&
         found->second->kernel->largest_group() >= spec.group_size;
}

void KernelCache::once_for_machine(const std::function<void()>& make_requests) {
  const std::string key = "common kernels\n" + host().package_version + '\n' + identity_;
  if (environment("GPUBASE_PRECOMPILE") == "off" || read_cached(Cached::kVerdict, key) == "done")
    return;
  // Without a cache, every process would compile them all.
  write_cached(Cached::kVerdict, key, "begun");
  if (!read_cached(Cached::kVerdict, key)) return;
  make_requests();
  // A process waits for the errands that have started, and this one starts last.
  send([key] { write_cached(Cached::kVerdict, key, "done"); });
}

KernelCache::Losses KernelCache::charge(const KernelSpec& spec, double seconds) {
  if (losses_.size() >= kMostCharged) losses_.clear();
  Losses& losses = losses_[spec.key()];
  losses = {std::min(losses.count + 1, 2), losses.seconds + seconds};
  return losses;
}

void KernelCache::clear() {
  Errand::stop_all();
  by_key_.clear();
  by_source_.clear();
  losses_.clear();
}

std::unique_ptr<Kernel> KernelCache::load(const KernelText& text) const {
  const std::optional<std::string> cached = read_cached(Cached::kKernel, identity_ + text.source);
  try {
    return cached ? driver_.load(*cached, text.entry) : nullptr;
  } catch (const Error&) {
    // A driver may refuse its own binaries; compiling again settles it.
    return nullptr;
  }
}

std::unique_ptr<Kernel> KernelCache::compile(const KernelText& text) const {
  Compiled compiled = driver_.compile(text.source, text.entry);
  if (!compiled.binary.empty())
    write_cached(Cached::kKernel, identity_ + text.source, compiled.binary);
  return std::move(compiled.kernel);
}

}  // namespace gpubase::gpu
