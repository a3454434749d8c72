# What a glm takes from its QR decomposition, for a fit whose design is sparse.

# `combine` makes a value for each row from its residual and its leverage.
sparse_diagnostic <- function(fit, type, combine) {
  x <- model.matrix(fit)
  whole <- as_glm(fit, with_qr = FALSE, x)
  whole$na.action <- NULL
  hat <- whole$weights * predictor_variances(fit, x)
  hat[hat > 1 - 1e-10] <- 1
  values <- combine(residuals(whole, type), hat)
  values[is.infinite(values)] <- NaN
  naresid(fit$na.action, values[whole$prior.weights > 0])
}

# emmeans reads only R, the rank and the pivots, which any root of the information has too.
#' @exportS3Method emmeans::emm_basis
emm_basis.gpu_logit_mle <- function(object, ...) {
  x <- model.matrix(object)
  whole <- as_glm(object, with_qr = !isTRUE(object$sparse), x)
  if (isTRUE(object$sparse)) {
    information <- Matrix::crossprod(estimated_columns(object, x) * whole$weights, x)
    root <- matrix(0, ncol(x), ncol(x), dimnames = list(NULL, colnames(x)))
    root[seq_len(object$rank), ] <- crossprod(object$covariance_root, as.matrix(information))
    whole$qr <- pivoted_qr(object, root)
  }
  emmeans::emm_basis(whole, ...)
}

#' @exportS3Method sandwich::vcovHC
vcovHC.gpu_logit_mle <- function(x, ...) {
  require_dense(x, "`vcovHC()`, unlike `sandwich()` and `vcovCL()`,")
  NextMethod()
}

#' @exportS3Method sandwich::vcovHAC
vcovHAC.gpu_logit_mle <- function(x, ...) {
  require_dense(x, "`vcovHAC()`")
  NextMethod()
}
