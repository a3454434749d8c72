# Eigenvalues of symmetric matrices. Without a vendor's library, the spectrum is split in two by the
# matrix sign function, until the parts are small enough for the host (Nakatsukasa and Higham,
# 2013).

most_host_order <- 400

# Whether R's LAPACK is the quickest for the core of this matrix. On the CPU our products beat it
# only at singular vectors, and only if its BLAS is the reference one.
is_for_lapack <- function(x, wants_singular_vectors = FALSE) {
  min(dim(x)) <= most_host_order ||
    cpp_array_device(x) == "cpu" && (!wants_singular_vectors || cpp_has_tuned_blas())
}

array_eigen <- function(x, symmetric, only.values) {
  if (!is_decomposable(x) || NROW(x) != NCOL(x) || !is_flag(only.values)) {
    return(NULL)
  }
  x <- plain_matrix(x)
  if (!all(is.finite(x))) stop_input("infinite or missing values in 'x'")
  if (!isTRUE(symmetric %||% is_nearly_symmetric(x))) {
    return(NULL)
  }
  is_lower <- axis_index(x, dim(x), 1) >= axis_index(x, dim(x), 2)
  found <- symmetric_eigen(with_dims(apply_op("ifelse", is_lower, x, t(x)), dim(x)), !only.values)
  if (only.values) {
    list(values = found$values, vectors = NULL)
  } else {
    structure(found, class = "eigen")
  }
}

is_nearly_symmetric <- function(x) {
  mirror <- t(x)
  sum(abs(x - mirror)) <= 100 * epsilon_of(x) * sum(abs(x) * (x != mirror))
}

# The `values` on the host, from the greatest down, and the `vectors` on the device. A part whose
# spectrum is narrower than `negligible` is a multiple of the identity.
symmetric_eigen <- function(x, wants_vectors = TRUE, negligible = NULL) {
  order <- nrow(x)
  found <- cpp_symmetric_eigen(x, order)
  if (!is.null(found)) {
    return(list(values = rev(found$values), vectors = with_dims(found$vectors, dim(x))[, order:1]))
  }
  if (is_for_lapack(x)) {
    found <- eigen(to_host(x), TRUE, !wants_vectors)
    return(list(
      values = found$values,
      vectors = if (wants_vectors) plain_matrix(found$vectors, x, element_type(x))
    ))
  }
  negligible <- negligible %||% (8 * epsilon_of(x) * norm(x, "F"))
  centre <- mean(diagonal_of(x))
  x <- x - centre * identity_like(x, order)
  size <- norm(x, "F")
  if (size <= negligible) {
    return(list(values = rep(centre, order), vectors = identity_like(x, order)))
  }
  # Some eigenvalue is above this shift, and none is likely to be at it.
  bases <- invariant_bases(matrix_sign(x - 0.371 * size / order * identity_like(x, order)))
  parts <- lapply(bases, function(basis) {
    found <- symmetric_eigen(
      symmetrised(times(basis, times(x, basis), trans_a = TRUE)), wants_vectors, negligible
    )
    list(values = found$values + centre, vectors = if (wants_vectors) times(basis, found$vectors))
  })
  values <- c(parts[[1]]$values, parts[[2]]$values)
  places <- order(values, decreasing = TRUE)
  list(
    values = values[places],
    vectors = if (wants_vectors) cbind(parts[[1]]$vectors, parts[[2]]$vectors)[, places]
  )
}

symmetrised <- function(x) {
  (x + t(x)) / 2
}

# The Newton-Schulz iteration, scaled as by Chen and Chow (2014). `least` is a guess at the smallest
# size of an eigenvalue. A larger scale than 1.69 would send the greatest so near 0 that they lose
# digits.
matrix_sign <- function(x) {
  order <- nrow(x)
  identity <- identity_like(x, order)
  x <- x / min(norm(x, "F"), norm(x, "O"))
  least <- 0.05 / order
  for (turn in 1:300) {
    square <- gram(x, FALSE)
    distance <- sqrt(sum((square - identity)^2))
    least <- if (distance < 0.5) {
      sqrt(1 - distance)
    } else if (least > 0.999) {
      0.02
    } else {
      least
    }
    scale <- min(sqrt(3 / (1 + least + least^2)), 1.69)
    x <- gpu_eval(symmetrised(times(x, 1.5 * scale * identity - scale^3 / 2 * square)))
    if (distance < max(sqrt(epsilon_of(x)) / 4, 8 * order * epsilon_of(x))) {
      return(x)
    }
    least <- scale * least * (3 - (scale * least)^2) / 2
  }
  stop_gpubase("device", "The eigenvalues could not be separated. Use `device = \"cpu\"`.")
}

# Orthonormal bases for the eigenvalues 1 and -1. The first projection of random vectors is badly
# conditioned, so it is repeated.
invariant_bases <- function(sign) {
  order <- nrow(sign)
  lapply(c(1, -1), function(side) {
    basis <- noise_like(sign, c(order, round((order + side * sum(diagonal_of(sign))) / 2)), 100)
    for (turn in 1:2) basis <- orthonormal_basis(basis + side * times(sign, basis))
    basis
  })
}
