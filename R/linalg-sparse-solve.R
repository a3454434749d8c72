#' Solve a sparse positive definite system
#'
#' Solves `a %*% x = b` by conjugate gradients, preconditioned by the diagonal of `a`. The columns
#' of a matrix `b` are solved one after another.
#'
#' It is an error, which gives the residual, if `a` is not symmetric, if it shows itself not to be
#' positive definite, or if `maxit` iterations are not enough. Only the values of `a` count, not the
#' class that it came from. Iterations cannot prove that a matrix is positive definite. If they meet
#' no direction that shows otherwise, the solution is right all the same.
#'
#' Rounding sets a floor to the residual, which is the higher the worse `a` is conditioned. A run
#' that stalls there within 100 times `tol` returns with a warning, and one above that is an error.
#'
#' @param a A [gpu_sparse()] matrix whose values are symmetric and positive definite.
#' @param b A finite vector or matrix, in R or on the device.
#' @param tol The most that the length of `b - a %*% x` may be, relative to that of `b`. It is
#'   computed afresh from the solution. In single precision the default is `1e-5`.
#' @param maxit The most iterations for each column. The default is ten times the order of `a`, and
#'   at least 1,000.
#' @param ... Not used.
#' @return A `gpu_array` in the shape of `b`. It is in single precision if `a` is and `b` holds no
#'   doubles.
#' @method solve gpu_sparse
#' @examplesIf requireNamespace("Matrix", quietly = TRUE)
#' a <- Matrix::bandSparse(5, k = 0:1, diagonals = list(rep(2, 5), rep(-1, 4)), symmetric = TRUE)
#' solve(gpu_sparse(a), rep(1, 5))
solve.gpu_sparse <- function(a, b, tol = 1e-10, maxit = NULL, ...) {
  check_no_dots(...)
  if (missing(b)) stop_input("`b` is missing: the inverse of a sparse matrix would be dense.")
  b <- as_dense_operand(b)
  check_system(a, b)
  type <- real_type(a, b)
  if (missing(tol) && type == "float") tol <- 1e-5
  check_fraction(tol, "tol")
  maxit <- maxit %||% max(1000, 10 * nrow(a))
  check_count(maxit, "maxit", 1, 1e15)
  right <- on_device(b, stored_values(a), type)
  if (!all(is.finite(right))) stop_input("`b` must be finite.")
  columns <- if (is_matrix(b)) ncol(b) else 1
  run <- cpp_sparse_solve(a, right, columns, tol, maxit)
  report_run(run, tol)
  if (!all(is.finite(run$solution))) stop_input("The solution overflows. Rescale `a` or `b`.")
  if (is_matrix(b)) {
    with_dims(run$solution, dim(b), list(colnames(a), colnames(b)))
  } else {
    with_names(run$solution, colnames(a))
  }
}

check_system <- function(a, b) {
  if (is_sparse(b)) stop_input("`b` must be dense. Convert it with `as.matrix()`.")
  check_numbers(b, "b")
  if (nrow(a) != ncol(a)) stop_input("`a` must be square, not ", format_dims(dim(a)), ".")
  if ((if (is_matrix(b)) nrow(b) else length(b)) != nrow(a)) {
    stop_input(
      "`b` (", format_dims(dim(b) %||% length(b)), ") must have the ", whole_number(nrow(a)),
      " rows of `a`."
    )
  }
}

report_run <- function(run, tol) {
  if (run$outcome == "converged") {
    return(invisible())
  }
  element <- function(row, column, value) {
    paste0("a[", sprintf("%.0f, %.0f", row, column), "] is ", format(value, digits = 15))
  }
  own <- element(run$row, run$column, run$value)
  has_diverged <- run$outcome %in% c("out_of_steps", "stalled") && !isTRUE(run$residual < 1e6)
  problem <- switch(if (has_diverged) "diverged" else run$outcome,
    diverged = "Conjugate gradients did not converge: `a` is singular or not positive definite.",
    not_finite = paste0("`a` must be finite, but ", own, "."),
    not_symmetric = paste0(
      "`a` is not symmetric: ", own, ", but ", element(run$column, run$row, run$mirrored), "."
    ),
    diagonal = paste0("`a` is not positive definite: ", own, "."),
    indefinite = "`a` is not positive definite.",
    out_of_steps = paste(
      "Conjugate gradients did not converge. Raise `maxit` or `tol`, and check that `a` is",
      "positive definite."
    ),
    stalled = paste(
      "Conjugate gradients did not converge to `tol`: rounding keeps the residual from falling.",
      "Raise `tol`, and check that `a` is not singular."
    )
  )
  message <- paste0(
    problem, " The relative residual is ", format(run$residual, digits = 3), " after ",
    whole_number(run$steps), if (run$steps == 1) " iteration." else " iterations."
  )
  is_near <- run$outcome == "stalled" && isTRUE(run$residual <= min(100 * tol, 0.01))
  if (is_near) warn_gpubase("convergence", message) else stop_input(message)
}
