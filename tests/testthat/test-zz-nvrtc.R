# This file runs last, when the other tests have made the devices generate all their kernels.
test_that("NVRTC compiles every kernel that the tests have used", {
  skip_if(length(driver_devices()) == 0, "no device that runs kernels")
  skip_if("cuda:0" %in% test_devices(), "the card has compiled them itself")
  architecture <- 75
  has_toolkit <- !is.na(cpp_compile_for_cuda("", architecture))
  skip_if(!has_toolkit && Sys.getenv("GPUBASE_TEST_NVRTC") != "true", "no CUDA Toolkit")

  sources <- cpp_kernel_sources(driver_devices()[[1]])
  files <- dir(system.file("kernels", package = "gpubase"), "[.]cl$", recursive = TRUE)
  files <- setdiff(files, "opencl_prelude.cl")
  is_used <- vapply(
    dQuote(files, FALSE), function(file) any(grepl(file, sources, fixed = TRUE)), NA
  )
  expect_identical(files[!is_used], character())
  for (source in sources) expect_gt(cpp_compile_for_cuda(source, architecture), 0)
  expect_error(cpp_compile_for_cuda("nonsense", architecture), class = "gpubase_compile_error")
})
