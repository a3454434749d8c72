#include "r_call.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "exec/host_memory.h"
#include "runtime/errand.h"
#include "runtime/host.h"
#include "runtime/profile.h"
#include "runtime/progress.h"
#include "runtime/shared_library.h"
#include "runtime/threads.h"

namespace gpubase::r {
namespace {

constexpr int kMostThreads = 1024;
// Catching R's errors costs more than allocating a vector shorter than this.
constexpr Size kLongVector = Size{1} << 20;

int default_threads = 1;
bool is_paused = false;
std::optional<Error> deferred;

// Collections and interrupts run finalizers and handlers in the middle of the core's work.
class Pause {
 public:
  Pause() { is_paused = true; }
  Pause(const Pause&) = delete;
  Pause& operator=(const Pause&) = delete;
  ~Pause() { is_paused = false; }
};

// Only R code makes garbage, so one full collection serves the rest of a call.
bool has_collected = false;

bool collect(bool full) {
  if (has_collected) return false;
  has_collected = full;
  const Pause pause;
  const Rcpp::Function gc("gc", R_BaseEnv);
  gc(false, false, full);
  return true;
}

// When the call first polled, and when it last showed its progress. Quick calls read no clock.
double first_poll = 0;
double last_shown = 0;

void show_progress() {
  constexpr double kBetweenUpdates = 0.1;
  const Progress* progress = Progress::current();
  if (progress == nullptr) return;
  const double now = host_seconds();
  if (first_poll == 0) first_poll = last_shown = now;
  if (now - last_shown < kBetweenUpdates) return;
  last_shown = now;
  const Rcpp::Function show = Rcpp::Environment::namespace_env("gpubase")["show_progress"];
  show(progress->label(), progress->fraction(), now - first_poll);
}

void poll_interrupt() {
  const Pause pause;
  show_progress();
  protect_unwinding([] {
    R_CheckUserInterrupt();
    return R_NilValue;
  });
}

}  // namespace

void signal(const Error& error) {
  constexpr const char* kKinds[] = {"input", "device", "memory", "compile"};
  const Rcpp::Function stop = Rcpp::Environment::namespace_env("gpubase")["stop_gpubase"];
  stop(kKinds[static_cast<int>(error.kind())], Rcpp::String(error.what(), CE_UTF8));
  throw Rcpp::exception(error.what());
}

void signal_warnings(SEXP result) {
  if (pending_warnings().empty()) return;
  constexpr const char* kMessages[] = {"", "NaNs produced", "NAs produced by integer overflow",
                                       "NAs introduced by coercion to integer range",
                                       "Whole numbers beyond 2^53 were rounded to doubles"};
  const Rcpp::Shield<SEXP> protect(result);
  const Warnings due = std::exchange(pending_warnings(), {});
  const Rcpp::Function warn = Rcpp::Environment::namespace_env("gpubase")["warn_about_values"];
  for (const auto& [warning, operation] : due) {
    warn(kMessages[static_cast<int>(warning)], std::string(operation));
  }
}

void defer(const Error& error) { deferred = error; }

double number_option(SEXP name, double otherwise, double least) {
  SEXP value = Rf_GetOption1(name);
  if (value == R_NilValue) return otherwise;
  const bool is_number = (Rf_isReal(value) || Rf_isInteger(value)) && Rf_xlength(value) == 1;
  if (is_number && Rf_asReal(value) >= least) return Rf_asReal(value);
  throw Error(ErrorKind::kInput, "The option `" + std::string(CHAR(PRINTNAME(name))) +
                                     "` must be one number, at least " +
                                     std::to_string(static_cast<int>(least)) + '.');
}

void begin_call() {
  if (is_paused) {
    throw Error(
        ErrorKind::kDevice,
        "gpubase cannot be called from a finalizer or handler that interrupts its own work.");
  }
  if (const std::optional<Error> error = std::exchange(deferred, std::nullopt)) throw Error(*error);
  first_poll = 0;
  has_collected = false;
  static SEXP threads = Rf_install("gpubase.threads");
  static SEXP memory_limit = Rf_install("gpubase.memory_limit");
  constexpr double kNoLimit = 0x1p62;
  host().threads =
      static_cast<int>(std::min<double>(number_option(threads, default_threads, 1), kMostThreads));
  host().memory_limit =
      static_cast<Size>(std::min(number_option(memory_limit, kNoLimit, 1), kNoLimit));
}

SEXP allocate_vector(SEXPTYPE type, Size length) {
  // R would count a vector that came back through its unwinding as shared for ever, and copy it at
  // its first change. A list lets go of its element.
  const Rcpp::Shield<SEXP> holder(protect_unwinding([] { return Rf_allocVector(VECSXP, 1); }));
  auto allocate = [&] {
    SET_VECTOR_ELT(holder, 0, Rf_allocVector(type, length));
    return R_NilValue;
  };
  // The system may promise more than it has, and kill R when it is used.
  const Size width = type == REALSXP ? 8 : type == RAWSXP ? 1 : 4;
  if (length < kLongVector) {
    protect_unwinding(allocate);
  } else if (physical_memory() == 0 || length <= physical_memory() / width) {
    protect_unwinding([&allocate] {
      return R_tryCatchError([](void* data) { return (*static_cast<decltype(allocate)*>(data))(); },
                             &allocate, [](SEXP, void*) { return R_NilValue; }, nullptr);
    });
  }
  SEXP vector = VECTOR_ELT(holder, 0);
  SET_VECTOR_ELT(holder, 0, R_NilValue);
  if (vector != R_NilValue) return vector;
  throw Error(ErrorKind::kMemory, "R has no room for a result of " + std::to_string(length) +
                                      " elements. Use smaller data.");
}

}  // namespace gpubase::r

// [[Rcpp::export(rng = false)]]
void cpp_start(const std::string& kernel_folder, const std::string& cache_folder,
               const std::vector<std::string>& libraries, const std::string& version,
               int most_threads) {
  gpubase::SharedLibrary::pin_own();
  // Forks count from here on.
  gpubase::process_generation();
  // They read these settings.
  gpubase::Errand::stop_all();
  // The base environment lives until R ends.
  R_RegisterCFinalizerEx(
      R_BaseEnv, [](SEXP) { gpubase::Errand::stop_all(); }, TRUE);
  gpubase::Host& host = gpubase::host();
  host.on_collect = gpubase::r::collect;
  host.on_poll = gpubase::r::poll_interrupt;
  host.kernel_folder = std::filesystem::u8path(kernel_folder);
  host.cache_folder = std::filesystem::u8path(cache_folder);
  host.package_libraries.clear();
  for (const std::string& library : libraries)
    host.package_libraries.push_back(std::filesystem::u8path(library));
  host.package_version = version;
  gpubase::r::default_threads = std::min(gpubase::available_cores(), most_threads);
}

// [[Rcpp::export(rng = false)]]
void cpp_stop() {
  gpubase::Errand::stop_all();
  gpubase::stop_threads();
}

// [[Rcpp::export(rng = false)]]
int cpp_default_threads() { return gpubase::r::default_threads; }

// A clock for benchmarks that is finer and cheaper than Sys.time().
// [[Rcpp::export(rng = false)]]
double cpp_seconds() { return gpubase::host_seconds(); }
