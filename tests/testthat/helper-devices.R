# GPUBASE_TEST_DEVICES lists the devices that must be present; without it, all that are.
test_devices <- function(doubles = TRUE) {
  required <- strsplit(Sys.getenv("GPUBASE_TEST_DEVICES"), ",", fixed = TRUE)[[1]]
  if (length(required) > 0) {
    return(required)
  }
  all <- gpu_devices()
  all$id[all$double | !doubles]
}

driver_devices <- function() {
  setdiff(test_devices(), "cpu")
}

# Runs `code` as one test for each device, with that as the default and `device` as its id.
test_on_devices <- function(description, code, devices = test_devices()) {
  code <- substitute(code)
  if (length(devices) == 0) testthat::test_that(description, {
    testthat::skip("no device of this kind")
  })
  for (device in devices) {
    old <- gpu_device(device)
    set.seed(1)
    test <- call("test_that", paste0(description, " [", device, "]"), code)
    eval(test, list2env(list(device = device), parent = parent.frame()))
    gpu_device(old)
    record_kernels(device)
  }
}

# For what needs no doubles on the device, and so also runs on cards and drivers without them.
test_in_floats <- function(description, code) {
  test <- substitute(test_on_devices(description, code, devices = test_devices(doubles = FALSE)))
  eval(test, parent.frame())
}

# For the tests that take longest where a driver compiles and computes on the CPU.
skip_if_brief <- function(device) {
  devices <- gpu_devices()
  is_emulated <- device != "cpu" && devices$kind[devices$id == device] == "cpu"
  testthat::skip_if(
    is_emulated && nzchar(Sys.getenv("GPUBASE_TEST_BRIEF")), "left to tools/check --full"
  )
}

skip_without_doubles <- function(device) {
  testthat::skip_if_not(cpp_has_doubles(device), "no doubles on the device")
}

# Until the test ends, the device seems to have these rates.
local_rates <- function(device, ..., frame = parent.frame()) {
  measured <- cpp_rates(device)
  cpp_pretend_rates(utils::modifyList(measured, list(...)))
  withr::defer(cpp_pretend_rates(measured), frame)
}

# Until the test ends, a GPU computes every expression in this way.
local_tier <- function(tier, frame = parent.frame()) {
  before <- choose_tier(tier)
  withr::defer(choose_tier(before), frame)
}

# For tools/nvrtc.R, which checks without a card that the kernels are also CUDA.
record_kernels <- function(device) {
  folder <- Sys.getenv("GPUBASE_TEST_KERNELS")
  if (nzchar(folder) && device != "cpu") {
    saveRDS(cpp_kernel_sources(device), file.path(folder, Sys.getpid()), compress = FALSE)
  }
}

# Calls `task` in a new R, with gpubase attached and the environment variables in `env` set.
in_new_r <- function(task, ..., env = character()) {
  environment(task) <- globalenv()
  env <- c(env, GPUBASE_DEVICE = "", callr::rcmd_safe_env())
  callr::r(function(task, ...) {
    library(gpubase)
    task(...)
  }, list(task, ...), env = env[!duplicated(names(env))], timeout = 300)
}

no_drivers <- c(GPUBASE_CUDA_LIBRARY = "absent", GPUBASE_OPENCL_LIBRARY = "absent")

memory_in_use <- function(device) {
  gc()
  cpp_memory(device, FALSE)[["in_use"]]
}

# The widest reals that it has.
type_on_device <- function(device) {
  if (cpp_has_doubles(device)) "double" else "float"
}
