# Row i of L U is row `rows[i]` of x, from 0.
lu_factors <- function(x) {
  lu <- cpp_lu(x, nrow(x))
  lu$factors <- with_dims(lu$factors, dim(x))
  lu
}

device_solve <- function(a, ...) {
  if (is_gpu_sparse(a)) solve.gpu_sparse(a, ...) else array_solve(a, ...)
}

masked_solve <- function() {
  if (isNamespaceLoaded("Matrix")) Matrix::solve else base::solve
}

array_solve <- function(a, b, tol, ...) {
  given <- if (!missing(b)) b
  if (!is_numbers(a) || !missing(b) && !(is_numbers(b) && length(b) > 0) && !is_gpu_sparse(b)) {
    solver <- if (typeof(a) == "S4" || typeof(given) == "S4") masked_solve() else base::solve
    return(by_base_r(solver, a, b = b, tol = tol, ...))
  }
  solve_on_device(a, given, if (!missing(tol)) tol)
}

# Without `b`, this inverts.
solve_on_device <- function(a, b, tol) {
  like <- first_array(list(a, b))
  type <- real_type(a, b)
  a <- as_device_matrix(a, like, "a")
  extents <- dim(a)
  order <- extents[[1]]
  if (order == 0) stop_input("'a' is 0-diml")
  if (order != extents[[2]]) stop_input("'a' (", order, " x ", extents[[2]], ") must be square")
  tol <- tol %||% epsilon_in(type)
  if (!is_one_number(tol)) stop_must_be("tol", "one number", tol)
  right <- if (!is.null(b)) as_device_columns(b, like, "b")
  sides <- dim(right) %||% extents
  if (sides[[1]] != order) {
    stop_input(
      "'b' (", format_dims(sides), ") must be compatible with 'a' (", format_dims(extents), ")"
    )
  }
  found <- cpp_solve(a, right, order, type)
  check_solvable(found, order, tol)
  labels <- dimnames(a)
  if (is.null(b) || is_matrix(b)) {
    across <- if (is.null(b)) labels[[1]] else dimnames(right)[[2]]
    with_dims(found$x, sides, list(labels[[2]], across))
  } else {
    with_names(found$x, labels[[2]])
  }
}

check_solvable <- function(found, order, tol) {
  zero <- found$zero
  if (!is.na(zero)) stop_input("system is exactly singular: U[", zero, ",", zero, "] = 0")
  size <- found$size
  if (tol <= 0 || !is.finite(size)) {
    return(invisible())
  }
  reciprocal <- 1 / (size * inverse_norm(found$factors, order, found$bound, 1 / (size * tol)))
  if (!isTRUE(reciprocal >= tol)) {
    stop_input(
      "system is computationally singular: reciprocal condition number = ",
      format(max(reciprocal, 0, na.rm = TRUE), digits = 6)
    )
  }
}

# A lower bound on the inverse's 1-norm that is usually equal to it, by Hager's method as in LAPACK.
# That takes several solves, so a first `bound` clears a matrix that is far from `too_large`.
inverse_norm <- function(factors, order, bound, too_large) {
  solved <- function(b, transposed = FALSE) {
    b <- on_device(b, factors, element_type(factors))
    fetch_values(cpp_solve_factors(factors, b, order, transposed))
  }
  if (isTRUE(bound * order * 1e6 < too_large)) {
    return(bound)
  }
  x <- rep(1 / order, order)
  for (turn in 1:5) {
    y <- solved(x)
    bound <- max(bound, sum(abs(y)))
    slope <- solved(2 * (y >= 0) - 1, TRUE)
    if (!isTRUE(max(abs(slope)) > sum(slope * x) || (turn == 1 && !anyNA(slope)))) break
    x <- replace(numeric(order), which.max(abs(slope)), 1)
  }
  bound
}

#' @export
determinant.gpu_array <- function(x, logarithm = TRUE, ...) {
  if (!is_gpu_array(x) || !is_flag(logarithm)) {
    return(by_base_r(determinant, x, logarithm, ...))
  }
  if (!is_matrix(x) || nrow(x) != ncol(x)) stop_input("'x' must be a square matrix")
  lu <- if (nrow(x) > 0) lu_factors(real_matrix(x, "x"))
  diagonal <- if (nrow(x) > 0) fetch_values(diagonal_of(lu$factors)) else numeric()
  is_singular <- 0 %in% diagonal
  sizes <- if (is_singular) 0 else abs(diagonal)
  flips <- sum(c(lu$sign, diagonal) < 0, na.rm = TRUE)
  modulus <- structure(if (logarithm) sum(log(sizes)) else prod(sizes), logarithm = logarithm)
  structure(
    list(modulus = modulus, sign = if (is_singular || flips %% 2 == 0) 1L else -1L), class = "det"
  )
}
