test_on_devices("arrays stay values under any mix of methods, host functions and assignments", {
  expect_values_like_plain(if (device == "cpu") 3000 else 200)
})

test_that("every old version of an array is still there after many assignments", {
  x <- gpu_array(numeric(1e5), device = "cpu")
  versions <- lapply(1:3000, function(i) {
    x[i] <<- 1
    if (i %% 500 == 0) x
  })
  expect_identical(vapply(Filter(length, versions), sum, 0), 1:6 * 500)
})

compiled_pointers <- function() {
  skip_on_cran()
  skip_on_os("windows")
  skip_if(
    !file.exists(file.path(R.home("include"), "Rinternals.h")), "R's headers are not installed"
  )
  built <- file.path(tempdir(), "pointers.so")
  if (!file.exists(built)) {
    file.copy(test_path("fixtures", "pointers.c"), tempdir())
    threads <- c(callr::rcmd_safe_env(), PKG_CFLAGS = "-pthread", PKG_LIBS = "-pthread")
    callr::rcmd("SHLIB", "pointers.c", wd = tempdir(), env = threads, fail_on_status = TRUE)
  }
  dyn.load(built)
}

test_on_devices("a write by compiled code reaches its own array, and no other", {
  library <- compiled_pointers()
  for (is_read_only in c(FALSE, TRUE)) {
    x <- gpu_array(as.double(1:100))
    others <- list(x * 1, as.double(x), gpu_array(x), unserialize(serialize(x, NULL)))
    .Call(library$keep_pointer, x, is_read_only)
    .Call(library$write_first, 1001)
    later <- x[]
    later[2] <- 2
    expect_identical(sum(x), 6050)
    # The pointer outlives that use of the device.
    .Call(library$write_first, 2001)
    expect_identical(c(sum(x), x[[1]], sum(later)), c(7050, 2001, 6050))
    expect_identical(sum(unserialize(serialize(x, NULL))), 7050)
    expect_identical(vapply(others, sum, 0), rep(5050, 4))
  }
})

test_on_devices("other packages' threads can read an array", {
  library <- compiled_pointers()
  expect_identical(.Call(library$sum_on_threads, gpu_array(1:2e5) * 2), rep(2e5 * (2e5 + 1), 3))
})

test_that("arrays outlive a reload of the package", {
  expect_identical(c(0, 1, 2, 3, 6), in_new_r(function() {
    x <- gpu_array(1:3, device = "cpu")
    unloadNamespace("gpubase")
    library(gpubase)
    c(0, x, sum(x))
  }))
})
