# This file runs last, when the other tests have made the devices generate all their kernels.
test_that("NVRTC compiles every kernel that the tests have used", {
  skip_if(length(driver_devices()) == 0, "no device that runs kernels")
  skip_if("cuda:0" %in% test_devices(), "the card has compiled them itself")
  skip_if_not(has_nvrtc(), "no CUDA Toolkit")
  compile <- function(source) cpp_compile_for_cuda(source, old_architecture)

  sources <- cpp_kernel_sources(driver_devices()[[1]])
  files <- dir(system.file("kernels", package = "gpubase"), "[.]cl$", recursive = TRUE)
  files <- setdiff(files, c("opencl_prelude.cl", grep("^user/", files, value = TRUE)))
  is_used <- vapply(
    dQuote(files, FALSE), function(file) any(grepl(file, sources, fixed = TRUE)), NA
  )
  expect_identical(files[!is_used], character())
  prelude <- paste(c(read_kernel_files("cuda_prelude.cuh"), ""), collapse = "\n")
  for (source in sources) expect_gt(compile(paste0(prelude, source)), 0)
  expect_error(compile("nonsense"), class = "gpubase_compile_error")
})
