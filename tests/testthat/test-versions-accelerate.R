test_that("every version has the arguments of R's own function, and leaves R's values to it", {
  for (name in names(Filter(Negate(is.null), device_versions))) {
    expect_identical(formals(device_version(name)), formals(own_function(name)))
  }
  ordinary <- function(x = c(b = 2, a = 1, c = 2)) {
    local_sum <- function(values) -1
    list(
      order(x),
      table(x, dnn = NULL),
      table(x),
      factor(x),
      tapply(x, x, "local_sum"),
      matrix(nrow = 2),
      apply(cbind(x), 2, "local_sum"),
      sapply(x, identity),
      pt(x, 3, 1),
      dnbinom(1, 2, mu = x),
      tapply(x, x, function(v, k) deparse(substitute(k)), k = absent),
      c(1, quote(expr = )), # nolint
      svd(x)$d,
      x %in% 1,
      replicate(2, x),
      complex(2),
      qr.solve(diag(2))
    )
  }
  expect_identical(gpu_accelerate(ordinary)(), ordinary())
  expect_identical(gpu_accelerate(order), device_version("order"))
  expect_input_error(gpu_accelerate(1), "`f` must be a function")
})

test_on_devices("the versions reach inner functions and blocks, and the user's definitions win", {
  x <- gpu_array(c(3, 1, 2))
  nested <- gpu_accelerate(function(x) lapply(list(x), function(y) do.call("order", list(y)))[[1]])
  expect_s4_class(nested(x), "gpu_array")

  home <- new.env()
  reader <- gpu_accelerate(local(envir = home, function() {
    table <<- "changed"
    list(df, rank(x))
  }))
  list2env(list(df = cars, rank = function(x) "mine", table = 1), home)
  expect_identical(reader(), list(cars, "mine"))
  expect_identical(home$table, "changed")

  before <- ls()
  expect_invisible(gpu_accelerate({
    places <- do.call("order", list(x))
    matrix <- matrix(x)
  }))
  expect_error(gpu_accelerate(stop(order(x))), "231")
  expect_setequal(setdiff(ls(), before), c("before", "places", "matrix"))
  expect_s4_class(places, "gpu_array")
  expect_identical(as.matrix(matrix), cbind(c(3, 1, 2)))
})

test_on_devices("an attached mask is taken for itself, and for no other function", {
  use_masks <- function(device) {
    x <- gpu_array(matrix(c(1, 5, 9, 2, 4, 12), 3), device = device)
    found <- gpu_accelerate({
      list(apply(x, 2, sd), apply(x, 2, which.min), tapply(x, col(x), sd))
    })
    lapply(found, as.vector)
  }
  expect_equal(in_new_r(use_masks, device), list(sqrt(c(16, 28)), c(1L, 1L), sqrt(c(16, 28))))
})

test_that("a block evaluates nothing that its code does not, and gives its value as it is", {
  outer <- function(df, order) local(gpu_accelerate(if (FALSE) order(df) else ls()))
  expect_identical(outer(stop("evaluated")), character())
  expect_identical(knots(gpu_accelerate({
    ecdf(c(3, 1))
  })), c(1, 3))
})
