expect_input_error <- function(code, pattern) {
  error <- testthat::expect_error(code, pattern, fixed = TRUE, class = "gpubase_input_error")
  testthat::expect_s3_class(error, "gpubase_error")
}

# expect_identical() and expect_equal() take NA and NaN for the same.
expect_same <- function(actual, expected, tolerance = NULL) {
  testthat::expect_equal(actual, expected, tolerance = tolerance)
  testthat::expect_identical(typeof(actual), typeof(expected))
  testthat::expect_identical(is.nan(actual), is.nan(expected))
}

expect_within <- function(actual, expected, bound) {
  testthat::expect_identical(length(actual), length(expected))
  testthat::expect_lte(max(abs(actual - expected) / bound), 1)
}

expect_relative <- function(actual, expected, tolerance) {
  expect_within(actual, expected, tolerance * abs(expected))
}

as_float <- function(x) {
  x[] <- readBin(writeBin(as.double(x), raw(), size = 4), "double", length(x), size = 4)
  x
}
