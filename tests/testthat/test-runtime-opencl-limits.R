# Drivers that give no more than OpenCL promises; see fixtures/opencl-shim.c.

test_that("a driver that gives no binaries, or refuses its own, computes in every session", {
  for (state in c("none", "refused")) {
    cache <- withr::local_tempdir()
    env <- c(shim_devices("d"), SHIM_BINARIES = state, R_USER_CACHE_DIR = cache)
    for (session in 1:2) {
      expect_identical(in_new_r(function() gpu_sum(1:4, device = "opencl:0"), env = env), 10)
    }
    expect_identical(length(dir(cache, "[.]kernel$", recursive = TRUE)) == 0, state == "none")
  }
})

test_that("no literal is a double on a device without doubles", {
  literal_bytes <- function(device) {
    source <- "__kernel void bytes(__global int* out) { out[0] = sizeof(1.0 / 6); }"
    gpu_device(device)
    as.vector(gpu_kernel(source)(0L))
  }
  env <- shim_devices("df")
  expect_identical(in_new_r(literal_bytes, "opencl:0", env = env), 8L)
  expect_identical(in_new_r(literal_bytes, "opencl:1", env = env), 4L)
})

test_that("matching and sums by group take arrays that fill the largest allocation", {
  largest <- 2^22
  count <- largest / 4
  set.seed(1)
  data <- list(
    table = sample(c(NA, seq_len(count)), count, replace = TRUE),
    values = c(NA, sample(count, 1e4)),
    columns = matrix(sample(9, count, replace = TRUE), ncol = 2),
    group = sample(count / 2)
  )
  work <- function(table, values, columns, group) {
    list(match(values, table), duplicated(table), rowsum(columns, group))
  }
  environment(work) <- globalenv()
  on_device <- function(work, data) {
    arrays <- lapply(data, gpu_array, device = "opencl:0")
    profile <- gpu_profile(results <- do.call(gpu_accelerate(work), arrays))
    list(results = results, kernels = profile$name)
  }
  seen <- in_new_r(on_device, work, data, env = c(shim_devices("d"), SHIM_LARGEST = largest))
  expect_identical(lapply(seen$results, to_host), do.call(work, data))
  expect_true(all(c("match", "add_to_groups") %in% seen$kernels))
})
