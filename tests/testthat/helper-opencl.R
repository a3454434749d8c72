skip_without_linux_opencl <- function() {
  testthat::skip_on_os(c("windows", "mac", "solaris"))
  testthat::skip_if_not(any(startsWith(test_devices(), "opencl")), "no OpenCL device")
}

# Environment variables that show a new R the devices `kinds`; see fixtures/opencl-shim.c.
shim_devices <- function(kinds) {
  skip_without_linux_opencl()
  shim <- file.path(tempdir(), "opencl-shim.so")
  if (!file.exists(shim)) {
    gpu_devices()
    loader <- sub(".* ", "", grep("libOpenCL", readLines("/proc/self/maps"), value = TRUE)[[1]])
    source <- testthat::test_path("fixtures", "opencl-shim.c")
    arguments <- c("-shared", "-fPIC", "-o", shim, source, "-Wl,--no-as-needed", loader, "-ldl")
    stopifnot(system2("cc", shQuote(arguments)) == 0)
  }
  c(GPUBASE_CUDA_LIBRARY = "absent", GPUBASE_OPENCL_LIBRARY = shim, SHIM_DEVICES = kinds)
}
