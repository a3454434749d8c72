math_calls <- calls_to(c(
  "abs", "sign", "sqrt", "floor", "ceiling", "trunc", "round", "signif", "exp", "expm1", "log",
  "log1p", "log2", "log10", "cos", "sin", "tan", "cospi", "sinpi", "tanpi", "acos", "asin", "atan",
  "cosh", "sinh", "tanh", "acosh", "asinh", "atanh", "lgamma", "gamma", "digamma", "trigamma"
), x)

test_on_devices("the Math group follows R", {
  x <- c(setdiff(special_doubles, c(1e6, -Inf)), round(rnorm(40, sd = 4), 3))
  expect_as_in_r(calls = math_calls, x = setNames(x, seq_along(x)), tolerance = 2e-13, floor = 0.01)
  expect_as_in_r(
    exp(x), x = c(-800, -745, -708, -699.9, 0, 699.9, 709.7, 710, runif(999, -700, 700)),
    tolerance = 5e-16
  )
  expect_as_in_r(calls = math_calls[c(1:4, 7:9)], x = matrix(c(-3L, 0L, 25L, NA), 2))
})

test_on_devices("the Math group in floats has their precision", {
  # Three functions in each kernel, since compiling is most of the time.
  calls <- lapply(split(math_calls, seq_along(math_calls) %% 11), Reduce, f = function(a, b) {
    call("+", a, b)
  })
  x <- as_float(c(NA, 0.125, 0.3, 0.7, 1, 1.25, 2.75))
  expect_as_in_r(calls = calls, x = x, type = "float", tolerance = 1e-5, floor = 1)
})

test_on_devices("rounding to digits and logarithms to a base follow R", {
  x <- c(0.15, 0.25, 0.35, 1.005, -2.675, 1234.5678, 15, 25, 1e-300, 1e300, 0, NA, Inf, rnorm(200))
  expect_as_in_r({
    round(x, 1)
    round(x, 2)
    round(x, digits = -1)
    round(x, c(0, 3, NA))
    round(x, 400)
    signif(x, 3)
    signif(x, 1)
  }, x = x, tolerance = 1e-15)
  expect_as_in_r({
    log(x, 3)
    log(x, base = 2)
    log(base = 3, x)
    log(x, x)
    round(as.integer(x), -1)
  }, x = c(a = 8, b = 1000, c = 15))
  expect_identical(as.vector(floor(log10(gpu_array(10^(0:22))))), as.double(0:22))
})

test_on_devices("cumulative functions follow R", {
  calls <- calls_to(c("cumsum", "cumprod", "cummax", "cummin"), x)
  inputs <- list(
    c(a = 2, b = -1, c = Inf, d = -Inf, e = 1), c(1, NaN, NA, 2), numeric(),
    matrix(c(3L, 1L, NA, 5L), 2),
    c(TRUE, FALSE, TRUE), c(.Machine$integer.max, 1L, -5L), integer(), runif(300001, 0.999, 1.001),
    sample(-1000:1000, 300001, TRUE)
  )
  for (x in inputs) {
    overflows <- length(x) > 9 && is.integer(x)
    expect_as_in_r(calls = if (overflows) calls[-2] else calls, x = x, tolerance = 1e-12)
  }
  expect_identical(cumsum(gpu_array(rep(1, 2^24 + 64), "float"))[[2^24 + 64]], 2^24 + 64)
})

test_on_devices("diff() follows R", {
  calls <- alist(diff(x), diff(x, 2), diff(x, differences = 2), diff(x, 9), diff(x, 0))
  for (x in list(c(a = 1, b = 4, c = NA, d = 9), named_matrix((1:12)^2, 4))) {
    expect_as_in_r(calls = calls, x = x)
  }
})

test_on_devices("a branch of ifelse() that no element takes leaves no trace", {
  expect_accelerated(x = c(1, NA, 2), {
    ifelse(x > 0, x, stop("no"))
    ifelse(x < 0, warning("no"), x)
    ifelse(x > 1, x, stop("taken"))
    ifelse(x > 1, as.numeric("taken"), x)
    ifelse(x[0], stop("no"), stop("no"))
    ifelse(x > 0, x)
    ifelse(c(TRUE, NA), x, stop("no"))
    (function(otherwise = stop("no")) ifelse(x > 0, "a", otherwise))()
    (function(n = 0) c(ifelse(x > 0, x, n <- 1), n))()
    (f <- function(n) ifelse(n <= 1, 1, n * f(n - 1)))(x + 3)
    withr::with_seed(1, c(ifelse(x < 0, runif(3), runif(3)), runif(1)))
    withr::with_seed(1, c(ifelse(x > 1, runif(3), runif(3)), runif(1)))
  })
  x <- gpu_array(c(1, 2))
  expect_silent(ifelse(x > 0, x, message("no")))
  halve <- function(x) x / 2
  expect_identical(nrow(gpu_profile(is.null(ifelse(x > 1, halve(x), ifelse(x > 0, -x, 0))))), 0L)
})

test_on_devices("log() takes its arguments in either order", {
  expect_as_in_r(x = c(1, 8), b = 2, {
    log(base = b, x = x)
    log(base = b, x)
    log(b, x = x)
    log(b = b, x)
    log(base = 2, x)
    log(x = x, b)
    (function(...) log(...))(base = b, x)
  })
})

test_on_devices("ifelse(), pmin() and pmax() follow R", {
  expect_as_in_r({
    ifelse(x > 0, x, -x)
    ifelse(x > 0, 1L, 0)
    ifelse(x > -9, 1L, 0)
    ifelse(x, y, 1:20)
    ifelse(c(TRUE, NA, FALSE), x, y)
    ifelse(x[0], 1, 2)
    pmin(x, y)
    pmax(x, y, 2, na.rm = TRUE)
    pmax(0, x)
    pmin(1:4, x)
    pmin(y, NA, na.rm = TRUE)
    pmax(x, numeric())
  }, x = named_matrix(c(-1, 0, NA, 5, NaN, 3), 2), y = c(2L, NA, 1L))
})

test_on_devices("distributions follow R far into the tails", {
  x <- c(special_doubles, -45, -37, -20, 20, 37, -700, rnorm(50, sd = 3))
  expect_as_in_r({
    plogis(x)
    plogis(x, 1, 2, lower.tail = FALSE)
    plogis(x, log.p = TRUE)
    plogis(1, scale = x)
    pnorm(x)
    pnorm(x, 1, 2, FALSE, TRUE)
    pnorm(x, log.p = TRUE)
    pnorm(1, sd = x)
    dnorm(x)
    dnorm(x, c(1, 2), 3, log = TRUE)
    dnorm(1, sd = x)
  }, x = matrix(x, 2), tolerance = 1e-12)
})
