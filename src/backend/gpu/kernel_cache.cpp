#include "backend/gpu/kernel_cache.h"

#include <fstream>
#include <sstream>

#include "runtime/disk_cache.h"
#include "runtime/error.h"
#include "runtime/host.h"

namespace gpubase::gpu {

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

Kernel& KernelCache::get(const KernelSpec& spec) {
  const std::string key =
      spec.path + std::to_string(spec.group_size) + spec.macros + spec.generated_key;
  if (const auto found = kernels_.find(key); found != kernels_.end()) return *found->second;

  const std::string switches = define({{"HAS_DOUBLES", has_doubles_ ? 1 : 0}});
  std::string body = define({{"GROUP", spec.group_size}}) + spec.macros;
  body += read_kernel_file("prelude/common.cl") + read_kernel_file("prelude/kahan.cl");
  if (spec.generate) body += spec.generate();
  for (const char* file : spec.needs) {
    if (file != nullptr) body += read_kernel_file(file);
  }
  body += read_kernel_file(std::string(spec.path) + ".cl");

  auto kernel =
      build({spec.name(), switches + read_kernel_file(driver_.prelude()) + body, spec.name()});
  sources_.push_back(switches + body);
  return *kernels_.emplace(key, std::move(kernel)).first->second;
}

Kernel& KernelCache::get(const KernelText& text) {
  std::unique_ptr<Kernel>& kernel = kernels_[text.entry + '\n' + text.source];
  if (!kernel) kernel = build(text);
  return *kernel;
}

std::unique_ptr<Kernel> KernelCache::build(const KernelText& text) {
  const std::string key = driver_.compiler_identity() + '\n' + text.source;
  if (const std::optional<std::string> cached = read_cached(Cached::kKernel, key)) {
    try {
      return driver_.load(*cached, text.entry);
    } catch (const Error&) {
      // A driver may refuse its own binaries; compiling again settles it.
    }
  }
  std::unique_ptr<Kernel> kernel;
  host_.run(Activity::kCompile, text.name, 0, [&] {
    Compiled compiled = driver_.compile(text.source, text.entry);
    kernel = std::move(compiled.kernel);
    if (!compiled.binary.empty()) write_cached(Cached::kKernel, key, compiled.binary);
  });
  return kernel;
}

}  // namespace gpubase::gpu
