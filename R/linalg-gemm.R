#' Matrix product
#'
#' Gives `alpha * a %*% b + beta * c`. Vectors, dimnames, `NA` and `Inf` are treated as that formula
#' treats them in R, so an `NA` in `c` stays even when `beta` is 0.
#'
#' @param a,b Numeric or logical matrices or vectors, or [gpu_array()]s. One of the two may be a
#'   [gpu_sparse()], or a sparse matrix of the Matrix package.
#' @param c `NULL`, or a matrix of the result's shape. It is not changed.
#' @param alpha,beta Numbers.
#' @param trans_a,trans_b Whether to use `t(a)` or `t(b)`, without making it.
#' @param type The precision, `"double"` or `"float"`. The default is `"float"` if some argument is
#'   a float array and none holds doubles. In float, an `NA` may come back as `NaN`.
#' @inheritParams gpu_sum
#' @return A matrix: a `gpu_array` if any of `a`, `b` and `c` is on a device, and otherwise of R
#'   doubles.
#' @export
#' @examples
#' gpu_gemm(matrix(1:6, 3), 1:2)
#'
#' x <- scale(mtcars[1:4])
#' gpu_gemm(x, x, alpha = 1 / (nrow(x) - 1), trans_a = TRUE)
gpu_gemm <- function(a, b, c = NULL, alpha = 1, beta = 1, trans_a = FALSE, trans_b = FALSE,
                     type = NULL, device = NULL) {
  if (missing(a) || missing(b)) stop_input("`", if (missing(a)) "a" else "b", "` is missing.")
  has_sparse <- FALSE
  if (!is_numbers(a) || !is_numbers(b)) {
    a <- as_dense_operand(a)
    b <- as_dense_operand(b)
    check_factors(a, b)
    has_sparse <- is_sparse(a) || is_sparse(b)
  }
  check_multiplier(alpha, "alpha")
  check_multiplier(beta, "beta")
  check_flag(trans_a, "trans_a")
  check_flag(trans_b, "trans_b")
  check_devices(device)
  shape <- product_shape(factor_shape(a, trans_a, "a"), factor_shape(b, trans_b, "b"))
  if (!is.null(c)) {
    c <- as_dense_operand(c)
    check_addend(c, shape$attributes$dim)
    shape$attributes$dimnames <- shape$attributes$dimnames %||% if (is_matrix(c)) dimnames(c)
  } else if (!beta %in% 0:1) {
    stop_input("`beta` multiplies `c`, which is missing.")
  }
  type <- if (is.null(type)) real_type(a, b, c) else check_choice(type, "type", array_types[1:2])
  if (has_sparse) {
    return(sparse_gemm(a, b, c, alpha, beta, trans_a, trans_b, shape, type, device))
  }
  cpp_gemm(a, b, c, alpha, beta, trans_a, trans_b, shape$extents, type, device, shape$attributes)
}

check_multiplier <- function(x, name) {
  if (!is_numbers(x) || length(x) != 1 || !is.atomic(x)) stop_must_be(name, "one number", x)
}

check_addend <- function(addend, extents) {
  check_numbers(addend, "c")
  fits <- if (is_matrix(addend)) {
    all(dim(addend) == extents)
  } else {
    length(addend) == prod(extents) && min(extents) <= 1
  }
  if (!fits) {
    stop_input(
      "`c` must have the shape of the product, ", format_dims(extents), ", not ",
      format_dims(dim(addend) %||% length(addend)), "."
    )
  }
}

# `extents` has two numbers for a matrix and one for a vector, which %*% turns whichever way fits.
factor_shape <- function(x, transpose, name) {
  shape <- if (is_gpu_array(x)) cpp_shape(x) else attributes(x)
  if (is.null(shape[["dim"]]) && is_sparse(x)) shape <- sparse_shape(x, name)
  extents <- shape[["dim"]]
  if (length(extents) == 2) {
    order <- if (transpose) 2:1 else 1:2
    return(list(extents = extents[order], labels = shape[["dimnames"]][order]))
  }
  labels <- if (length(extents) == 1) shape[["dimnames"]]
  if (!transpose) {
    return(list(extents = length(x), labels = labels))
  }
  if (length(extents) > 2) stop_input("`", name, "` cannot be transposed: it is not a matrix.")
  list(extents = c(1L, length(x)), labels = c(list(NULL), labels %||% list(names(x))))
}

as_column <- function(vector) {
  list(
    extents = c(vector$extents, 1L),
    labels = if (!is.null(vector$labels)) c(vector$labels, list(NULL))
  )
}

as_row <- function(vector) {
  lapply(as_column(vector), rev)
}

orient_factors <- function(a, b) {
  if (length(a$extents) == 1) {
    a <- if (a$extents %in% c(1, b$extents[[1]])) as_row(a) else as_column(a)
  }
  if (length(b$extents) == 1) b <- if (b$extents == a$extents[[2]]) as_column(b) else as_row(b)
  list(a, b)
}

product_shape <- function(a, b) {
  oriented <- orient_factors(a, b)
  left <- oriented[[1]]
  right <- oriented[[2]]
  are_vectors <- length(a$extents) == 1 && length(b$extents) == 1
  are_unequal <- are_vectors && a$extents != b$extents && a$extents != 1 && b$extents != 1
  if (are_unequal || left$extents[[2]] != right$extents[[1]]) {
    stop_input(
      "`a` (", format_dims(a$extents), ") and `b` (", format_dims(b$extents),
      ") are non-conformable: `a` needs as many columns as `b` has rows."
    )
  }
  extents <- c(left$extents[[1]], right$extents[[2]], left$extents[[2]])
  check_dims(extents[1:2])
  attributes <- list(dim = as.integer(extents[1:2]))
  labels <- c(left$labels[1] %||% list(NULL), right$labels[2] %||% list(NULL))
  if (!any(nzchar(names(labels)))) names(labels) <- NULL
  if (any(lengths(labels) > 0)) attributes$dimnames <- labels
  list(extents = as.double(extents), attributes = attributes)
}
