# It is a row and a column at once, and base R has its own rules for where its name goes.
is_labelled_number <- function(x) {
  length(x) == 1 && length(dimnames(x)) == 1
}

is_multiplicand <- function(x) {
  holds_numbers(x) && !is_labelled_number(x) || is_sparse(x) || is_from_matrix(x, "denseMatrix")
}

# Base R takes a vector that does not fit such a matrix for an empty one.
is_beside_empty <- function(x, y) {
  is_numbers(x) && is_numbers(y) && length(y) == 0 && is_matrix(y) && !is_matrix(x) &&
    !length(x) %in% c(1, dim(y))
}

# Base R cannot take a gpu_sparse, so that goes on to our own checks.
is_for_base_r <- function(x, y) {
  !(is_multiplicand(x) && is_multiplicand(y)) && !is_gpu_sparse(x) && !is_gpu_sparse(y)
}

array_product <- function(x, y) {
  result <- .Call(`_gpubase_cpp_product_if_plain`, x, y, FALSE, FALSE)
  if (!is.null(result)) {
    return(result)
  }
  is_odd <- is_beside_empty(x, y) || is_beside_empty(y, x)
  if (is_odd || is_for_base_r(x, y)) by_base_r(`%*%`, x, y) else gpu_gemm(x, y)
}

for (signature in either_side) setMethod("%*%", signature, array_product)
rm(signature)

array_crossprod <- function(x, y = NULL) {
  result <- .Call(`_gpubase_cpp_product_if_plain`, x, y, TRUE, FALSE)
  if (!is.null(result)) {
    return(result)
  }
  if (is_for_base_r(x, y %||% x)) {
    return(by_base_r(base::crossprod, x, y))
  }
  if (is.null(y) && is_gpu_sparse(x)) y <- x
  if (is.null(y)) gram(as_device_columns(x), FALSE) else gpu_gemm(x, y, trans_a = is_matrix(x))
}

array_tcrossprod <- function(x, y = NULL) {
  result <- .Call(`_gpubase_cpp_product_if_plain`, x, y, FALSE, TRUE)
  if (!is.null(result)) {
    return(result)
  }
  # Base R has its own rules for the names of a one-dimensional array, and for an empty matrix.
  is_odd <- is_numbers(y) && (length(dimnames(x)) == 1 || !is_matrix(x) && NCOL(y) == 0)
  if (is_odd || is_for_base_r(x, y %||% x)) {
    return(by_base_r(base::tcrossprod, x, y))
  }
  if (is.null(y) && is_gpu_sparse(x)) y <- x
  one_column <- function(x) if (is_gpu_array(x)) with_dims(x, c(length(x), 1)) else matrix(x)
  if (is.null(y)) {
    gram(if (is_matrix(x)) x else one_column(x), TRUE)
  } else if (!is_matrix(x) && !is_matrix(y)) {
    gpu_gemm(one_column(x), one_column(y), trans_b = TRUE)
  } else {
    gpu_gemm(x, y, trans_b = is_matrix(y))
  }
}

# crossprod(x), or tcrossprod(x), which is exactly symmetric.
gram <- function(x, of_rows) {
  check_numbers(x, "x")
  if (length(x) == 0) {
    return(gpu_gemm(x, x, trans_a = !of_rows, trans_b = of_rows))
  }
  axis <- if (of_rows) c(1, 1) else c(2, 2)
  extents <- dim(x)[axis]
  check_dims(extents)
  with_dims(cpp_gram(x, nrow(x), ncol(x), of_rows), extents, dimnames(x)[axis])
}

array_norm <- function(x, type = "O") {
  if (is_gpu_sparse(x)) stop_unsupported_sparse("`norm()`")
  check_numbers(x, "x")
  kind <- if (is.numeric(type) || is.character(type)) toupper(type[1]) else ""
  if (!kind %in% c("O", "1", "I", "F", "E", "M", "2")) {
    stop_must_be("type", "one of \"O\", \"I\", \"F\", \"M\" and \"2\"", type)
  }
  if (kind != "2" && !is_matrix(x)) stop_input("'A' must be a numeric matrix")
  if (kind == "2" && (length(x) == 0 || !all(is.finite(x)))) {
    return(by_base_r(base::norm, x, type))
  }
  x <- real_matrix(x, "x")
  switch(kind,
    O = ,
    "1" = max(colSums(abs(x)), 0),
    I = max(rowSums(abs(x)), 0),
    M = max(abs(x), 0),
    "2" = without_overflow(x, spectral_norm),
    without_overflow(x, function(x) sqrt(sum(x^2)))
  )
}

without_overflow <- function(x, norm) {
  largest <- max(abs(cpp_extremes(x)), 0)
  if (!is.finite(largest) || largest == 0) {
    return(largest)
  }
  unit <- 2^floor(log2(largest))
  norm(x / unit) * unit
}

# Squaring the Gram matrix again and again leaves only the projection on its leading eigenvectors.
spectral_norm <- function(x) {
  square <- gram(x, nrow(x) < ncol(x))
  power <- square
  trace <- sum(diagonal_of(power))
  most_squarings <- -log2(epsilon_of(x))
  for (turn in seq_len(most_squarings)) {
    power <- gram(power / trace, FALSE)
    trace <- sum(diagonal_of(power))
    # The trace was 1, and that of the square is less unless one eigenvalue is all that is left.
    if (trace > 1 - sqrt(epsilon_of(x))) break
  }
  sqrt(sum(square * power) / trace)
}

epsilon_of <- function(x) {
  epsilon_in(element_type(x))
}

epsilon_in <- function(type) {
  if (type == "float") 2^-23 else .Machine$double.eps
}
