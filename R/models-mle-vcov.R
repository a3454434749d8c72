robust_types <- c("HC0", "HC1", "HC2", "HC3")

#' @rdname gpu_glm-methods
#' @export
vcov.gpu_glm <- function(object, complete = TRUE, dispersion = NULL, ..., type = NULL,
                         cluster = NULL, replicates = 200) {
  refuse_other_covariance("The arguments are `type` and `cluster`.", ...)
  type <- type %||% if (is.null(cluster)) "model" else "HC0"
  type <- check_choice(type, "type", c("model", robust_types, "bootstrap"))
  if (!is.null(cluster) && type %in% c("model", "HC2", "HC3")) {
    stop_input(
      "With `cluster`, `type` must be \"HC0\", \"HC1\" or \"bootstrap\". `sandwich::vcovCL()` has ",
      "the others."
    )
  }
  groups <- if (!is.null(cluster)) cluster_codes(object, cluster)
  estimated <- if (type == "model") {
    (dispersion %||% object$dispersion) * from_root(object$covariance_root)
  } else if (type == "bootstrap") {
    bootstrap_covariance(object, groups, replicates)
  } else {
    sandwich_covariance(object, type, groups)
  }
  covariance <- complete_covariance(object, estimated)
  is_estimated <- !is.na(object$coefficients)
  if (complete) covariance else covariance[is_estimated, is_estimated, drop = FALSE]
}

# R's own BLAS may take minutes over a few thousand coefficients.
host_product <- function(a, b, ...) {
  gpu_gemm(a, b, ..., device = "cpu")
}

from_root <- function(root) {
  if (nrow(root) < 500) {
    tcrossprod(root)
  } else {
    from_device(tcrossprod(gpu_array(root, device = "cpu")))
  }
}

# The covariance of the estimated coefficients, from a matrix or a function that the user gave.
given_covariance <- function(fit, vcov) {
  if (is.function(vcov)) vcov <- vcov(fit)
  vcov <- as_dense_operand(to_host(vcov))
  is_estimated <- !is.na(fit$coefficients)
  names <- names(fit$coefficients)
  fits <- function(names) {
    is.numeric(vcov) && identical(dim(vcov), rep(length(names), 2)) && all(rownames(vcov) == names)
  }
  if (fits(names)) {
    return(vcov[is_estimated, is_estimated, drop = FALSE])
  }
  if (!fits(names[is_estimated])) {
    stop_input(
      "`vcov` must be a matrix with a row and a column for each of ", name_list(names), "."
    )
  }
  vcov
}

# All is done in the coordinates where the information is the identity, which loses no digits.
sandwich_covariance <- function(fit, type, groups, estimate = estimate_of(fit), rank = fit$rank,
                                model = NULL) {
  meat_of <- function(model) {
    if (is.null(groups)) {
      Reduce(`+`, each_part(model, "row_meat", estimate, type))
    } else {
      clustered_meat(model, estimate, groups)
    }
  }
  meat <- if (is.null(model)) with_model(origin_of(fit), meat_of) else meat_of(model)
  if (type %in% c("HC2", "HC3") && anyNA(meat)) {
    warn_gpubase(
      "input", "The ", type, " covariance is undefined, because a row has a hat value of 1, as ",
      "the only row of a level has. See `hatvalues()`, or use the type \"HC1\"."
    )
  }
  rows <- fit$weighted_rows
  adjustment <- if (type == "HC1") (rows - !is.null(groups)) / (rows - rank) else 1
  root <- estimate$root
  covariance <- adjustment * host_product(root, host_product(meat, root, trans_b = TRUE))
  covariance <- (covariance + t(covariance)) / 2
  if (length(groups) > 1 && is_indefinite(meat)) {
    return(positive_part(covariance, "Clustering in several ways"))
  }
  covariance
}

# crossprod(scores %*% root) for sparse scores. Their own cross-product is much the quickest way,
# but it loses twice the digits that nearly dependent columns cost.
whitened_gram <- function(scores, estimate) {
  root <- full_root(estimate)
  gram <- as.matrix(Matrix::crossprod(scores))
  meat <- host_product(root, host_product(gram, root), trans_a = TRUE)
  cancelled <- colSums(abs(root) * sqrt(diag(gram)))^2
  if (isTRUE(max(cancelled, 0) <= 1e8 * max(diag(meat), 0))) {
    return(meat)
  }
  panels <- lapply(runs_of(ncol(root), 2^24 / nrow(scores)), function(columns) {
    as.matrix(Matrix::crossprod(scores, scores %*% root[, columns, drop = FALSE]))
  })
  host_product(root, do.call(cbind, panels), trans_a = TRUE)
}

# Rows by coefficients: the derivatives of the rows' weighted log-likelihoods, in a dense block.
block_scores <- function(block, estimate) {
  UseMethod("block_scores", estimate)
}

#' @export
block_scores.default <- function(block, estimate) {
  block$x * weighted_quantity(block, estimate, "score")
}

row_meat <- function(model, estimate, type) {
  Reduce(`+`, each_block(model, estimate, function(block) {
    inflation <- 1
    if (type %in% c("HC2", "HC3")) {
      hat <- leverages(block, estimate)
      # Such a row's term is 0 / 0, which rounding would make any number.
      if (isTRUE(as.vector(max(hat)) > full_leverage)) {
        return(matrix(NaN, ncol(estimate$root), ncol(estimate$root)))
      }
      inflation <- 1 / if (type == "HC2") sqrt(1 - hat) else 1 - hat
    }
    if (!is.null(block$host_x)) {
      scores <- weighted_quantity(block, estimate, "score") * inflation
      return(whitened_gram(block$host_x * from_device(scores), estimate))
    }
    from_device(crossprod(gpu_gemm(block_scores(block, estimate) * inflation, full_root(estimate))))
  }))
}

# For a matrix whose columns have like scales.
is_indefinite <- function(x) {
  rounding <- diag(1e-9 * max(abs(x), .Machine$double.xmin), nrow(x))
  nrow(x) > 0 && all(is.finite(x)) &&
    is.null(or_null(chol(gpu_array(x + rounding, device = "cpu"))))
}

# The remedy of Cameron, Gelbach and Miller. A variance far below the greatest would be lost in the
# rounding of the eigenvalues, so its coefficient is taken in other units.
positive_part <- function(covariance, cause) {
  warn_gpubase("input", cause, " gave the covariance negative eigenvalues, which were set to 0.")
  errors <- sqrt(abs(diag(covariance)))
  units <- pmin(pmax(errors / (1e-5 * max(errors)), 1e-100), 1)
  parts <- eigen(covariance / outer(units, units), symmetric = TRUE)
  from_root(sweep(parts$vectors * units, 2, sqrt(pmax(parts$values, 0)), "*"))
}

# From that of the estimated coefficients. The others, and those on a bound, have NA.
complete_covariance <- function(fit, estimated) {
  is_estimated <- !is.na(fit$coefficients)
  names <- names(fit$coefficients)
  covariance <- matrix(NA_real_, length(names), length(names), dimnames = list(names, names))
  covariance[is_estimated, is_estimated] <- estimated
  is_bound <- names %in% .subset2(fit, "at_bound")
  covariance[is_bound, ] <- covariance[, is_bound] <- NA
  covariance
}

standard_errors <- function(fit, vcov) {
  errors <- fit$coefficients
  replace(errors, !is.na(errors), sqrt(diag(given_covariance(fit, vcov))))
}
