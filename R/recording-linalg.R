# Products, solutions and factorisations of recorded matrices. Where R's own function would stop,
# these read a test, which makes it a guard, and then stop with R's message.

# A vector is the row or the column that fits. `transposed` is "neither", "left" or "right".
record_product <- function(x, y, transposed = "neither") {
  if (!are_for_recording(x, y)) {
    return(NULL)
  }
  turned <- function(parts, side) if (transposed == side) rev(parts) else parts
  left <- if (is.matrix(x)) turned(dim(x), "left")
  right <- if (is.matrix(y)) turned(dim(y), "right")
  is_inner <- transposed != "right" && length(x) == length(y)
  depth <- left[2] %||% right[1] %||% if (is_inner) length(x) else 1
  labels <- list(
    if (is.matrix(x)) turned(dimnames(x), "left")[[1]],
    if (is.matrix(y)) turned(dimnames(y), "right")[[2]]
  )
  .Call(
    `_gpubase_cpp_record_product`, x, y,
    c(left[1] %||% (length(x) / depth), depth, right[2] %||% (length(y) / depth)),
    match(transposed, c("neither", "left", "right")) - 1L,
    if (!is.null(labels[[1]]) || !is.null(labels[[2]])) labels
  )
}

# With a matrix of the Matrix package on the left. A sparse one stays sparse beside a vector.
record_matrix_product <- function(x, y) {
  if (!is_recorded(y) || !inherits(x, "Matrix")) {
    return(NULL)
  }
  if (!inherits(x, "dgCMatrix") || length(y) != ncol(x)) {
    return(record_product(as.matrix(x), y))
  }
  terms <- x@x * as.vector(y)[rep(seq_len(ncol(x)), diff(x@p))]
  `dim<-`(cpp_record_sums_by_group(terms, x@i + 1L, nrow(x)), c(nrow(x), 1))
}

record_solution <- function(a, b, tol) {
  if (!are_for_recording(a, b %||% 0)) {
    return(NULL)
  }
  a <- as.matrix(a)
  b <- b %||% `colnames<-`(diag(nrow(a)), rownames(a))
  solution <- cpp_record_solve(a, b, nrow(a), tol)
  if (anyNA(solution[[1]]) && !anyNA(a) && !anyNA(b)) stop("system is computationally singular")
  if (!is.matrix(b)) {
    return(setNames(as.vector(solution), colnames(a)))
  }
  has_names <- !is.null(colnames(a)) || !is.null(colnames(b))
  `dimnames<-`(solution, if (has_names) list(colnames(a), colnames(b)))
}

triangle_of <- function(x, order, is_upper) {
  positions <- positions_like(x)[seq_len(order), seq_len(order), drop = FALSE]
  positions[if (is_upper) lower.tri(positions) else upper.tri(positions)] <- 0L
  take_recorded(x, unname(positions))
}

record_backsolve <- function(r, x, k, upper.tri, transpose) {
  if (!are_for_recording(r, x)) {
    return(NULL)
  }
  triangle <- triangle_of(as.matrix(r), k, upper.tri)
  if (!all(record_moved(diag, triangle) != 0 | is.na(triangle[[1]]))) {
    stop("singular matrix in 'backsolve'")
  }
  right <- unname(as.matrix(x)[seq_len(k), , drop = !is.matrix(x)])
  cpp_record_solve(if (transpose) t(triangle) else triangle, right, k, 0)
}

record_cholesky <- function(x, pivot = FALSE, ...) {
  if (!is_recorded(x) || pivot) {
    return(NULL)
  }
  factor <- cpp_record_of_square(as.matrix(x), NROW(x), "cholesky")
  if (is.na(factor[[1]])) stop("a leading minor is not positive definite")
  factor
}

record_cholesky_inverse <- function(x, size) {
  root <- record_backsolve(x, diag(size), size, TRUE, FALSE)
  record_product(root, root, "right")
}

record_determinant <- function(x, logarithm) {
  if (is_recorded(x)) {
    size <- cpp_record_of_square(x, nrow(x), "log_determinant")
    parts <- list(
      modulus = structure(if (logarithm) size else exp(size), logarithm = logarithm),
      sign = cpp_record_of_square(x, nrow(x), "sign")
    )
    structure(parts, class = "det")
  }
}

# Least squares is linear in `y`, if the design is plain. `part` is "coef", "fitted" or "resid".
record_projection <- function(decomposition, y, part) {
  if (!is_recorded(y)) {
    return(NULL)
  }
  basis <- qr.Q(decomposition)[, seq_len(decomposition$rank), drop = FALSE]
  shares <- record_product(basis, y, "left")
  found <- record_product(if (part == "coef") qr.coef(decomposition, basis) else basis, shares)
  if (!is.matrix(y)) found <- found[, 1]
  if (part == "resid") y - found else found
}

# The `effects` are left out, since they would have no derivative.
record_linear_fit <- function(x, y, tol) {
  if (!is_recorded(y) || is_recorded(x)) {
    return(NULL)
  }
  fit <- lm.fit(x, cpp_peek(y), tol = tol)
  parts <- c(coefficients = "coef", fitted.values = "fitted", residuals = "resid")
  fit[names(parts)] <- lapply(parts, record_projection, decomposition = fit$qr, y = y)
  fit[names(fit) != "effects"]
}
