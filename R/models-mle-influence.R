# Leverages come from the device, so the diagnostics of stats need no QR decomposition.

# For the rows that have weight.
used_leverages <- function(fit) {
  origin <- origin_of(fit)
  hat <- with_model(origin, function(model) {
    values <- joined(each_part(model, "row_element", estimate_of(fit, origin), "hat"))
    if (!origin$is_remote) names(values) <- row_labels(model$x)
    values
  })
  if (fit$weighted_rows < fit$rows) hat <- hat[fit$prior.weights > 0]
  if (max(hat) > full_leverage) hat[hat > full_leverage] <- 1
  hat
}

# With `value` in the rows that na.exclude() set aside.
padded <- function(fit, values, value) {
  if (!inherits(fit$na.action, "exclude")) {
    return(values)
  }
  values <- naresid(fit$na.action, values)
  replace(values, is.na(values), value)
}

#' @export
hatvalues.gpu_glm <- function(model, ...) {
  if (...length() > 0) NextMethod() else padded(model, used_leverages(model), 0)
}

#' @export
influence.gpu_glm <- function(model, ...) {
  wants_coefficients <- (function(do.coef = TRUE, ...) do.coef)(...)
  if (wants_coefficients) {
    return(NextMethod())
  }
  hat <- used_leverages(model)
  complete <- restored_fit(model)
  complete["na.action"] <- list(NULL)
  is_used <- complete$prior.weights > 0
  used <- function(type) naresid(model$na.action, residuals(complete, type)[is_used])
  # These are deviance residuals up to R 4.5, and then Pearson's under a name of their own.
  errors <- weighted.residuals(complete)
  left_out <- ifelse(hat < 1, errors^2 / (1 - hat), 0)
  sigma <- suppressWarnings(sqrt((sum(errors^2) - left_out) / (model$df.residual - 1)))
  measures <- list(
    hat = padded(model, hat, 0),
    sigma = padded(model, sigma, sqrt(sum(errors^2) / model$df.residual))
  )
  errors <- naresid(model$na.action, errors)
  c(measures, if (getRversion() < "4.6.0") {
    list(dev.res = errors, pear.res = used("pearson"))
  } else {
    list(wt.res = errors, pear.res = used("pearson"), dev.res = used("deviance"))
  })
}

#' @export
plot.gpu_glm <- function(x, ...) {
  require_formula(x, "`plot()`")
  NextMethod()
}

# Without `y`, the method of stats works the response out again, and rounds it out of its range.
#' @export
residuals.gpu_glm <- function(object, ...) {
  origin <- origin_of(object)
  if (!is.null(object[["y"]]) || !has_rows(origin)) {
    return(NextMethod())
  }
  object$y <- fit_rows(object)$y
  residuals(object, ...)
}
