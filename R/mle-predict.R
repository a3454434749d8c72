#' @rdname gpu_logit_mle
#' @export
predict.gpu_logit_mle <- function(object, newdata = NULL, type = c("link", "response", "terms"),
                                  se.fit = FALSE, dispersion = NULL, terms = NULL,
                                  na.action = na.pass, offset = NULL, ...) {
  type <- check_choice(type, "type", c("link", "response", "terms"))
  check_flag(se.fit, "se.fit")
  if (type == "terms") {
    require_formula(object, "`type = \"terms\"`")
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
  errors <- scale * sqrt(
    rowSums((estimated_columns(object, design$x) %*% object$covariance_root)^2)
  )
  if (type == "response" && length(eta) > 0) errors <- errors * binomial()$mu.eta(eta)
  list(fit = predicted, se.fit = napredict(design$na.action, errors), residual.scale = scale)
}

estimated_columns <- function(fit, x) {
  if (anyNA(fit$coefficients)) x[, !is.na(fit$coefficients), drop = FALSE] else x
}

linear_predictor <- function(fit, x, offset) {
  coefficients <- fit$coefficients[!is.na(fit$coefficients)]
  eta <- estimated_columns(fit, x) %*% coefficients + (offset %||% 0)
  setNames(as.vector(eta), rownames(x))
}

# glm()'s own inverse link, which stops short of 0 and 1 and refuses an empty vector.
to_probability <- function(eta) {
  if (length(eta) > 0) binomial()$linkinv(eta) else eta
}
