# The architecture of the oldest card that every supported NVRTC knows.
old_architecture <- 75

has_nvrtc <- function() {
  !is.na(cpp_compile_for_cuda("", old_architecture)) || Sys.getenv("GPUBASE_TEST_NVRTC") == "true"
}

compile_for_cuda <- function(source, name = NULL) {
  tokens <- without_dead_branches(tokenise(paste(source, collapse = "\n")), TRUE)
  lines <- cuda_source(tokens, read_signature(tokens, name))$lines
  cpp_compile_for_cuda(paste(lines, collapse = "\n"), old_architecture)
}

# Without a card, NVRTC at least compiles it.
portable_kernel <- function(source, name = NULL) {
  if (!"cuda:0" %in% test_devices() && has_nvrtc()) {
    testthat::expect_gt(compile_for_cuda(source, name), 0)
  }
  gpu_kernel(source, name)
}

test_kernels <- function(description, code) {
  test <- substitute(test_on_devices(description, code, devices = driver_devices()))
  eval(test, parent.frame())
}

copy_kernel <- function(type) {
  portable_kernel(gsub("TYPE", type, "
    __kernel void copy(__global const TYPE* from, TYPE first, __global TYPE* to) {
      to[get_global_id(0)] = get_global_id(0) == 0 ? first : from[get_global_id(0)];
    }"))
}

add_source <- "
  __kernel void add(__global const double* x, double y, __global double* sum) {
    sum[get_global_id(0)] += x[get_global_id(0)] + y;
  }"

# Returns the variables that the example made.
run_example <- function(name) {
  variables <- new.env()
  withr::local_pdf(NULL)
  path <- system.file("examples", paste0(name, ".R"), package = "gpubase", mustWork = TRUE)
  variables$output <- utils::capture.output(source(path, variables, print.eval = TRUE))
  variables
}
