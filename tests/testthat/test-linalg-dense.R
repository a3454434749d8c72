positive_definite <- function(order) {
  crossprod(matrix(rnorm(2 * order^2), ncol = order)) / order
}

test_on_devices("products follow R for matrices and vectors", {
  expect_identical(as.vector(gpu_array(matrix(1:6, 3)) %*% 1:2), c(9, 12, 15))
  expect_identical((0:999 %*% gpu_array(1000:1))[[1]], 166666500)
  shapes <- list(named_matrix(1:6, 2), matrix(c(1, NA, 3, 4), 2), c(a = 2, b = 3), 1:3)
  calls <- alist(x %*% y, crossprod(x, y), crossprod(x), tcrossprod(x), tcrossprod(x, y))
  for (x in shapes) {
    for (y in shapes) {
      # Versions of R differ on tcrossprod() of a matrix and a vector.
      chosen <- if (is.matrix(x) && !is.matrix(y)) calls[-5] else calls
      expect_as_in_r(calls = chosen, x = x, y = y, resident = sample(c("x", "y"), sample(2, 1)))
    }
  }
  expect_as_in_r(calls = calls, x = matrix(0, 0, 2), y = matrix(0, 0, 3))
})

test_on_devices("a cross-product is exactly symmetric", {
  for (sides in list(c(3000, 5), c(40, 1100), c(1, 1))) {
    x <- array(rnorm(prod(sides)), sides)
    product <- as.matrix(crossprod(gpu_array(x)))
    expect_identical(product, t(product))
    expect_equal(product, base::crossprod(x), tolerance = 1e-13)
    expect_equal(as.matrix(tcrossprod(gpu_array(t(x)))), product, tolerance = 1e-13)
  }
})

factorisations <- alist(
  chol(s), chol2inv(chol(s)), solve(a), solve(a, b), solve(a, b[, 1]), determinant(a),
  backsolve(s, b), backsolve(s, b[, 1], transpose = TRUE), forwardsolve(s, b),
  forwardsolve(s, b, transpose = TRUE)
)

test_on_devices("factorisations and solutions follow R across the blocks' edges", {
  for (order in c(1, 2, 9, 33, 65, 150, 300)) {
    s <- positive_definite(order) + diag(order)
    a <- (s + rnorm(order^2) / order)[sample(order), , drop = FALSE]
    b <- matrix(rnorm(order * 70), order)
    expect_as_in_r(calls = factorisations, s = s, a = a, b = b, tolerance = 1e-11, floor = 1)
  }
  expect_as_in_r(
    calls = factorisations, s = s, a = a, b = b, type = "float", tolerance = 1e-3, floor = 1
  )
})

test_on_devices("they keep R's names and arguments, and mix with R's matrices", {
  a <- named_matrix(c(4L, 1L, 2L, 1L, 3L, 0L, 2L, 0L, 5L), 3)
  expect_as_in_r({
    chol(a)
    chol(replace(a, 2, NA))
    chol(a[1])
    solve(a)
    solve(a, b)
    solve(a, b[, 2])
    solve(diag(2, 3), b)
    solve(a, 1:3)
    backsolve(a, b, k = 2)
    backsolve(diag(3), b)
    chol2inv(a, 2)
    det(a)
    det(-a)
    determinant(a[, c(1, 1, 2)], FALSE)
    det(a[0, 0])
    solve(b)
    solve(a, 1:2)
    chol(b)
    det(b)
  }, a = a, b = named_matrix(1:6, 3), floor = 1)
})

test_on_devices("singular and indefinite matrices get R's errors", {
  for (order in c(5, 70, 300)) {
    s <- positive_definite(order)
    at <- order - 2
    indefinite <- `[<-`(s, at, at, -1)
    expect_input_error(chol(gpu_array(indefinite)), paste("minor of order", at, "is not positive"))
    expect_input_error(
      solve(gpu_array(`[<-`(s, , at, 0))), sprintf("singular: U[%d,%d] = 0", at, at)
    )
    expect_input_error(
      solve(gpu_array(s * rep(c(1, 1e-20), c(order - 1, 1)))), "computationally singular"
    )
    expect_input_error(
      backsolve(gpu_array(`[<-`(s, at, at, 0)), 1:order), sprintf("diagonal [%d]", at)
    )
  }
  hilbert <- function(order) 1 / (outer(1:order, 1:order, "+") - 1)
  expect_input_error(solve(gpu_array(hilbert(13))), "computationally singular")
  expect_identical(dim(solve(gpu_array(hilbert(13)), tol = 0)), c(13L, 13L))
  expect_as_in_r(solve(x), x = hilbert(10), tolerance = 0.01)
  expect_input_error(chol2inv(gpu_array(diag(1:0))), "element (2, 2) is zero")
  expect_input_error(chol(gpu_array(matrix(NA_real_))), "minor of order 1")
  expect_true(anyNA(solve(gpu_array(matrix(c(1, NA, 3, 4), 2)))))
})

test_on_devices("norms follow R", {
  calls <- c(
    quote(norm(x)),
    lapply(c("1", "i", "F", "M", "2", "x"), function(type) call("norm", quote(x), type))
  )
  inputs <- list(
    matrix(rnorm(600), 20), diag(c(2, 2 - 1e-9, 1)), matrix(1e200, 2, 3), matrix(0, 2, 2),
    matrix(-3:2, 3)
  )
  for (x in inputs) expect_as_in_r(calls = calls, x = x)
})

test_that("factorisations are right without a vendor's library or a tuned BLAS", {
  s <- positive_definite(600) + diag(600)
  env <- c(
    GPUBASE_BLAS = "off", GPUBASE_CUBLAS_LIBRARY = "absent", GPUBASE_CUSOLVER_LIBRARY = "absent"
  )
  results <- in_new_r(function(s, devices) {
    lapply(devices, function(device) {
      s <- gpu_array(s, device = device)
      lapply(list(chol(s), solve(s[600:1, ])), as.matrix)
    })
  }, s, union("cpu", grep("cuda", test_devices(), value = TRUE)), env = env)
  expect_gt(length(results), 0)
  for (result in results) expect_equal(result, list(chol(s), solve(s[600:1, ])), tolerance = 1e-12)
})
