# The functions that take a QR decomposition, and lm.fit(). They serve gpu_accelerate(), and return
# NULL for a case that they leave to base R.

is_device_qr <- function(qr) {
  inherits(qr, "qr") && is_gpu_array(qr$qr) && is.null(attr(qr, "useLAPACK")) && qr$rank > 0 &&
    nrow(qr$qr) > 1
}

# The product of the reflections is I - `v` solve(`t`) t(`v`), where `t` is an upper triangle.
reflections_of <- function(qr, count = qr$rank) {
  count <- min(count, nrow(qr$qr) - 1)
  top <- seq_len(count)
  v <- plain_matrix(qr$qr)[, top, drop = FALSE]
  aux <- diagonal_matrix(on_device(qr$qraux[top], v, element_type(v)), count, count)
  corner <- leading_block(v, count)
  v[top, ] <- corner - upper_triangle(corner) + aux
  products <- gram(v, FALSE)
  list(v = v, t = products - products * identity_like(v, count) + aux)
}

# A function that gives Q %*% y, or t(Q) %*% y, for a plain_matrix() of so many `columns`.
reflector <- function(qr, columns, count = qr$rank) {
  if (suits_plain_reflections(qr$qr, columns)) {
    aux <- qr$qraux[seq_len(min(count, nrow(qr$qr) - 1))]
    return(function(y, transposed) {
      with_dims(cpp_apply_reflections(qr$qr, aux, y, nrow(y), transposed), dim(y))
    })
  }
  block <- reflections_of(qr, count)
  function(y, transposed) {
    along <- times(block$v, y, trans_a = TRUE)
    y - times(block$v, with_dims(solve_triangular(block$t, along, FALSE, transposed), dim(along)))
  }
}

reflected <- function(qr, y, transposed) {
  reflector(qr, ncol(y))(y, transposed)
}

# Calls use() with y as a plain_matrix(), or gives NULL if y does not fit.
with_right_side <- function(qr, y, use) {
  is_side <- all(is_numbers(y), length(y) > 0, length(dim(y)) <= 2, !is_dist_array(y))
  if (is_device_qr(qr) && is_side && NROW(y) == nrow(qr$qr)) {
    use(plain_matrix(y, qr$qr, element_type(qr$qr)))
  }
}

array_qr_multiply <- function(qr, y, transposed) {
  with_right_side(qr, y, function(values) {
    with_attributes(reflected(qr, values, transposed), all_attributes(y))
  })
}

# The part of y within the span of the first `count` columns, or the rest.
array_qr_project <- function(qr, y, count, is_residual) {
  if (is_device_qr(qr) && is_one_number(count) && count >= 1 && count <= qr$rank) {
    with_right_side(qr, y, function(values) {
      reflect <- reflector(qr, ncol(values), count)
      part <- from_effects(reflect(values, TRUE), count, is_residual, reflect)
      with_attributes(part, all_attributes(y))
    })
  }
}

from_effects <- function(effects, count, is_residual, reflect) {
  is_kept <- (axis_index(effects, dim(effects), 1) >= count) == is_residual
  reflect(with_dims(apply_op("ifelse", is_kept, effects, 0), dim(effects)), FALSE)
}

# On the host, with NA for the columns beyond the rank.
coefficients_from <- function(qr, effects) {
  top <- seq_len(qr$rank)
  found <- backsolve(plain_matrix(qr$qr)[top, top, drop = FALSE], effects[top, , drop = FALSE])
  coefficients <- matrix(NA_real_, ncol(qr$qr), ncol(effects))
  coefficients[qr$pivot[top], ] <- to_host(found)
  coefficients
}

array_qr_coef <- function(qr, y) {
  with_right_side(qr, y, function(values) {
    found <- coefficients_from(qr, reflected(qr, values, TRUE))
    names <- colnames(qr$qr)[order(qr$pivot)]
    found <- on_device(found, values, element_type(values))
    if (is_matrix(y)) {
      with_dims(found, c(ncol(qr$qr), ncol(y)), list(names, colnames(y)))
    } else {
      with_names(found, names)
    }
  })
}

array_qr_q <- function(qr, complete) {
  if (!is_device_qr(qr) || !is_flag(complete)) {
    return(NULL)
  }
  reflections <- reflections_of(qr)
  top <- seq_len(if (complete) nrow(qr$qr) else min(dim(qr$qr)))
  along <- -t(reflections$v[top, , drop = FALSE])
  q <- times(reflections$v, with_dims(solve_triangular(reflections$t, along, FALSE), dim(along)))
  q[top, ] <- q[top, , drop = FALSE] + identity_like(q, length(top))
  q
}

array_qr_r <- function(qr, complete) {
  if (is_device_qr(qr) && is_flag(complete)) {
    rows <- if (complete) qr$qr else qr$qr[seq_len(min(dim(qr$qr))), , drop = FALSE]
    with_attributes(upper_triangle(rows), all_attributes(rows))
  }
}

array_qr_x <- function(qr) {
  if (is_device_qr(qr) && nrow(qr$qr) >= ncol(qr$qr)) {
    x <- array_qr_multiply(qr, array_qr_r(qr, TRUE), FALSE)
    restored <- x[, order(qr$pivot), drop = FALSE]
    with_attributes(restored, c(shape_of(restored), other_attributes(x)))
  }
}

array_qr_solve <- function(a, b, tol) {
  if (is_decomposable(a)) a <- qr(a, tol)
  if (!is_device_qr(a) || a$rank < ncol(a$qr) || is.null(b) && a$rank != nrow(a$qr)) {
    return(NULL)
  }
  array_qr_coef(a, b %||% identity_like(a$qr, a$rank))
}

array_lm_fit <- function(x, y, offset, tol, singular.ok) {
  like <- first_array(list(x, y))
  is_tall <- all(is_matrix(x), NROW(x) > NCOL(x), NCOL(x) > 0, NCOL(y) > 0, NROW(y) == NROW(x))
  is_usual <- is_tall && are_operands(list(x, y, offset)) && all(is.finite(y))
  decomposition <- if (is_usual) qr(as_device_matrix(x, like), tol)
  if (!is_device_qr(decomposition) || !singular.ok && decomposition$rank < ncol(x)) {
    return(NULL)
  }
  y <- with_attributes(on_device(y, like, element_type(decomposition$qr)), all_attributes(y))
  if (is_matrix(y) && ncol(y) == 1) y <- drop(y)
  least_squares_fit(
    decomposition, if (is.null(offset)) y else y - offset, y, attr(x, "assign"), tol
  )
}

# `response` is y less the offset.
array_lm_wfit <- function(x, y, w, offset, tol, singular.ok) {
  if (!is_matrix(x) || !are_operands(list(x, y, w, offset)) || !is.null(dim(w))) {
    return(NULL)
  }
  if (is_matrix(y) && ncol(y) == 1) y <- drop(y)
  if (!all(c(NROW(y), length(w)) == nrow(x)) || !isTRUE(all(w > 0))) {
    return(NULL)
  }
  response <- if (is.null(offset)) y else y - offset
  roots <- sqrt(w)
  fit <- array_lm_fit(x * roots, response * roots, NULL, tol, singular.ok)
  if (is.null(fit)) {
    return(NULL)
  }
  fit$residuals <- fit$residuals / roots
  fit$fitted.values <- y - fit$residuals
  c(
    fit[c("coefficients", "residuals", "fitted.values", "effects")], list(weights = w),
    fit[c("rank", "assign", "qr", "df.residual")]
  )
}

least_squares_fit <- function(qr, response, y, assign, tol) {
  rows <- nrow(qr$qr)
  names <- colnames(qr$qr) %||% paste0("x", qr$pivot)
  reflect <- reflector(qr, NCOL(response))
  effects <- reflect(plain_matrix(response), TRUE)
  residuals <- with_attributes(
    from_effects(effects, qr$rank, TRUE, reflect), all_attributes(response)
  )
  coefficients <- `dimnames<-`(
    coefficients_from(qr, effects), list(names[order(qr$pivot)], colnames(y))
  )
  labels <- c(names[seq_len(qr$rank)], character(rows - qr$rank))
  effects_shape <- if (is_matrix(y)) {
    list(dim = dim(y), dimnames = list(labels, colnames(y)))
  } else if (is.null(dim(y))) {
    list(names = labels)
  } else {
    list(dim = dim(y), dimnames = list(labels))
  }
  list(
    coefficients = if (is_matrix(y)) {
      coefficients
    } else {
      setNames(c(coefficients), rownames(coefficients))
    },
    residuals = residuals,
    effects = with_attributes(effects, c(effects_shape, other_attributes(response))),
    rank = qr$rank,
    fitted.values = y - residuals,
    assign = assign,
    qr = structure(c(qr[c("qr", "qraux", "pivot")], tol = tol, qr["rank"]), class = "qr"),
    df.residual = rows - qr$rank
  )
}
