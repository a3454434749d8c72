test_on_devices("cached kernels are reused or rebuilt", devices = driver_devices(), {
  cache <- withr::local_tempdir()
  sum_in_new_r <- function(cache) {
    env <- c(R_USER_CACHE_DIR = cache, GPUBASE_DEVICE = device)
    expect_identical(in_new_r(function() gpu_sum(c(1, 2)), env = env), 3)
    file.info(dir(cache, "[.]kernel$", recursive = TRUE, full.names = TRUE))[c("size", "mtime")]
  }
  # Those of the self-test go.
  unlink(rownames(sum_in_new_r(cache)))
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

test_kernels("a second session finds a user's kernel on disk", {
  cache <- withr::local_tempdir()
  compiles <- function(cache) {
    done <- in_new_r(env = c(R_USER_CACHE_DIR = cache, GPUBASE_DEVICE = device), function(source) {
      profile <- gpu_profile(sum <- gpu_kernel(source)(1:2, 3, c(10, 20)))
      list(sum = sum, compiled = profile$name[profile$kind == "compile"])
    }, add_source)
    expect_identical(done$sum, c(14, 25))
    "add" %in% done$compiled
  }
  entries <- function() dir(cache, recursive = TRUE, full.names = TRUE)
  expect_true(compiles(cache))
  expect_false(compiles(cache))
  for (entry in entries()) writeBin(readBin(entry, "raw", file.size(entry) - 9), entry)
  expect_true(compiles(cache))
  expect_false(compiles(cache))

  unlink(entries())
  folders <- list.dirs(cache)
  Sys.chmod(folders, "555")
  withr::defer(Sys.chmod(folders, "755"))
  expect_true(compiles(cache))
})
