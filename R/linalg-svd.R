# Singular values, and principal components.

array_svd <- function(x, nu, nv) {
  most <- min(NROW(x), NCOL(x))
  counts <- list(nu %||% most, nv %||% most)
  is_count <- function(count) is_one_number(count) && count %in% 0:most
  if (is_decomposable(x) && all(vapply(counts, is_count, NA))) {
    Filter(Negate(is.null), thin_svd(plain_matrix(x), counts[[1]], counts[[2]]))
  }
}

# `d` on the host, and so many columns of `u` and `v` on the device.
thin_svd <- function(x, nu, nv) {
  if (nrow(x) < ncol(x)) {
    return(setNames(thin_svd(t(x), nv, nu)[c("d", "v", "u")], c("d", "u", "v")))
  }
  if (nrow(x) >= 2 * ncol(x)) {
    factors <- cholesky_qr(x)
    core <- thin_svd(factors$r, nu, nv)
    return(list(
      d = core$d, u = if (nu > 0) times(factors$basis, times(factors$to_q, core$u)), v = core$v
    ))
  }
  largest <- max(abs(x))
  if (!is.finite(largest)) stop_input("infinite or missing values in 'x'")
  if (is_for_lapack(x, nu + nv > 0)) {
    found <- svd(to_host(x), nu, nv)
    upload <- function(vectors) if (!is.null(vectors)) plain_matrix(vectors, x, element_type(x))
    return(list(d = found$d, u = upload(found$u), v = upload(found$v)))
  }
  unit <- if (largest > 0) 2^floor(log2(largest)) else 1
  found <- svd_by_eigen(x / unit)
  places <- order(found$d, decreasing = TRUE)
  leading <- function(vectors, count) if (count > 0) vectors[, places[seq_len(count)], drop = FALSE]
  list(d = found$d[places] * unit, u = leading(found$u, nu), v = leading(found$v, nv))
}

# The eigenvectors V of crossprod(x) make the triangle R in x V = Q R diagonal, up to rounding
# errors of the largest eigenvalue over each row's singular value. Those are harmless in the rows of
# the large ones, and the corner that is left is decomposed in the same way. Four rounds reach the
# smallest. The values are nearly in order.
svd_by_eigen <- function(x, largest = NULL) {
  axes <- symmetric_eigen(gram(x, FALSE))
  sizes <- sqrt(pmax(axes$values, 0))
  largest <- largest %||% sizes[[1]]
  factors <- cholesky_qr(times(x, axes$vectors))
  result <- list(
    d = fetch_values(diagonal_of(factors$r)), u = times(factors$basis, factors$to_q),
    v = axes$vectors
  )
  rest <- base::which(16 * sizes * largest < sizes[[1]]^2)
  if (length(rest) == 0 || sizes[[1]] <= 16 * epsilon_of(x) * largest) {
    return(result)
  }
  corner <- factors$r[rest, rest, drop = FALSE]
  core <- if (is_for_lapack(corner, TRUE)) {
    thin_svd(corner, length(rest), length(rest))
  } else {
    svd_by_eigen(corner, largest)
  }
  result$d[rest] <- core$d
  for (side in c("u", "v")) {
    result[[side]][, rest] <- times(result[[side]][, rest, drop = FALSE], core[[side]])
  }
  result
}

# nolint start: object_name_linter.
#' @export
prcomp.gpu_array <- function(x, retx = TRUE, center = TRUE, scale. = FALSE, tol = NULL,
                             rank. = NULL, ...) {
  # nolint end
  is_usual <- all(
    is_decomposable(x), is_flag(retx), ...length() == 0, is_one_number(tol %||% 0),
    is_one_number(rank. %||% 1) && all(rank. >= 1)
  )
  if (!is_usual) {
    return(by_base_r(prcomp, x, retx, center, scale., tol, rank., ...))
  }
  x <- scale(x, center, scale.)
  used <- lapply(c(center = "scaled:center", scale = "scaled:scale"), function(name) {
    to_host(attr(x, name)) %||% FALSE
  })
  if (!isFALSE(used$scale) && any(used$scale == 0, na.rm = TRUE)) {
    stop_input("cannot rescale a constant/zero column to unit variance")
  }
  # No left singular vectors are formed, and only the scores that are wanted.
  values <- gpu_eval(plain_matrix(x))
  found <- thin_svd(values, 0, min(dim(x), trunc(rank. %||% Inf)))
  sdev <- found$d / sqrt(max(1, nrow(x) - 1))
  count <- min(ncol(found$v), if (!is.null(tol)) sum(sdev > sdev[[1]] * tol))
  names <- sprintf("PC%d", seq_len(count))
  rotation <- found$v[, seq_len(count), drop = FALSE]
  result <- c(
    list(sdev = sdev, rotation = `dimnames<-`(to_host(rotation), list(colnames(x), names))), used
  )
  labels <- c(dimnames(x)[1] %||% list(NULL), list(names))
  if (retx) result$x <- with_dims(times(values, rotation), c(nrow(x), count), labels)
  structure(result, class = "prcomp")
}
