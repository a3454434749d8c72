#' Maximum-likelihood fits
#'
#' A fit from [gpu_logit_fit()] with `method = "mle"` inherits from `glm`, and the functions that
#' take a `glm` take it: `summary()`, `coef()`, `vcov()`, `confint()`, `predict()`, `fitted()`,
#' `residuals()`, `weights()`, `hatvalues()`, `cooks.distance()`, `logLik()`, `AIC()`, `anova()`,
#' `drop1()`, `add1()`, `step()`, `update()` and `plot()`, and those of broom, sandwich and emmeans.
#'
#' The fit stores nothing for each row. Fitted values, residuals and the like, also as
#' `fit$fitted.values`, are computed by R from the data when asked for. They need no GPU, so a saved
#' fit predicts anywhere.
#'
#' `confint()`, `anova()`, `drop1()`, `add1()` and `step()` fit again, on the fit's device if the
#' machine has it. `confint()` solves for the ends of the profile-likelihood interval, which
#' `glm()`'s method interpolates; an end that does not exist is infinite. [confint.default()] gives
#' Wald intervals. What works on terms needs a fit that was made from a formula.
#'
#' @param object A fit.
#' @param newdata A data frame or, for a fit from a matrix, a matrix with the same columns.
#' @param type,se.fit,dispersion,terms,na.action As in [predict.glm()].
#' @param offset The offset of `newdata`, where the fit's own cannot be computed from that: in a fit
#'   from a matrix, or after `offset = train$exposure`.
#' @param parm The names or positions of coefficients. The default is all.
#' @param level The confidence level.
#' @param ... Not used.
#' @return What the same call returns for a `glm`.
#' @name gpu_logit_mle
#' @examples
#' fit <- gpu_logit_fit(case ~ spontaneous + induced + age, data = infert)
#' confint(fit)
#' drop1(fit, test = "LRT")
#' predict(fit, infert[1:3, ], type = "response", se.fit = TRUE)
NULL

#' @export
print.gpu_logit_mle <- function(x, digits = max(3, getOption("digits") - 3), ...) {
  cat_call(x)
  cat("Coefficients:\n")
  print(format(x$coefficients, digits = digits), print.gap = 2, quote = FALSE)
  cat_deviances(x, digits)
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
  if (length(x$diverging) > 0) {
    cat("The data are separated: there is no estimate of ", name_list(x$diverging), ".\n", sep = "")
  } else if (!x$converged) {
    cat("The fit did not converge.\n")
  }
}

#' @export
vcov.gpu_logit_mle <- function(object, complete = TRUE, dispersion = NULL, ...) {
  is_estimated <- !is.na(object$coefficients)
  size <- length(is_estimated)
  covariance <- matrix(NA_real_, size, size, dimnames = rep(list(names(is_estimated)), 2))
  covariance[is_estimated, is_estimated] <- (dispersion %||% 1) * tcrossprod(object$covariance_root)
  if (complete) covariance else covariance[is_estimated, is_estimated, drop = FALSE]
}

#' @export
summary.gpu_logit_mle <- function(object, dispersion = NULL, correlation = FALSE, ...) {
  dispersion <- dispersion %||% 1
  aliased <- is.na(object$coefficients)
  unscaled <- vcov(object, complete = FALSE)
  estimates <- object$coefficients[!aliased]
  errors <- sqrt(dispersion * diag(unscaled))
  table <- cbind(
    Estimate = estimates, `Std. Error` = errors, `z value` = estimates / errors,
    `Pr(>|z|)` = 2 * pnorm(-abs(estimates / errors))
  )
  shared <- c(
    "call", "terms", "deviance", "contrasts", "df.residual", "null.deviance", "df.null", "iter",
    "na.action", "converged", "diverging", "device"
  )
  structure(
    c(unclass(object)[intersect(shared, names(object))], list(
      family = binomial(), aic = object$aic, coefficients = table, aliased = aliased,
      dispersion = dispersion, df = c(object$rank, object$df.residual, length(aliased)),
      cov.unscaled = unscaled, cov.scaled = dispersion * unscaled,
      correlation = if (correlation) cov2cor(unscaled)
    )),
    class = c("summary.gpu_logit_mle", "summary.glm")
  )
}

# With a row of NA for each aliased coefficient.
complete_table <- function(summary) {
  table <- matrix(NA_real_, length(summary$aliased), 4)
  dimnames(table) <- list(names(summary$aliased), colnames(summary$coefficients))
  table[!summary$aliased, ] <- summary$coefficients
  table
}

#' @export
print.summary.gpu_logit_mle <- function(x, digits = max(3, getOption("digits") - 3), ...) {
  cat_call(x)
  undefined <- if (any(x$aliased)) {
    paste0(" (", sum(x$aliased), " not defined because of singularities)")
  }
  cat("Coefficients:", undefined, "\n", sep = "")
  table <- complete_table(x)
  if (nrow(table) > 0) printCoefmat(table, digits = digits, na.print = "NA", ...)
  cat_deviances(x, digits)
  cat("\nNewton iterations: ", x$iter, ", on ", toString(x$device), "\n", sep = "")
  if (!is.null(x$correlation)) {
    cat("\nCorrelation of coefficients:\n")
    print(round(x$correlation, 2))
  }
  invisible(x)
}

#' @export
logLik.gpu_logit_mle <- function(object, ...) {
  structure(object$rank - object$aic / 2, nobs = object$rows, df = object$rank, class = "logLik")
}

#' @export
extractAIC.gpu_logit_mle <- function(fit, scale = 0, k = 2, ...) {
  rank <- fit$rows - fit$df.residual
  c(rank, fit$aic + (k - 2) * rank)
}
