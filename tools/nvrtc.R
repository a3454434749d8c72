# Checks that the tests used every kernel file, and has NVRTC compile each kernel that they used.
# usage: Rscript tools/nvrtc.R FOLDER [ARCHITECTURE]    the tests had GPUBASE_TEST_KERNELS=FOLDER
sources <- unique(unlist(lapply(dir(commandArgs(TRUE)[[1]], full.names = TRUE), readRDS)))
kernels <- system.file("kernels", package = "gpubase")
files <- grep(
  "^user/|^prelude/opencl", dir(kernels, "[.]cl$", recursive = TRUE), value = TRUE, invert = TRUE
)
is_used <- vapply(dQuote(files, FALSE), function(file) any(grepl(file, sources, fixed = TRUE)), NA)
if (!all(is_used)) stop("No test ran ", toString(files[!is_used]))

# Turing is the oldest that CUDA 13 knows.
card <- as.integer(c(commandArgs(TRUE)[-1], 75)[[1]])
compile <- function(source) try(gpubase:::cpp_compile_for_cuda(source, card), silent = TRUE)
if (identical(compile(""), NA_real_)) {
  stopifnot(length(commandArgs(TRUE)) == 1)
  cat("No CUDA Toolkit: NVRTC compiles no kernel.\n")
} else {
  stopifnot(inherits(compile("nonsense"), "try-error"))
  prelude <- paste0(readLines(file.path(kernels, "prelude/cuda.cuh")), "\n", collapse = "")
  sizes <- parallel::mclapply(paste0(prelude, sources), compile, mc.cores = parallel::detectCores())
  failures <- Filter(Negate(is.numeric), sizes)
  if (length(failures) > 0) stop(length(failures), " kernels fail. The first: ", failures[[1]])
  cat("NVRTC compiled", length(sizes), "kernels.\n")
}
