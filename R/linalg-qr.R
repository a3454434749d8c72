# R's QR decomposition holds Householder vectors as LINPACK stores them, so base R can read ours. We
# find Q by Cholesky QR, and then reconstruct those vectors from it (Ballard and others, 2015).

is_decomposable <- function(x) {
  is_gpu_array(x) && is_numbers(x) && length(x) > 0 && length(dim(x)) <= 2
}

# The values alone, as a matrix of reals.
plain_matrix <- function(x, like = x, type = real_type(x)) {
  with_dims(on_device(x, like, type), c(NROW(x), NCOL(x)))
}

#' @export
qr.gpu_array <- function(x, tol = 1e-07, LAPACK = FALSE, ...) { # nolint: object_name_linter.
  result <- if (is_decomposable(x) && is_one_number(tol) && isFALSE(LAPACK)) {
    x <- as_device_matrix(x)
    (if (nrow(x) >= ncol(x)) tall_qr else wide_qr)(plain_matrix(x), tol)
  }
  if (is.null(result)) {
    return(by_base_r(qr, x, tol, LAPACK, ...))
  }
  all <- all_attributes(x)
  if (!is.null(colnames(x))) all$dimnames[[2]] <- colnames(x)[result$pivot]
  result$qr <- with_attributes(result$qr, all)
  structure(result, class = "qr")
}

# Whether the CPU is done with plain reflections of so many `columns` before the steps in R are.
# Those steps have a fixed cost, and one for each square of this `order` that they factorise.
suits_plain_reflections <- function(x, columns, order = 0) {
  cpp_array_device(x) == "cpu" && element_type(x) == "double" &&
    as.double(length(x)) * columns <= 1e7 + 2 * min(order, 600)^3
}

tall_qr <- function(x, tol) {
  order <- ncol(x)
  plain <- if (suits_plain_reflections(x, order, order)) cpp_householder_qr(x, nrow(x), tol)
  if (is.null(plain)) {
    return(reconstructed_qr(x, tol))
  }
  list(qr = with_dims(plain$qr, dim(x)), rank = order, qraux = plain$qraux, pivot = seq_len(order))
}

reconstructed_qr <- function(x, tol) {
  factors <- pivoted(cholesky_qr(x), max(tol, 8 * epsilon_of(x) * (element_type(x) == "float")))
  order <- ncol(x)
  top <- seq_len(order)
  lu <- signed_lu(times(leading_block(factors$basis, order), factors$to_q))
  aux <- abs(fetch_values(diagonal_of(lu$factors)))
  # The last row needs no reflection.
  is_square <- nrow(x) == order
  if (is_square) lu$signs[[order]] <- -lu$signs[[order]]
  is_upper <- axis_index(x, c(order, order), 1) <= axis_index(x, c(order, order), 2)
  corner <- apply_op(
    "ifelse", is_upper, factors$r * on_device(lu$signs, x, element_type(x)),
    scale_columns(lu$factors, aux)
  )
  if (is_square) {
    packed <- with_dims(corner, dim(x))
    aux[[order]] <- abs(packed[[order, order]])
  } else {
    packed <- times(factors$basis, scale_columns(divide_by_upper(factors$to_q, lu$factors), aux))
    packed[top, ] <- corner
  }
  list(qr = packed, rank = factors$rank, qraux = aux, pivot = factors$pivot)
}

# Only if the leading square has full rank, so that no other column is moved forward.
wide_qr <- function(x, tol) {
  order <- nrow(x)
  result <- tall_qr(leading_block(x, order), tol)
  if (result$rank == order) {
    rest <- reflected(result, x[, -seq_len(order), drop = FALSE], TRUE)
    aux <- c(result$qraux, abs(fetch_values(rest[order, ])))
    list(
      qr = cbind(result$qr, rest, deparse.level = 0), rank = order, qraux = aux,
      pivot = seq_len(ncol(x))
    )
  }
}

# The columns of `r` have the lengths and angles of the matrix's own, so base R's decisions on it
# are those on the matrix.
pivoted <- function(factors, tol) {
  order <- ncol(factors$r)
  if (all(abs(fetch_values(diagonal_of(factors$r))) > tol * factors$sizes)) {
    return(c(factors, list(rank = order, pivot = seq_len(order))))
  }
  core <- qr(to_host(factors$r), tol)
  rotation <- qr.Q(replace(core, "rank", order))
  list(
    basis = factors$basis, to_q = times(factors$to_q, rotation),
    r = plain_matrix(qr.R(core), factors$r, element_type(factors$r)), rank = core$rank,
    pivot = core$pivot
  )
}

# As factorise_signed_lu() in src/linalg/factorise.h. Halves a matrix until the host is quick at it.
signed_lu <- function(x) {
  order <- nrow(x)
  if (order <= 256) {
    lu <- cpp_signed_lu(to_host(x))
    return(list(factors = plain_matrix(lu$factors, x, element_type(x)), signs = lu$signs))
  }
  top <- seq_len(order %/% 2)
  first <- signed_lu(x[top, top])
  right <- with_dims(
    solve_triangular(first$factors, x[top, -top], TRUE, FALSE, TRUE),
    c(length(top), order - length(top))
  )
  below <- divide_by_upper(x[-top, top], first$factors)
  second <- signed_lu(x[-top, -top] - times(below, right))
  x[top, top] <- first$factors
  x[top, -top] <- right
  x[-top, top] <- below
  x[-top, -top] <- second$factors
  list(factors = x, signs = c(first$signs, second$signs))
}
