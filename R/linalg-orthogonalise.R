# Cholesky QR, repeated until it is as exact as Householder's. All its work is products.

# A product in the factors' own type, whichever of them is on the host.
times <- function(a, b, trans_a = FALSE, trans_b = FALSE) {
  type <- element_type(first_array(list(a, b)))
  gpu_gemm(a, b, trans_a = trans_a, trans_b = trans_b, type = type)
}

identity_like <- function(x, rows, columns = rows) {
  diagonal_matrix(on_device(1, x, element_type(x)), rows, columns)
}

upper_triangle <- function(x) {
  is_upper <- axis_index(x, dim(x), 1) <= axis_index(x, dim(x), 2)
  with_dims(apply_op("ifelse", is_upper, x, 0), dim(x))
}

scale_columns <- function(x, factors) {
  x * cpp_take(on_device(factors, x, element_type(x)), axis_index(x, dim(x), 2))
}

# The product of x and the inverse of an upper triangle.
divide_by_upper <- function(x, upper) {
  with_dims(cpp_solve_triangular(upper, x, nrow(upper), FALSE, TRUE, FALSE, TRUE), dim(x))
}

# Between -1 and 1, and fixed, so that R's own random numbers are left alone.
noise_like <- function(x, extents, seed) {
  uniform <- apply_op(paste0("runif_", element_type(x)), seed, counter(x, prod(extents)))
  with_dims(2 * uniform - 1, extents)
}

# The upper Cholesky factor, or NULL.
try_cholesky <- function(x) {
  factor <- cpp_cholesky(x, nrow(x))
  if (factor$failed_at == 0) upper_triangle(t(with_dims(factor$lower, dim(x))))
}

# For a matrix with no more columns than rows: x = Q `r`, where Q = `basis` %*% `to_q` has
# orthonormal columns. The last product is left to the caller, who has another to merge with it.
# `sizes` are the lengths of the columns of x.
cholesky_qr <- function(x) {
  r <- NULL
  for (turn in 1:40) {
    step <- cholesky_step(x, turn)
    if (turn == 1) sizes <- step$sizes
    r <- if (is.null(r)) step$r else upper_triangle(times(step$r, r))
    # The square of the condition number multiplies the loss of orthogonality.
    if (step$inflation <= 16) {
      return(list(basis = step$x, to_q = step$inverse, r = r, sizes = sizes))
    }
    x <- if (step$inflation <= 1000) {
      times(step$x, step$inverse)
    } else {
      divide_by_upper(step$x, step$root)
    }
  }
  stop_gpubase("device", "The columns could not be made orthogonal. Use `device = \"cpu\"`.")
}

# The Cholesky factor `root` of crossprod(`x`), its `inverse`, and a bound on the `inflation` of the
# variances. The argument is `x` %*% solve(`root`) %*% `r`.
cholesky_step <- function(x, turn) {
  order <- ncol(x)
  square <- gram(x, FALSE)
  sizes <- sqrt(fetch_values(diagonal_of(square)))
  is_safe <- isTRUE(all(abs(log2(sizes)) < if (element_type(x) == "float") 40 else 400))
  root <- if (is_safe) try_cholesky(square)
  if (is.null(root)) {
    return(shifted_step(x, turn))
  }
  inverse <- with_dims(solve_triangular(root, identity_like(x, order), FALSE), dim(root))
  inflation <- max(colSums(abs(gram(inverse * on_device(sizes, x, element_type(x)), TRUE))))
  list(
    x = x, root = root, r = root, inverse = inverse, sizes = sizes,
    inflation = if (is.na(inflation)) Inf else inflation
  )
}

# For columns that depend on each other, or nearly. Noise of the size of their rounding errors sets
# them apart, and a shift lets the factorisation through (Fukaya and others, 2020). A column of
# zeros becomes noise alone.
shifted_step <- function(x, turn) {
  extents <- dim(x)
  sizes <- column_norms(x)
  is_zero <- sizes == 0
  amounts <- (2 * epsilon_of(x) + is_zero) / sqrt(extents[[1]])
  x <- sweep_columns(x, on_device(sizes + is_zero, x, element_type(x)), `/`, "scale") +
    scale_columns(noise_like(x, extents, turn), amounts)
  square <- gram(x, FALSE)
  for (shift in epsilon_of(x) * sqrt(extents[[2]]) * 8^(1:20)) {
    root <- try_cholesky(square + shift * identity_like(x, extents[[2]]))
    if (!is.null(root)) break
  }
  list(x = x, root = root, r = scale_columns(root, sizes), sizes = sizes, inflation = Inf)
}

# On the host, and without overflow.
column_norms <- function(x) {
  units <- safe_unit(abs(x), c(1, dim(x)))
  sizes <- fetch_values(units) *
    sqrt(fetch_values(colSums(sweep_columns(x, units, `/`, "scale")^2)))
  if (!all(is.finite(sizes))) stop_input("infinite or missing values in 'x'")
  sizes
}

orthonormal_basis <- function(x) {
  factors <- cholesky_qr(x)
  times(factors$basis, factors$to_q)
}
