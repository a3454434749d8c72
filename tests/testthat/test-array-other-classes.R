# The device's methods know plain numbers and distances. Any other class keeps its own methods.

# Each call with `x` on the device, and again with only `v` there.
expect_own_methods <- function(x, calls, v = c(2, 4, 1, 3)) {
  frame <- parent.frame()
  for (call in calls) {
    expected <- eval(call, list(x = x, v = v), frame)
    for (inputs in list(list(x = gpu_array(x), v = v), list(x = x, v = gpu_array(v)))) {
      testthat::expect_equal(to_host(eval(call, inputs, frame)), expected, label = deparse1(call))
    }
  }
}

with_any_class <- alist(
  x, x * v, v - x, v > x, x[2:3], rev(x), mean(x), sum(x), is.na(x), c(x, v), c(v, x), pmin(v, x),
  ifelse(v > 2, x, 0), replace(v, 1:4, x), max(v, x)
)

test_on_devices("time series and tables keep their own methods", {
  series <- ts(c(3, 1, 2, 5), start = 2000, frequency = 2)
  expect_own_methods(series, c(with_any_class, alist(
    x - lag(x, -1), cbind(x, lag(x, -1)), cbind(v, x), diff(x), window(x * v, 2001), pnorm(v, x)
  )))
  expect_own_methods(ts(cbind(a = 1:4, b = c(2, 7, 1, 8))), alist(
    x, x[, 2], diff(x), t(x), v %*% x, cor(v, x), sweep(x, 1, v), scale(x)
  ))
  expect_own_methods(table(c(1, 1, 2, 3, 3, 3, 4)), c(with_any_class, alist(sort(x), t(x))))
  expect_identical(gpu_eval(gpu_array(Nile)), Nile)
  expect_identical(gpu_array(ts(0.1), "float"), ts(as_float(0.1)))
})

test_on_devices("a series that ts() makes of an array is aligned by its times", {
  calls <- alist(
    diff(log(l), lag = 2), l - lag(l, -1), lag(l) > l, l / ts(1:3, 2, frequency = 2), c(cumsum(l)),
    cbind(l, lag(l)), 2 * l - lag(round(l), 1), window(-l, 2), diff(ts(cbind(v, v^2))),
    l * v, v * l, l > 3, 3 < l, !l, ts(cbind(v, 2)) > cbind(v, v), ts(cbind(v, 2)) * ts(v),
    signif(l, 1), log(l, 2), log(unclass(cbind(v, 2)), 2)
  )
  v <- c(1, 3, 4, 8, 9, 15)
  for (call in calls) {
    made <- function(v) eval(call, list(l = ts(v, frequency = 2), v = v))
    expect_equal(to_host(made(gpu_array(v))), made(v), label = deparse1(call))
  }
  by_hand <- structure(gpu_array(v), tsp = c(1, 3.5, 2), class = "ts")
  for (call in alist(l - lag(l, -1), lag(l) > l, 2 * l - lag(round(l), 1), diff(l), l * v)) {
    expect_equal(to_host(eval(call, list(l = by_hand, v = v))), made(v), label = deparse1(call))
  }
  x <- gpu_array(v)
  expect_identical(ts(x), ts(v))
  expect_identical(ts(cbind(a = x, b = 2)), ts(cbind(a = v, b = 2)))
  expect_identical(ts(x) - lag(x, -1), ts(v) - lag(v, -1))
  expect_identical(by_hand - lag(x, -1), ts(v, frequency = 2) - lag(v, -1))
})

test_that("a series of a formal class keeps its times in arithmetic", {
  formal <- methods::new("ts", c(1, 4, 9), start = 2000)
  plain <- ts(c(1, 4, 9), start = 2000)
  later <- ts(c(2, 3, 5), start = 2001)
  column <- methods::setClass("column", contains = "matrix", where = environment())(cbind(1:3))
  withr::defer(methods::removeClass("column", environment()))
  # Loading a package with S4 operators renews R's tables of them.
  loadNamespace("Matrix")
  for (turn in 1:2) {
    expect_identical(formal + formal, plain + plain)
    expect_identical(formal - later, plain - later)
    expect_identical(later > formal, later > plain)
    expect_identical(formal * cbind(1:3), plain * cbind(1:3))
    expect_identical(column / formal, cbind(1:3) / plain)
  }
})

test_on_devices("zoo series and labelled columns keep their own methods", {
  skip_if_not_installed("zoo")
  expect_own_methods(zoo::zoo(c(3, 1, 2, 5), c(1L, 2L, 4L, 8L)), alist(
    x * v, v * x, v > x, diff(x), x - lag(x, -1), x[2:3], cbind(v, x), v %*% x
  ))
  expect_input_error(cbind(zoo::zoo(1:2, 3:4), gpu_array(5:6)), "zoo cannot align")
  expect_identical(head(zoo::zoo(gpu_array(5:9)), 3), head(zoo::zoo(5:9), 3))
  expect_identical(zoo::as.zoo(gpu_array(5:6)), zoo::as.zoo(5:6))
  skip_if_not_installed("haven")
  coded <- haven::labelled_spss(c(1, 2, 99, 4), c(refused = 99), na_values = 99)
  expect_own_methods(coded, alist(x, is.na(x), x[!is.na(x)], mean(x, na.rm = TRUE), x * v, v * x))
  expect_input_error(gpu_sum(coded, na.rm = TRUE), "has the class haven_labelled_spss")
  expect_identical(gpu_sum(haven::labelled(c(1, 2), c(yes = 1))), 3)
})

test_on_devices("dates, and classes of the user's own, keep their own methods or are refused", {
  expect_as_in_r(v = c(2, 4), {
    as.Date("2020-01-01") + v
    v * as.difftime(1:2, units = "days")
    v > as.difftime(3, units = "days")
  })
  expect_input_error(gpu_array(as.Date("2020-01-01")), "class Date")

  # Numbers that are held as their logarithms.
  logged <- function(x) structure(log(x), class = "logged")
  meant <- function(x) if (inherits(x, "logged")) exp(unclass(x)) else x
  .S3method("Ops", "logged", function(e1, e2) get(.Generic)(meant(e1), meant(e2)))
  .S3method("mean", "logged", function(x, ...) mean(meant(x)))
  formal <- methods::setClass("percent", contains = "numeric", where = environment())
  methods::setMethod("*", c("numeric", "percent"), where = environment(), function(e1, e2) {
    e1 * e2@.Data / 100
  })
  withr::defer(methods::removeMethod("*", c("numeric", "percent"), environment()))
  for (x in list(logged(c(3, 1, 2, 5)), formal(c(3, 1, 2, 5)))) {
    expect_own_methods(x, c(with_any_class, quote(v * x)))
    refused <- alist(gpu_sum(x), gpu_pvar(1:3, x), gpu_gemm(x, 1:4), gpu_gemm(1:4, 1, x))
    for (call in refused) expect_input_error(eval(call), paste("has the class", class(x)))
  }
})

test_on_devices("classes that only label their numbers are summed and multiplied", {
  basis <- poly(1:5, 2)
  for (x in list(ts(c(3, 1, 2, 5, 4)), table(c(1:5, 5)), I(1:5), basis[, 1], basis)) {
    expect_equal(gpu_sum(x), sum(x))
    expect_equal(to_host(gpu_array(1:5) %*% x), 1:5 %*% x)
  }
  expect_s4_class(gpu_array(basis), "gpu_array")
  expect_equal(to_host(gpu_array(basis)), basis[, ])
})

test_on_devices("a distribution reads the stored numbers of a class with its own arithmetic", {
  v <- c(2, 4, 1, 3)
  registerS3method("Ops", "halves", function(e1, e2) 0.5)
  halves <- structure(c(3, 1, 2, 5), class = "halves")
  each <- function(v, x) lapply(list(pchisq(v, x), dexp(v, x), qchisq(v / 5, x)), unclass)
  expect_equal(lapply(gpu_accelerate(each)(gpu_array(v), halves), to_host), each(v, halves))
  expect_identical(range(gpu_array(v > 2), as.raw(6)), range(v > 2, as.raw(6)))
  expect_equal(to_host(chol2inv(gpu_array(v))), chol2inv(v))
  expect_identical(c(to_host(gpu_accelerate(array)(gpu_array(v), halves))), c(array(v, halves)))
})
