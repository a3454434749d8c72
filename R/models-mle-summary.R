#' What can be done with a maximum-likelihood fit
#'
#' A fit from [gpu_glm()], [gpu_glm_fit()] or [gpu_logit_fit()] with `method = "mle"` is a `glm`,
#' and the functions that take a `glm` take it. That includes those of broom, car, emmeans, ggplot2,
#' lmtest, marginaleffects, performance and sandwich. They take a fit of [gpu_negbin()] for one of
#' `MASS::glm.nb()`.
#'
#' These work on the fit's device, or on any other if the machine lacks that one: `fitted()`,
#' `predict()`, `hatvalues()`, `vcov()`, `confint()`, `anova()`, `drop1()`, `add1()`, `step()`,
#' [gpu_effects()] and `sandwich::vcovHC()`. What reads `qr` or `model.matrix()`, as `dfbeta()` and
#' `sandwich::vcovCL()` do, expands the model matrix in R's memory.
#'
#' `confint()` solves for the ends of the profile-likelihood interval, which `glm()`'s method
#' interpolates. An end that does not exist is infinite. With `vcov` it gives Wald intervals. What
#' works on terms needs a fit that was made from a formula.
#'
#' @section Robust covariances:
#' The types `"HC0"` to `"HC3"` are those of `sandwich::vcovHC()`. With `cluster` the result is that
#' of `sandwich::vcovCL()`: the type is `"HC0"` or `"HC1"`, and `G` clusters give the factor
#' `G / (G - 1)`. Rows of weight 0, and levels without rows, are not counted. Clustering in several
#' ways can give negative eigenvalues. They are set to 0, as by `fix = TRUE`, with a warning.
#' If a row has a hat value of 1, `"HC2"` and `"HC3"` are undefined, and give `NaN` with a warning.
#'
#' `"bootstrap"` draws rows, or whole clusters, with replacement, and gives the covariance of the
#' replicates' coefficients. It follows [set.seed()]. When the units times the replicates are more
#' than about 8 million, each unit gets an independent Poisson count with mean 1.
#'
#' @param object A fit.
#' @param newdata A data frame or, for a fit from a matrix, a matrix with the same columns.
#' @param type For `predict()`, as in [predict.glm()]. For `vcov()`, `"model"`, `"HC0"`, `"HC1"`,
#'   `"HC2"`, `"HC3"` or `"bootstrap"`. The default is `"model"`, or `"HC0"` with `cluster`.
#' @param se.fit,dispersion,terms,na.action,complete,correlation As for a `glm`.
#' @param offset The offset of `newdata`, where the fit's own cannot be computed from that: in a fit
#'   from a matrix, or after `offset = train$exposure`.
#' @param cluster A one-sided formula of variables in the fit's data, or a vector or data frame with
#'   a value for each row. Each term is one way of clustering: `~ firm + year` has two, and
#'   `~ firm:year` has one, with a cluster for each pair. The variables are read as they are now, if
#'   the model's own variables show that the rows have not moved.
#' @param replicates The number of bootstrap replicates.
#' @param vcov A covariance matrix of the coefficients to use in place of the model's, or a function
#'   that gives one for the fit.
#' @param parm The names or positions of coefficients. The default is all.
#' @param level The confidence level.
#' @param ... Not used. An argument there that asks for another covariance, such as `cluster` in
#'   `summary()`, is an error.
#' @return What the same call returns for a `glm`.
#' @name gpu_glm-methods
#' @aliases gpu_logit_mle
#' @examples
#' fit <- gpu_glm(case ~ spontaneous + induced + age, binomial, infert)
#' confint(fit)
#' drop1(fit, test = "LRT")
#' clustered <- vcov(fit, cluster = ~stratum)
#' summary(fit, vcov = clustered)
#' predict(fit, infert[1:3, ], type = "response", se.fit = TRUE, vcov = clustered)
NULL

#' @export
print.gpu_glm <- function(x, digits = max(3, getOption("digits") - 3), ...) {
  cat_call(x)
  cat("Coefficients:\n")
  print(format(x$coefficients, digits = digits), print.gap = 2, quote = FALSE)
  cat_deviances(x, digits)
  cat("Fitted on ", describe_place(x), "\n", sep = "")
  invisible(x)
}

cat_deviances <- function(x, digits) {
  shown <- function(values) format(values, digits = max(5, digits + 1))
  cat("\n", sprintf(
    "%s deviance: %s  on %s  degrees of freedom\n", c("    Null", "Residual"),
    shown(c(x$null.deviance, x$deviance)), format(c(x$df.null, x$df.residual))
  ), sep = "")
  cat_missing(x)
  cat("AIC: ", shown(x$aic), "\n", sep = "")
  if (!is.null(x[["theta"]])) {
    cat("Theta: ", shown(x$theta), ", with standard error ", shown(x$SE.theta), "\n", sep = "")
  }
  if (length(x$diverging) > 0) {
    cat("The data are separated: there is no estimate of ", name_list(x$diverging), ".\n", sep = "")
  } else if (!x$converged) {
    cat("The fit did not converge.\n")
  }
}

#' @rdname gpu_glm-methods
#' @export
summary.gpu_glm <- function(object, dispersion = NULL, correlation = FALSE, ..., vcov = NULL) {
  refuse_other_covariance(give_vcov, ...)
  fit <- unclass(restored_fit(object))
  origin <- fit$origin
  is_estimated <- is.null(dispersion) && is.na(fixed_dispersion(origin$estimate$likelihood))
  dispersion <- dispersion %||% fit$dispersion
  aliased <- is.na(fit$coefficients)
  estimates <- fit$coefficients[!aliased]
  square <- list(dim = rep(fit$rank, 2), dimnames = rep(list(names(estimates)), 2))
  covariance <- function(scale) {
    lazy_element(origin, "covariance", fit$rank^2, square, scale = scale)
  }
  scaled <- if (is.null(vcov)) covariance(dispersion) else given_covariance(object, vcov)
  root <- fit$covariance_root
  errors <- sqrt(
    if (is.null(vcov)) dispersion * .rowSums(root^2, nrow(root), ncol(root)) else diag(scaled)
  )
  ratios <- estimates / errors
  freedom <- if (!is_estimated) Inf else if (fit$df.residual > 0) fit$df.residual else NaN
  table <- cbind(estimates, errors, ratios, 2 * pt(-abs(ratios), freedom))
  tests <- if (is_estimated) c("t value", "Pr(>|t|)") else c("z value", "Pr(>|z|)")
  dimnames(table)[[2]] <- c("Estimate", "Std. Error", tests)
  shared <- c(
    "call", "terms", "family", "deviance", "contrasts", "df.residual", "null.deviance", "df.null",
    "iter", "na.action", "converged", "diverging", "device", "theta", "SE.theta", "twologlik",
    "precision"
  )
  summary <- c(fit[shared[shared %in% names(fit)]], list(
    aic = cpp_force(fit$aic), deviance.resid = lazy_deviance_residuals(fit), coefficients = table,
    aliased = aliased, dispersion = dispersion,
    df = c(fit$rank, fit$df.residual, length(aliased)), cov.unscaled = covariance(1),
    cov.scaled = scaled, has_own_vcov = !is.null(vcov),
    correlation = if (correlation) cov2cor(scaled)
  ))
  class(summary) <- c(
    if (inherits(object, "gpu_logit_mle")) "summary.gpu_logit_mle", "summary.gpu_glm", "summary.glm"
  )
  summary
}

lazy_deviance_residuals <- function(fit) {
  omitted <- fit[["na.action"]]
  names <- attr(fit$fitted.values, "names")
  is_padded <- inherits(omitted, "exclude")
  if (is_padded) names <- names(naresid(omitted, setNames(logical(fit$rows), names)))
  rows <- as.double(fit$rows) + if (is_padded) length(omitted) else 0
  lazy_element(fit$origin, "deviance.resid", rows, list(names = names), omitted = omitted)
}

# With a row of NA for each aliased coefficient.
complete_table <- function(summary) {
  table <- matrix(NA_real_, length(summary$aliased), 4)
  dimnames(table) <- list(names(summary$aliased), colnames(summary$coefficients))
  table[!summary$aliased, ] <- summary$coefficients
  table
}

#' @export
print.summary.gpu_glm <- function(x, digits = max(3, getOption("digits") - 3), ...) {
  cat_call(x)
  undefined <- if (any(x$aliased)) {
    paste0(" (", sum(x$aliased), " not defined because of singularities)")
  }
  cat("Coefficients:", undefined, "\n", sep = "")
  table <- complete_table(x)
  if (nrow(table) > 0) printCoefmat(table, digits = digits, na.print = "NA", ...)
  if (isTRUE(x$has_own_vcov)) cat("The standard errors are from the covariance that was given.\n")
  cat(
    "\n(Dispersion parameter for ", x$family$family, " family taken to be ", format(x$dispersion),
    ")\n", sep = ""
  )
  cat_deviances(x, digits)
  cat("\nNewton iterations: ", x$iter, ", on ", describe_place(x), "\n", sep = "")
  if (!is.null(x$correlation)) {
    cat("\nCorrelation of coefficients:\n")
    print(round(x$correlation, 2))
  }
  invisible(x)
}

#' @export
logLik.gpu_glm <- function(object, ...) {
  further <- further_parameters(origin_of(object)$estimate$likelihood)
  # From R 4.3 on, a family says that its dispersion is free, and a quasi family's then counts too.
  count <- object$rank + max(further, anyNA(object$family[["dispersion"]]))
  structure(count - object$aic / 2, nobs = object$rows, df = count, class = "logLik")
}

#' @export
extractAIC.gpu_glm <- function(fit, scale = 0, k = 2, ...) {
  rank <- fit$rows - fit$df.residual
  c(rank, fit$aic + (k - 2) * rank)
}
