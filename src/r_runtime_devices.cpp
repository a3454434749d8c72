#include "backend/cuda/cuda_devices.h"
#include "r_array.h"
#include "runtime/registry.h"

using namespace gpubase;

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_devices() {
  return r::guarded([] {
    constexpr const char* kKinds[] = {"discrete", "integrated", "cpu"};
    Rcpp::List rows;
    for (const DeviceInfo& info : list_devices()) {
      rows.push_back(Rcpp::List::create(
          Rcpp::_["id"] = info.id, Rcpp::_["backend"] = info.backend, Rcpp::_["name"] = info.name,
          Rcpp::_["kind"] = kKinds[static_cast<int>(info.kind)],
          Rcpp::_["memory"] = static_cast<double>(info.memory),
          Rcpp::_["double"] = info.has_doubles, Rcpp::_["unified"] = info.unified_memory));
    }
    return rows;
  });
}

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_findings() {
  return r::guarded([] {
    Rcpp::List rows;
    std::vector<Finding> findings = list_findings();
    for (const Finding& fault : list_faults()) findings.push_back(fault);
    for (const Finding& finding : findings) {
      rows.push_back(Rcpp::List::create(Rcpp::_["component"] = finding.component,
                                        Rcpp::_["detail"] = finding.detail,
                                        Rcpp::_["advice"] = finding.advice));
    }
    return rows;
  });
}

// [[Rcpp::export(rng = false)]]
std::vector<std::string> cpp_rated_devices() { return r::guarded(list_rated); }

// [[Rcpp::export(rng = false)]]
bool cpp_has_device(const std::string& id) {
  return r::guarded([&] { return find_device(id) != nullptr; });
}

// [[Rcpp::export(rng = false)]]
bool cpp_has_doubles(const std::string& id) {
  return r::guarded([&] { return open_device(id).info().has_doubles; });
}

// [[Rcpp::export(rng = false)]]
std::string cpp_default_device() {
  return r::guarded([] { return default_device(); });
}

// [[Rcpp::export(rng = false)]]
bool cpp_is_default_automatic() {
  return r::guarded([] { return is_default_automatic(); });
}

// Floats and doubles in operations a second, as vendors count them.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_rates(const std::string& id) {
  return r::guarded([&] {
    const Rates& rates = rates_of(id);
    return Rcpp::List::create(
        Rcpp::_["id"] = id, Rcpp::_["float"] = 2 * rates.floats,
        Rcpp::_["double"] = 2 * rates.doubles, Rcpp::_["bandwidth"] = rates.bandwidth,
        Rcpp::_["transfer"] = rates.transfer, Rcpp::_["latency"] = rates.latency,
        Rcpp::_["slow_doubles"] = rates.has_slow_doubles(),
        Rcpp::_["emulated_doubles"] = rates.emulates_doubles);
  });
}

// For tests. `rates` is as from cpp_rates().
// [[Rcpp::export(rng = false)]]
void cpp_pretend_rates(const Rcpp::List& rates) {
  r::guarded([&] {
    pretend_rates(rates["id"], {Rcpp::as<double>(rates["float"]) / 2,
                                Rcpp::as<double>(rates["double"]) / 2, rates["bandwidth"],
                                rates["transfer"], rates["latency"], rates["emulated_doubles"]});
  });
}

// [[Rcpp::export(rng = false)]]
void cpp_set_default_device(const std::string& id) {
  r::guarded([&] { set_default_device(id); });
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector cpp_memory(const std::string& id, bool empty) {
  return r::guarded([&] {
    MemoryPool& pool = open_device(id).pool();
    if (empty) pool.empty();
    const MemoryUse use = pool.use();
    return Rcpp::NumericVector::create(Rcpp::_["in_use"] = use.in_use,
                                       Rcpp::_["cached"] = use.cached, Rcpp::_["peak"] = use.peak,
                                       Rcpp::_["limit"] = pool.capacity());
  });
}

// [[Rcpp::export(rng = false)]]
std::vector<std::string> cpp_kernel_sources(const std::string& id) {
  return r::guarded([&] { return open_device(id).kernel_sources(); });
}

// The size of the binary, or NA without a toolkit.
// [[Rcpp::export(rng = false)]]
double cpp_compile_for_cuda(const std::string& source, int architecture) {
  return r::guarded([&] {
    const std::optional<Size> size = cuda::compile_offline(source, architecture);
    return size ? static_cast<double>(*size) : NA_REAL;
  });
}
