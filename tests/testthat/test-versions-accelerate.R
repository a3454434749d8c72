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

# Code that is in no package.
users_code <- function(code) {
  home <- new.env(parent = globalenv())
  eval(substitute(code), home)
  home
}

test_on_devices("the versions follow calls into the user's other functions", {
  x <- gpu_array(c(3, 1, 2))
  home <- users_code({
    direct <- function(x) middle(x)
    middle <- function(x) order(x)
    handed <- function(x) lapply(list(x), middle)[[1]]
    by_string <- function(x) do.call("middle", list(x))
    by_default <- function(x, places = middle(x)) places
    computed <- function(x, name = paste0("or", "der")) get(name)(x)
    ping <- function(x, n = 5) if (n == 0) order(x) else pong(x, n - 1)
    pong <- function(x, n) ping(x, n)
    as_field <- function(x) list(middle = middle(x))$middle
    as_result <- function(x) {
      middle <- middle(x)
      middle
    }
    `places<-` <- function(x, value) order(value)
    replaced <- function(x) {
      places(x) <- x
      x
    }
  })
  ways <- c(
    "direct", "handed", "by_string", "by_default", "computed", "ping", "as_field", "as_result",
    "replaced"
  )
  for (name in ways) {
    found <- gpu_accelerate(home[[name]])(x)
    expect_s4_class(found, "gpu_array")
    expect_identical(as.vector(found), c(2L, 3L, 1L))
  }
  expect_false(isS4(home$direct(x)))
})

test_on_devices("a followed name means what it means at each call", {
  x <- gpu_array(c(3, 1, 2))
  home <- users_code({
    caller <- function(x) later(x)
    looper <- function(x) lapply(absent, x)
  })
  caller <- gpu_accelerate(home$caller)
  expect_error(caller(x), "could not find function")
  expect_error(gpu_accelerate(home$looper)(identity), "'absent' not found")
  local(later <- function(x) order(x), home)
  expect_s4_class(caller(x), "gpu_array")
  local(later <- function(x) rank(x), home)
  expect_identical(as.vector(caller(x)), c(3, 1, 2))
})

test_that("following calls changes no result", {
  program <- function() {
    users_code({
      calls <- 0
      make_counter <- function(n = 0) function() n <<- max(n + 1, 0)
      tick <- make_counter()
      fib <- function(n) {
        calls <<- calls + 1
        if (n < 2) n else sum(c(fib(n - 1), fib(n - 2)))
      }
      step <- function() max(1)
      redefine <- function() step <<- function() max(2)
      own_state <- function() assign("state", max(7), parent.env(environment()))
      kept <- function() max(3)
      caller <- function(x) list(c(deparse(sys.call()), deparse(substitute(x))), ls(parent.frame()))
      main <- function(unused = stop("evaluated")) {
        before <- step()
        redefine()
        own_state()
        list(tick(), tick(), fib(10), before, step(), kept(), kept, caller(unused))
      }
    })
  }
  outcome <- function(prepare) {
    home <- program()
    result <- prepare(home$main)()
    list(result[-7], identical(result[[7]], home$kept), home$tick(), home$calls, home$state)
  }
  expect_identical(outcome(gpu_accelerate), outcome(identity))
})

test_that("identical() takes a version, or a followed copy, for the function that it replaces", {
  home <- users_code({
    helper <- function(x) max(x)
    which_is <- function(f = order) c(identical(f, max), identical(f, base::order), is_helper(f))
    is_helper <- function(f) identical(f, helper)
    handing <- function() sapply(1, function(x, f) which_is(f), helper)[, 1]
  })
  which_is <- gpu_accelerate(home$which_is)
  expect_identical(which_is(max), c(TRUE, FALSE, FALSE))
  expect_identical(which_is(), c(FALSE, TRUE, FALSE))
  expect_identical(which_is(min), c(FALSE, FALSE, FALSE))
  expect_identical(gpu_accelerate(home$handing)(), c(FALSE, FALSE, TRUE))
  expect_true(gpu_accelerate(identical(max, base::max) && max(1) == 1))
})
