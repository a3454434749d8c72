array_cases <- list(
  c(1.5, NA, NaN, Inf, -0), c(1L, NA), c(TRUE, NA), as.raw(c(0, 255)), numeric(), c(a = 1, b = 2),
  matrix(1:6, 2, dimnames = list(r = c("a", "b"), NULL)), array(1:24 / 7, 2:4), matrix(0, 0, 3)
)

test_on_devices("values and shapes come back as they went", {
  for (x in c(array_cases, list(rnorm(3e6 + 1), sample(1e6)))) {
    resident <- gpu_array(x)
    expect_true(identical(as.vector(resident), as.vector(x)))
    expect_true(identical(as.array(resident), as.array(x)))
    expect_true(identical(as.matrix(resident), as.matrix(x)))
    for (property in c(length, dim, dimnames, names)) {
      expect_identical(property(resident), property(x))
    }
  }
})

test_on_devices("types convert as in R, on the way and on the device", {
  x <- c(0, -1.7, 0.1, NA, NaN, 2^31 - 200, 1e-30)
  for (prepare in c(identity, gpu_array)) {
    expect_same(
      as.vector(gpu_array(prepare(x), "float")), c(as_float(x[1:3]), NA, as_float(x[5:7]))
    )
    expect_same(as.vector(gpu_array(prepare(x), "integer")), as.integer(x))
    expect_same(as.vector(gpu_array(prepare(x), "logical")), as.logical(x))
    expect_same(as.vector(gpu_array(prepare(c(5L, NA)), "double")), c(5, NA))
    expect_same(as.vector(gpu_array(prepare(c(5L, NA, 0L)), "logical")), c(TRUE, NA, FALSE))
  }
  expect_same(as.vector(gpu_array(gpu_array(c(1, NA, NaN), "float"), "double")), c(1, NA, NaN))
  expect_warning(large <- gpu_array(2^31, "integer"), class = "gpubase_input_warning")
  expect_same(as.vector(large), NA_integer_)
})

test_on_devices("an array does not follow changes to its source", {
  x <- c(1, 2, 3)
  resident <- gpu_array(x)
  x[1] <- 9
  expect_identical(as.vector(resident), c(1, 2, 3))
})

test_on_devices("arrays move only when asked", devices = driver_devices(), {
  there <- gpu_array(matrix(1:4, 2))
  here <- gpu_array(there, "double", "cpu")
  expect_output(print(here), "2 x 2 double on cpu")
  expect_identical(as.matrix(gpu_array(here, device = device)), matrix(c(1, 2, 3, 4), 2))
  expect_identical(gpu_sum(here), 10)
  expect_input_error(gpu_gemm(here, there), "Move it with")
  expect_input_error(gpu_sum(there, device = "cpu"), "`device` is \"cpu\"")
})

test_on_devices("printing shows the shape and the first values", {
  expect_output(show(gpu_array(c(a = 4))), paste0("1 double on ", device, ">\na \n4"))
  expect_output(print(gpu_array(1:1e4)), "10,000 integer.* 9 10\n... and 9,990 more")
  expect_output(print(gpu_array(matrix(1:400, 20))), "\\[10,\\] +10 .* 190\n... and 300 more")
  expect_output(str(list(a = gpu_array(matrix(1:8, 2)))), "integer [1:2, 1:4] on ", fixed = TRUE)
  expect_output(str(gpu_array(1:9 / 3)), ": 0.333 0.667 1 1.33 1.67 ...", fixed = TRUE)
})

test_on_devices("saved arrays open with their values, also where their device is absent", {
  arrays <- c(lapply(array_cases, gpu_array), list(gpu_array(c(0.5, NA), "float")))
  expected <- lapply(c(array_cases, list(c(0.5, NA))), as.array)
  for (version in 2:3) {
    file <- withr::local_tempfile()
    saveRDS(arrays, file, version = version)
    opened <- readRDS(file)
    expect_false(identical(opened[[1]], opened[[2]]))
    # Saved again before it was ever used.
    saveRDS(opened, file, version = version)
    expect_true(identical(lapply(opened, as.array), expected))
    expect_identical(cpp_array_device(opened[[1]]), device)
    elsewhere <- in_new_r(function(file) lapply(readRDS(file), as.array), file, env = no_drivers)
    expect_true(identical(elsewhere, expected))
  }
})

test_on_devices("an array reaches a cluster's worker with its values", {
  has_sockets <- tryCatch(is.null(close(serverSocket(0))), condition = function(condition) FALSE)
  skip_if_not(has_sockets, "this R has no sockets")
  cluster <- parallel::makeCluster(1)
  withr::defer(parallel::stopCluster(cluster))
  expect_identical(parallel::clusterCall(cluster, gpu_sum, gpu_array(1:100))[[1]], 5050)
})

test_that("damaged and newer saved arrays are refused", {
  text <- rawToChar(serialize(gpu_array(1:3, device = "cpu"), NULL, ascii = TRUE))
  altered <- function(from, to) unserialize(charToRaw(sub(from, to, text, fixed = TRUE))) + 1
  expect_input_error(altered("format\n13\n1\n3\n", "format\n13\n1\n4\n"), "newer gpubase")
  expect_input_error(altered("7\ninteger", "4\nhalf"), "damaged")

  bytes <- memDecompress(readBin(test_path("fixtures", "format-2.rds"), "raw", 1e4), "gzip")
  type <- grepRaw("double", bytes, offset = grepRaw("gpubase", bytes), fixed = TRUE)
  expect_input_error(unserialize(replace(bytes, type, charToRaw("t"))), "damaged")

  bytes <- serialize(readRDS(test_path("fixtures", "format-1.rds"))$arrays$integer, NULL)
  header <- grepRaw(c(charToRaw("gpubase"), as.raw(c(0, 1, 0, 0, 0, 2))), bytes, fixed = TRUE)
  altered <- function(at, value) unserialize(replace(bytes, header + at, as.raw(value)))
  expect_input_error(as.vector(altered(8, 2)), "newer gpubase")
  expect_input_error(as.vector(altered(12, 9)), "damaged")
  expect_input_error(as.vector(altered(16, 200)), "damaged")
})

test_that("bad input to gpu_array() names the argument", {
  expect_input_error(gpu_array(factor("a")), "`x`")
  expect_input_error(gpu_array(NULL), "`x`")
  expect_input_error(gpu_array(1, "half"), "`type`")
  expect_input_error(gpu_array(1, "raw"), "`type`")
  expect_input_error(gpu_eval(1), "device arrays")
})
