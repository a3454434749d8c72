# Arrays of format 3, which are saved as plain vectors.

test_on_devices("saved arrays give up their values in an R without gpubase", {
  make <- function(on) {
    v <- on(c(a = 3, b = 1, c = 2))
    long <- on(1:100 / 4)
    list(
      v, on(matrix(1:4, 2)), v > 1, on(as.raw(1:3)), v * 1i, pt(v, 3), structure(long, unit = "m"),
      dist(long[1:3]), on(Nile), cut(long, 4), gpu_accelerate(factor(long %/% 10)),
      `$<-`(data.frame(k = 1:3), "v", unname(v)), if (is_gpu_array(v)) gpu_array(v, "float") else v
    )
  }
  use <- function(file) {
    options(warn = 2)
    lapply(readRDS(file), function(x) {
      shown <- utils::capture.output(print(x))
      if (is.data.frame(x)) x <- x$v
      list(
        as.vector(x), x[2:3], dim(x), if (is.numeric(x)) as.vector(x * 2 + sum(x)),
        grep("^An object of class", shown, invert = TRUE, value = TRUE)[[1]]
      )
    })
  }
  files <- c(arrays = withr::local_tempfile(), plain = withr::local_tempfile())
  saveRDS(make(gpu_array), files[["arrays"]])
  saveRDS(make(identity), files[["plain"]])
  environment(use) <- globalenv()
  seen <- without_gpubase(function(use, files) lapply(files, use), use, files)
  # Distances are printed as a vector there.
  seen$arrays[[8]][[5]] <- seen$plain[[8]][[5]]
  expect_equal(seen$arrays, seen$plain)
})

test_in_floats("saved arrays open with their type and device", {
  old <- gpu_device("cpu")
  withr::defer(gpu_device(old))
  floats <- gpu_array(c(0.1, NA, NaN), "float", device)
  for (version in 2:3) {
    opened <- unserialize(serialize(list(floats, floats > 0), NULL, version = version))
    expect_identical(vapply(opened, element_type, ""), c("float", "logical"))
    expect_identical(vapply(opened, cpp_array_device, ""), c(device, device))
    expect_same(as.vector(opened[[1]] + floats), c(as_float(0.1) * 2, NA, NaN))
  }
})

test_on_devices("a result of R's own that has the class of floats is not rounded", {
  x <- gpu_array(c(0.5, 1), "float")
  expect_identical(as.vector(pt(x, 3) * 1), pt(c(0.5, 1), 3))
})

test_on_devices("saving leaves an array as it was, with no copy in R's memory", {
  x <- scale(gpu_array(matrix(runif(2e4), 100)))
  classes <- class(x)[]
  withr::local_options(gpubase.copy_limit = 1e3)
  expect_no_message(saveRDS(x, withr::local_tempfile()))
  expect_false(any(gpu_profile(sum(x))$name == "checksum"))
  expect_identical(bytes_moved(x[[1]]), 8)
  expect_identical(class(x)[], classes)
})

test_that("an array that is read before gpubase is loaded is one afterwards", {
  file <- withr::local_tempfile()
  saveRDS(gpu_array(diag(2), "float", "cpu"), file)
  shown <- callr::r(function(file) {
    x <- readRDS(file)
    utils::capture.output(print(x), x + 1, x %*% x, x[1], exp(x))
    library(gpubase)
    utils::capture.output(x, x + 1, x %*% x, x[1], exp(x))
  }, list(file))
  expect_length(grep("^<gpu_array: .* float on cpu>", shown), 5)
})

test_that("arrays of format 3 open whole", {
  arrays <- readRDS(test_path("fixtures", "format-3-arrays.rds"))
  earlier <- readRDS(test_path("fixtures", "format-1.rds"))$arrays
  expect_identical(lapply(arrays[array_types], element_type), as.list(setNames(nm = array_types)))
  expect_identical(lapply(arrays[array_types], to_host), lapply(earlier, to_host))
  expect_identical(to_host(arrays$complex * 2), c(2i, 4))
  expect_identical(to_host(arrays$wrapped + 1L), structure(2:101, unit = "m"))
  expect_equal(as.matrix(arrays$distances), as.matrix(dist(c(1, 2, 4))))
  expect_identical(arrays$series, ts(c(1, 2), start = 2000))
  expect_identical(arrays$factor, cut(c(1, 5), c(0, 2, 6)))
})

test_that("older arrays get today's classes", {
  arrays <- readRDS(test_path("fixtures", "format-2.rds"))
  expect_true(inherits(arrays$double, "gpu_array") && inherits(arrays$double, "matrix"))
  expect_identical(arrays$series, ts(c(1, 2), start = 2000))
  # This is what serialize(version = 2) made of a series.
  plain <- asS4(structure(
    c(1, 3, 7),
    tsp = c(1, 3, 1), `gpubase:class` = "ts", class = structure("gpu_array", package = "gpubase")
  ))
  expect_identical(diff(plain), diff(ts(c(1, 3, 7))))
  expect_identical(gpu_sum(plain), 11)

  old <- readRDS(test_path("fixtures", "format-1.rds"))$arrays
  expected <- lapply(old, to_host)
  for (version in 2:3) {
    again <- unserialize(serialize(old, NULL, version = version))
    expect_identical(lapply(again, to_host), expected)
  }
})
