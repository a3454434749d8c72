#' @rdname gpu_logit_mle
#' @export
predict.gpu_logit_mle <- function(object, newdata = NULL, type = c("link", "response", "terms"),
                                  se.fit = FALSE, dispersion = NULL, terms = NULL,
                                  na.action = na.pass, offset = NULL, ...) {
  type <- check_choice(type, "type", c("link", "response", "terms"))
  check_flag(se.fit, "se.fit")
  if (type == "terms") {
    require_formula(object, "`type = \"terms\"`")
    require_dense(object, "`type = \"terms\"`")
    whole <- as_glm(object)
    in_terms <- function(...) {
      predict(whole, ..., type = type, se.fit = se.fit, dispersion = dispersion, terms = terms)
    }
    return(if (is.null(newdata)) in_terms() else in_terms(newdata, na.action = na.action))
  }
  if (!is.null(newdata) && anyNA(object$coefficients)) {
    warn_gpubase("input", "prediction from a rank-deficient fit may be misleading")
  }
  design <- prediction_design(object, newdata, offset, na.action)
  eta <- linear_predictor(object, design$x, design$offset)
  predicted <- napredict(design$na.action, if (type == "link") eta else to_probability(eta))
  if (!se.fit) {
    return(predicted)
  }
  scale <- sqrt(dispersion %||% 1)
  errors <- scale * sqrt(predictor_variances(object, design$x))
  if (type == "response" && length(eta) > 0) errors <- errors * binomial()$mu.eta(eta)
  list(fit = predicted, se.fit = napredict(design$na.action, errors), residual.scale = scale)
}

estimated_columns <- function(fit, x) {
  if (anyNA(fit$coefficients)) x[, !is.na(fit$coefficients), drop = FALSE] else x
}

# In blocks of rows, since the product is dense.
predictor_variances <- function(fit, x) {
  used <- estimated_columns(fit, x)
  # A sparse matrix gives up columns far sooner than rows.
  if (isS4(x)) used <- Matrix::t(used)
  variances <- setNames(numeric(nrow(x)), rownames(x))
  size <- ceiling(prediction_block / max(fit$rank, 1))
  for (first in seq(1, by = size, length.out = ceiling(nrow(x) / size))) {
    rows <- first:min(first + size - 1, nrow(x))
    some <- if (isS4(x)) Matrix::t(used[, rows, drop = FALSE]) else used[rows, , drop = FALSE]
    variances[rows] <- rowSums(as.matrix(some %*% fit$covariance_root)^2)
  }
  variances + missing_marks(fit, x)
}

# A sparse model matrix marks a missing value in one column only, which may be an aliased one.
missing_marks <- function(fit, x) {
  if (isS4(x) && !is.null(fit$terms)) as.vector(x %*% numeric(ncol(x))) else 0
}

linear_predictor <- function(fit, x, offset) {
  coefficients <- fit$coefficients[!is.na(fit$coefficients)]
  eta <- as.vector(estimated_columns(fit, x) %*% coefficients) + missing_marks(fit, x)
  setNames(eta + (offset %||% 0), rownames(x))
}

# glm()'s own inverse link, which stops short of 0 and 1 and refuses an empty vector.
to_probability <- function(eta) {
  if (length(eta) > 0) binomial()$linkinv(eta) else eta
}
