test_on_devices("cached kernels are reused or rebuilt", devices = driver_devices(), {
  cache <- withr::local_tempdir()
  sum_in_new_r <- function(cache) {
    env <- c(R_USER_CACHE_DIR = cache, GPUBASE_DEVICE = device)
    expect_identical(in_new_r(function() gpu_sum(c(1, 2)), env = env), 3)
    file.info(dir(cache, recursive = TRUE, full.names = TRUE))[c("size", "mtime")]
  }
  first <- sum_in_new_r(cache)
  expect_identical(nrow(first), 1L)
  expect_identical(sum_in_new_r(cache), first)
  entry <- rownames(first)
  writeBin(readBin(entry, "raw", 100), entry)
  expect_gt(sum_in_new_r(cache)$size, 100)
  # No folder can be made under a file.
  sum_in_new_r(entry)
})

test_on_devices("other values compile no new kernel", devices = driver_devices(), {
  gpu_gemm(1, 1, 1, alpha = 2)
  known <- cpp_kernel_sources(device)
  expect_identical(gpu_gemm(1:2, 3:4, 5, alpha = 3, beta = 4), matrix(53))
  expect_identical(cpp_kernel_sources(device), known)
})
