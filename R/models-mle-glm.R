# A fit has the elements of a glm that stats and other packages read, but those with a value for
# each row are computed when asked for.

data_elements <- c(y = "y", prior.weights = "weights", offset = "offset")
fitted_elements <- c("linear.predictors", "fitted.values", "residuals", "weights")
qr_elements <- c("qr", "R", "effects")
computed_elements <- c(
  "family", "aic", "method", names(data_elements), fitted_elements, qr_elements
)

#' @export
`$.gpu_logit_mle` <- function(x, name) {
  known <- c(names(x), setdiff(computed_elements, names(x)))
  found <- pmatch(name, known)
  if (is.na(found)) NULL else x[[known[[found]]]]
}

#' @export
`[[.gpu_logit_mle` <- function(x, i, ...) {
  check_format(x)
  if (!is_one_string(i) || i %in% names(x) || !i %in% computed_elements) {
    return(.subset2(x, i, ...))
  }
  if (i %in% names(data_elements)) {
    return(fit_rows(x)[[data_elements[[i]]]])
  }
  switch(i,
    family = binomial(),
    aic = akaike(x),
    method = device_fitter(x),
    as_glm(x, with_qr = i %in% qr_elements)[[i]]
  )
}

akaike <- function(fit) {
  if (fit$is_binary) {
    return(fit$deviance + 2 * fit$rank)
  }
  rows <- fit_rows(fit)
  trials <- rows$trials %||% rep(1, fit$rows)
  binomial()$aic(rows$y, trials, fit$fitted.values, rows$weights, fit$deviance) + 2 * fit$rank
}

# The fit as an ordinary glm, for methods that read many of those elements.
as_glm <- function(fit, with_qr = TRUE, x = model.matrix(fit)) {
  if (with_qr) require_dense(fit, "This needs a QR decomposition, which")
  family <- binomial()
  rows <- fit_rows(fit)
  eta <- linear_predictor(fit, x, rows$offset)
  mu <- family$linkinv(eta)
  slope <- family$mu.eta(eta)
  elements <- list(
    family = family, y = rows$y, prior.weights = rows$weights, offset = rows$offset,
    linear.predictors = eta, fitted.values = mu, residuals = (rows$y - mu) / slope,
    weights = rows$weights * slope^2 / family$variance(mu)
  )
  if (with_qr) {
    elements <- c(elements, list(aic = fit$aic, method = "glm.fit"), weighted_qr(fit, x, elements))
  }
  structure(c(unclass(fit), elements), class = c("glm", "lm"))
}

# The fit has already decided which columns are aliased.
pivoted_qr <- function(fit, x) {
  pivot <- order(is.na(fit$coefficients))
  decomposition <- qr(x[, pivot, drop = FALSE], tol = 0)
  decomposition[c("rank", "pivot", "tol")] <- list(fit$rank, pivot, 1e-11)
  decomposition
}

weighted_qr <- function(fit, x, elements) {
  used <- elements$prior.weights > 0
  root <- sqrt(elements$weights[used])
  decomposition <- pivoted_qr(fit, x[used, , drop = FALSE] * root)
  working <- elements$linear.predictors - (elements$offset %||% 0) + elements$residuals
  list(
    qr = decomposition, R = qr.R(decomposition),
    effects = qr.qty(decomposition, working[used] * root)
  )
}

#' @export
residuals.gpu_logit_mle <- function(object, ...) {
  residuals(as_glm(object, with_qr = "partial" %in% c(...)), ...)
}

#' @export
hatvalues.gpu_logit_mle <- function(model, ...) {
  if (!isTRUE(model$sparse)) {
    return(hatvalues(as_glm(model), ...))
  }
  hat <- sparse_diagnostic(model, "pearson", function(residual, hat) hat)
  replace(hat, is.na(hat), 0)
}

#' @export
cooks.distance.gpu_logit_mle <- function(model, ...) {
  if (!isTRUE(model$sparse)) {
    return(cooks.distance(as_glm(model), ...))
  }
  sparse_diagnostic(model, "pearson", function(residual, hat) {
    (residual / (1 - hat))^2 * hat / model$rank
  })
}

#' @export
rstandard.gpu_logit_mle <- function(model, type = c("deviance", "pearson"), ...) {
  type <- check_choice(type, "type", c("deviance", "pearson"))
  if (!isTRUE(model$sparse)) {
    return(rstandard(as_glm(model), type = type, ...))
  }
  sparse_diagnostic(model, type, function(residual, hat) residual / sqrt(1 - hat))
}

#' @export
influence.gpu_logit_mle <- function(model, ...) {
  influence(as_glm(model), ...)
}

#' @export
plot.gpu_logit_mle <- function(x, ...) {
  require_formula(x, "`plot()`")
  plot(as_glm(x), ...)
}
