sum_cases <- list(
  list(numeric(), 0), list(integer(), 0), list(7, 7), list(c(TRUE, FALSE, TRUE), 2),
  list(c(.Machine$integer.max, 1L), 2147483648), list(rep(-.Machine$integer.max, 3), -6442450941),
  list(c(1, Inf), Inf), list(c(-Inf, 1), -Inf), list(c(Inf, -Inf), NaN), list(c(1, NaN), NaN),
  list(c(1, NA), NA_real_), list(c(NaN, NA), NA_real_), list(c(NA, Inf, -Inf), NA_real_),
  list(c(1L, NA), NA_real_), list(c(TRUE, NA), NA_real_), list(c(1e16, 1, -1e16), 1),
  list(c(1e308, 1e308, -1e308), 1e308), list(c(1e308, 1e308), Inf),
  list(c(1e308, 1e308, -Inf), -Inf),
  list(c(5e-324, 5e-324), 1e-323), list(ts(1:10), 55), list(table(c(1, 1, 2)), 3),
  list(array(1:24, 2:4), 300), list(1:1e6, 500000500000)
)

test_on_devices("sums have their exact values, from the host and resident", {
  for (case in sum_cases) {
    expect_same(gpu_sum(case[[1]]), case[[2]])
    expect_same(gpu_sum(gpu_array(case[[1]])), case[[2]])
  }
  expect_same(gpu_sum(NULL), 0)
})

test_on_devices("na.rm leaves out NA and NaN, and nothing else", {
  expect_same(gpu_sum(c(1, NA, NaN, 2), na.rm = TRUE), 3)
  expect_same(gpu_sum(c(NA, 4L), na.rm = TRUE), 4)
  expect_same(gpu_sum(NA, na.rm = TRUE), 0)
  expect_same(gpu_sum(c(NA, Inf), na.rm = TRUE), Inf)
  expect_same(gpu_sum(c(Inf, NA, -Inf), na.rm = TRUE), NaN)
  expect_same(gpu_sum(gpu_array(c(1, NA, 2), "float"), na.rm = TRUE), 3)
  expect_same(gpu_sum(gpu_array(c(1, NA, 2), "float")), NA_real_)
  expect_same(gpu_sum(gpu_array(c(1, NaN, 2), "float")), NaN)
})

test_on_devices("random vectors of awkward lengths sum as in base R", {
  for (count in c(1, 31, 255, 257, 2047, 2049, 8193, 32769, sample(3e6, 4))) {
    x <- rexp(count) * 10^runif(1, -100, 100)
    expect_relative(gpu_sum(x), precise_sum(x), 1e-14)
    whole <- sample(.Machine$integer.max, count, TRUE)
    expect_identical(gpu_sum(whole), sum(as.double(whole)))
    floats <- as_float(rexp(count))
    expect_relative(gpu_sum(gpu_array(floats, "float")), sum(floats), 1e-11)
    x <- c(x, NA)[sample(count + 1)]
    expect_same(gpu_sum(x), NA_real_)
    expect_relative(gpu_sum(x, na.rm = TRUE), precise_sum(x[!is.na(x)]), 1e-14)
  }
})

test_on_devices("terms that cancel leave the small ones intact", {
  large <- rnorm(1e5) * 1e12
  expect_relative(gpu_sum(sample(c(large, -large, 1:100))), 5050, 1e-13)
})

test_on_devices("the bits depend on neither the run, the threads nor where the data are", {
  x <- rnorm(5e6) * 10^runif(5e6, -20, 20)
  x <- c(x, -rev(x) * (1 + 2^-52))
  first <- gpu_sum(x)
  expect_identical(gpu_sum(x), first)
  expect_identical(gpu_sum(gpu_array(x)), first)
  withr::local_options(gpubase.threads = 1)
  expect_identical(gpu_sum(x), first)
  gc()
  withr::local_options(gpubase.memory_limit = 40e6)
  expect_identical(gpu_sum(x), first)
})

test_on_devices("floats neither stall nor overflow", {
  skip_if_brief(device)
  expect_identical(gpu_sum(gpu_array(rep(2^127, 4), "float")), 2^129)
  expect_identical(gpu_sum(gpu_array(rep(TRUE, 2^25 + 1), "float")), 2^25 + 1)
  # Enough to stall each of a few running sums, and never stored.
  ones <- gpu_runif(3e8, type = "float") * 0 + 1
  expect_identical(gpu_sum(ones), 3e8)
})

test_that("a sequence of more than 2^32 elements is summed without expanding it", {
  skip_on_cran()
  half <- 2^31 + 5
  expect_identical(gpu_sum(-half:(half + 3), device = "cpu"), 3 * half + 6)
})

test_that("a vector in memory of more than 2^32 elements has the right sum", {
  skip_if(Sys.getenv("GPUBASE_TEST_HUGE") != "true", "needs 20 GB on the host and on each device")
  x <- logical(2^32 + 1000)
  x[c(1, 2^31 + 1, 2^32 + 1, length(x))] <- TRUE
  for (device in test_devices()) {
    expect_identical(gpu_sum(x, device = device), 4)
    expect_identical(gpu_sum(gpu_array(x, device = device)), 4)
    gc()
  }
})

test_that("bad input to gpu_sum() names the argument", {
  others <- list(factor(1:2), "1", list(1), 1i, as.raw(1), Sys.Date(), data.frame(a = 1), sum)
  for (x in others) expect_input_error(gpu_sum(x), "`x` must be numeric")
  expect_input_error(gpu_sum(structure(1, class = "integer64")), "`x`")
  expect_input_error(gpu_sum(gpu_array(as.raw(1), device = "cpu")), "raw")
  expect_input_error(gpu_sum(), "`x` is missing")
  expect_input_error(gpu_sum(1, 2), "`na.rm`")
  expect_input_error(gpu_sum(1, na.rm = NA), "`na.rm`")
  expect_input_error(gpu_sum(1, device = 0), "`device`")
})
