skip_if_not_installed("Matrix")

relative_residual <- function(x, solution, b) {
  sqrt(colSums(as.matrix(x %*% to_host(solution) - b)^2) / colSums(as.matrix(b)^2))
}

test_on_devices("conjugate gradients give Matrix's solution within the tolerance", {
  counties <- from_matrix_package("USCounties")
  hub <- sparse_shapes()$one_dense_row[, 1:2101]
  uneven <- Matrix::Diagonal(x = 2^sample(-8:8, 400, TRUE))
  systems <- list(
    laplacian(30), Matrix::Diagonal(nrow(counties)) - 0.9 * counties,
    Matrix::crossprod(from_matrix_package("KNex")), Matrix::Diagonal(x = 1:5), general(matrix(4)),
    hub + Matrix::t(hub) + Matrix::Diagonal(
      x = 1 + Matrix::rowSums(abs(hub) + abs(Matrix::t(hub)))
    ),
    uneven %*% laplacian(20) %*% uneven
  )
  for (x in systems) {
    b <- as.vector(x %*% rnorm(nrow(x)))
    solution <- solve(gpu_sparse(x), b)
    expect_null(dim(solution))
    expect_lte(relative_residual(x, solution, b), 1.001e-10)
    expect_equal(as.vector(solution), as.vector(Matrix::solve(x, b)), tolerance = 1e-4)
  }
  x <- laplacian(30)
  loose <- relative_residual(x, solve(gpu_sparse(x), rep(1, 900), tol = 1e-3), rep(1, 900))
  expect_within(loose, 6e-4, 4e-4)
})

test_on_devices("each column of b is solved on its own scale, and names carry over", {
  x <- laplacian(6)
  dimnames(x) <- list(NULL, paste0("k", 1:36))
  b <- cbind(zero = 0, tiny = 1e-200 * rnorm(36), huge = 1e200 * rnorm(36), whole = 1:36)
  solution <- as.matrix(solve(gpu_sparse(x), gpu_array(b)))
  expected <- solve(as.matrix(x), b)
  expect_identical(dimnames(solution), dimnames(expected))
  for (j in 1:4) expect_within(solution[, j], expected[, j], 1e-8 * max(abs(expected[, j]), 1e-300))
  expect_equal(to_host(solve(gpu_sparse(x), 1:36)), expected[, 4])
  expect_identical(dim(solve(gpu_sparse(x), b[, 0])), c(36L, 0L))
  expect_length(solve(gpu_sparse(x[0, 0]), numeric()), 0)
})

test_on_devices("floats are solved to their own default tolerance", {
  x <- laplacian(12)
  b <- as_float(rnorm(144) * 1e25)
  solution <- solve(gpu_sparse(x, "float"), gpu_array(b, "float"))
  expect_identical(element_type(solution), "float")
  expect_lte(relative_residual(x, solution, b), 1.1e-5)
  weights <- runif(144, 0.5, 1)
  rounded <- t(gpu_sparse(x * 1.1, "float") * weights) * weights
  expect_lte(relative_residual(methods::as(rounded, "dgCMatrix"), solve(rounded, b), b), 1.001e-10)
})

test_on_devices("symmetry is judged by the values, within rounding", {
  x <- laplacian(5)
  nudged <- x
  nudged[1, 2] <- -1 - 4e-16
  entries <- Matrix::summary(x)
  one_sided <- Matrix::sparseMatrix(c(entries$i, 1), c(entries$j, 25), x = c(entries$x, 0))
  for (a in list(gpu_sparse(nudged), gpu_sparse(one_sided), gpu_sparse(x * 1:25) / 1:25)) {
    expect_equal(as.vector(solve(a, 1:25)), solve(as.matrix(x), 1:25))
  }
  nudged[1, 2] <- -1.001
  expect_input_error(
    solve(gpu_sparse(nudged), 1:25), "not symmetric: a[1, 2] is -1.001, but a[2, 1] is -1."
  )
  expect_input_error(solve(gpu_sparse(x) * 1:25, 1:25), "not symmetric")
  expect_input_error(solve(gpu_sparse(Matrix::triu(x)), 1:25), "but a[2, 1] is 0.")
})

test_on_devices("a matrix that is not positive definite is an error with the residual", {
  x <- laplacian(8)
  b <- rnorm(64)
  refused <- function(x, message) {
    expect_input_error(solve(gpu_sparse(x), b), message)
    expect_input_error(solve(gpu_sparse(x), b), "The relative residual is ")
  }
  with_element <- function(row, column, value) {
    x[row, column] <- value
    Matrix::drop0(x)
  }
  refused(-x, "not positive definite: a[1, 1] is -4.")
  refused(x - Matrix::Diagonal(64, 3), "`a` is not positive definite. The")
  refused(with_element(9, 9, 0), "a[9, 9] is 0.")
  refused(x * 0, "a[1, 1] is 0.")
  refused(with_element(3, 3, NA), "must be finite, but a[3, 3] is NA.")
  refused(with_element(2, 1, Inf), "must be finite, but a[2, 1] is Inf.")
  refused(x - Matrix::Diagonal(x = Matrix::rowSums(x)), "not positive definite.")
  # This right-hand side is an eigenvector, and is solved in one step.
  expect_input_error(solve(gpu_sparse(general(cbind(1:2, 2:1))), c(1, 1)), "not positive definite")
})

test_on_devices("a run that does not converge says so, with its true residual", {
  x <- laplacian(10)
  b <- rep(1, 100)
  # One step goes along b, as the diagonal is constant.
  first <- b * sum(b^2) / sum(b * (x %*% b))
  expected <- format(relative_residual(x, first, b), digits = 3)
  expect_input_error(
    solve(gpu_sparse(x), b, maxit = 1), paste("is", expected, "after 1 iteration.")
  )
  expect_input_error(solve(gpu_sparse(x), b + 1:100, maxit = 11), "after 11 iterations.")
  b <- sqrt(1:100)
  expect_input_error(solve(gpu_sparse(x), b, tol = 1e-30), "rounding keeps the residual")
  expect_warning(
    near <- solve(gpu_sparse(x), b, tol = 1e-16), class = "gpubase_convergence_warning"
  )
  expect_lte(relative_residual(x, near, b), 1e-14)
})

test_that("solve() checks its arguments", {
  a <- gpu_sparse(laplacian(2))
  expect_input_error(solve(a), "`b` is missing")
  expect_input_error(solve(a, 1:3), "must have the 4 rows")
  expect_input_error(solve(a, a), "`b` must be dense")
  expect_input_error(solve(a / 1e20, rep(1e300, 4)), "overflows")
  expect_equal(as.vector(base::solve(a, rep(2, 4))), rep(1, 4))
  expect_input_error(solve(a, c(1, NA, 1, 1)), "`b` must be finite")
  expect_input_error(solve(a, 1:4, tol = 0), "`tol`")
  expect_input_error(solve(a, 1:4, maxit = 0.5), "`maxit`")
  expect_input_error(solve(a, 1:4, sparse = TRUE), "no argument `sparse`")
  expect_input_error(solve(gpu_sparse(laplacian(2)[, 1:3]), 1:4), "must be square")
})
