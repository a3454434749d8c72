# The values of x, in `type`, as a matrix on the device of `like`.
real_matrix <- function(x, name, like = x, type = real_type(x)) {
  x <- as_device_matrix(x, like, name)
  cpp_coerce(x, type, shape_of(x))
}

# Only one triangle of `triangle` is read. `b` has as many rows, and any number of columns.
solve_triangular <- function(triangle, b, is_lower, transposed = FALSE, is_unit = FALSE) {
  if (length(b) == 0) {
    return(b)
  }
  cpp_solve_triangular(triangle, b, nrow(triangle), is_lower, transposed, is_unit, FALSE)
}

first_zero_on_diagonal <- function(x) {
  match(0, fetch_values(diagonal_of(x)))
}

leading_block <- function(x, rows, columns = rows) {
  if (all(dim(x) == c(rows, columns))) x else x[seq_len(rows), seq_len(columns), drop = FALSE]
}

#' @export
chol.gpu_array <- function(x, pivot = FALSE, ...) {
  if (!is_gpu_array(x) || !isFALSE(pivot)) {
    return(by_base_r(chol, x, pivot, ...))
  }
  x <- as_device_matrix(x)
  extents <- dim(x)
  if (extents[[1]] != extents[[2]]) stop_input("'a' must be a square matrix")
  if (extents[[1]] == 0) stop_input("'a' must have dims > 0")
  factor <- cpp_cholesky(as_real(x), extents[[1]])
  if (factor$failed_at > 0) {
    stop_input("the leading minor of order ", factor$failed_at, " is not positive definite")
  }
  is_lower <- axis_index(x, extents, 1) >= axis_index(x, extents, 2)
  upper <- cpp_transpose(apply_op("ifelse", is_lower, factor$lower, 0), extents[[1]])
  with_attributes(upper, all_attributes(x))
}

array_chol2inv <- function(x, size) {
  if (!is_matrix(x) && !isTRUE(size == 1)) stop_input("'a' must be a numeric matrix")
  x <- real_matrix(x, "x")
  check_count(size, "size", 1, min(dim(x)))
  x <- leading_block(x, size)
  zero <- first_zero_on_diagonal(x)
  if (!is.na(zero)) {
    stop_input("element (", zero, ", ", zero, ") is zero, so the inverse cannot be computed")
  }
  identity <- diagonal_matrix(on_device(1, x, element_type(x)), size, size)
  gram(with_dims(solve_triangular(x, identity, FALSE, TRUE), dim(x)), FALSE)
}

array_backsolve <- function(r, x, k, upper.tri, transpose) {
  is_usual <- all(is_numbers(r), is_numbers(x), is_flag(upper.tri), is_flag(transpose))
  if (!is_usual || is_dist_array(x)) {
    return(by_base_r(base::backsolve, r, x, k, upper.tri, transpose))
  }
  like <- first_array(list(r, x))
  triangle <- real_matrix(r, "r", like, real_type(r, x))
  b <- real_matrix(x, "x", like, element_type(triangle))
  # Base R's default reads `r` only once that is a matrix.
  k <- k %||% ncol(triangle)
  check_count(k, "k", 1, min(dim(triangle), nrow(b)))
  triangle <- leading_block(triangle, k)
  zero <- first_zero_on_diagonal(triangle)
  if (!is.na(zero)) {
    stop_input("singular matrix in 'backsolve'. First zero in diagonal [", zero, "]")
  }
  result <- solve_triangular(triangle, leading_block(b, k, ncol(b)), !upper.tri, transpose)
  if (is_matrix(x)) with_dims(result, c(k, ncol(b))) else bare(result)
}
