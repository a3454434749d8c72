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
  # The normal equations lose more digits than lm.influence() allows for.
  if (max(hat) > 1 - 1e-10) hat[hat > 1 - 1e-10] <- 1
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
  used <- function(type) residuals(complete, type)[complete$prior.weights > 0]
  deviance <- used("deviance")
  left_out <- ifelse(hat < 1, deviance^2 / (1 - hat), 0)
  sigma <- suppressWarnings(sqrt((sum(deviance^2) - left_out) / (model$df.residual - 1)))
  list(
    hat = padded(model, hat, 0),
    sigma = padded(model, sigma, sqrt(model$deviance / model$df.residual)),
    dev.res = naresid(model$na.action, deviance),
    pear.res = naresid(model$na.action, used("pearson"))
  )
}

# The released method has `type` where that of stats has the influence, so either may come second.
#' @export
rstandard.gpu_glm <- function(model, type = c("deviance", "pearson"), ...) {
  given <- list(type, ...)
  measures <- Find(is.list, given) %||% influence(model, do.coef = FALSE)
  type <- check_choice(
    if (is.list(type)) Find(is.character, given) %||% "deviance" else type, "type",
    c("deviance", "pearson")
  )
  values <- measures[[if (type == "pearson") "pear.res" else "dev.res"]]
  values <- values / sqrt(model$dispersion * (1 - measures$hat))
  replace(values, is.infinite(values), NaN)
}

# These two were released with fewer arguments than those of stats, to which they go on.

#' @export
cooks.distance.gpu_glm <- function(model, ...) {
  NextMethod()
}

#' @export
residuals.gpu_glm <- function(object, ...) {
  NextMethod()
}

#' @export
plot.gpu_glm <- function(x, ...) {
  require_formula(x, "`plot()`")
  NextMethod()
}
