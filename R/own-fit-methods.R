#' Methods for a maximum of a likelihood
#'
#' These are for a fit from [gpu_mle()]. One from [gpu_glm()] with a [gpu_family()] has them too,
#' and [more][gpu_family-methods].
#'
#' * `coef()`, `vcov()`, `summary()`, `logLik()`, `AIC()`, `update()`, and `tidy()` and `glance()`
#'   of broom work as for other models. The tests in `summary()` are Wald's.
#' * `confint()` profiles the likelihood, so it runs the function again. An end that the profile
#'   does not reach is the parameter's bound, or else `NA`.
#' * `anova()` compares nested fits by their likelihood ratio.
#' * A function does not say how many observations it has, so `nobs()` and `BIC()` are errors. Use
#'   `AIC(fit, k = log(n))`.
#'
#' @param object,x A fit.
#' @param parm The names or positions of parameters. The default is all.
#' @param level The confidence level.
#' @param method `"profile"`, which is the default, or `"wald"` for intervals from the standard
#'   errors.
#' @param vcov Another covariance of the estimates, for Wald's tests and intervals.
#' @param ... For `anova()`, further fits.
#' @return `confint()` returns a matrix, `anova()` a table, and `summary()` a list whose
#'   `coefficients` is the printed table.
#' @name gpu_fit
#' @examples
#' gamma <- function(par, x) -sum(dgamma(x, par[["shape"]], par[["rate"]], log = TRUE))
#' fit <- gpu_mle(c(shape = 1, rate = 1), gamma, x = precip, lower = 0)
#' confint(fit)
#' exponential <- update(fit, lower = c(1, 0), upper = c(1, Inf))
#' anova(exponential, fit)
NULL

#' @export
vcov.gpu_fit <- function(object, ...) {
  refuse_other_covariance("A function has no rows to take them from.", ...)
  object$vcov
}

#' @export
logLik.gpu_fit <- function(object, ...) {
  structure(object$loglik, df = object$df, nobs = object[["nobs"]], class = "logLik")
}

#' @export
#' @rawNamespace S3method(BIC, gpu_mle, nobs.gpu_mle)
nobs.gpu_mle <- function(object, ...) {
  stop_input("A function does not say how many observations it has. Use `AIC(fit, k = log(n))`.")
}

#' @export
#' @rawNamespace S3method(fitted, gpu_mle, predict.gpu_mle)
#' @rawNamespace S3method(residuals, gpu_mle, predict.gpu_mle)
predict.gpu_mle <- function(object, ...) {
  stop_input(
    "A fit from `gpu_mle()` knows only its likelihood. Compute this from `coef(fit)`, or compare ",
    "fits with `anova()`."
  )
}

#' @rdname gpu_fit
#' @export
summary.gpu_fit <- function(object, ..., vcov = NULL) {
  errors <- standard_errors(object, vcov %||% stats::vcov(object, ...))
  z <- object$coefficients / errors
  table <- cbind(object$coefficients, errors, z, 2 * pnorm(-abs(z)))
  colnames(table) <- c("Estimate", "Std. Error", "z value", "Pr(>|z|)")
  shown <- c("call", "loglik", "df", "iter", "device", "derivatives", "at_bound", "message")
  structure(c(list(coefficients = table), unclass(object)[shown]), class = "summary.gpu_fit")
}

cat_maximum <- function(x, digits) {
  cat(
    "\nLog-likelihood: ", format(x$loglik, digits = digits + 3), " on ", x$df, " df; AIC: ",
    format(2 * (x$df - x$loglik), digits = digits + 3), "\n", x$iter, " iterations on ", x$device,
    " with ", x$derivatives, " derivatives\n", sep = ""
  )
  if (length(x$at_bound) > 0) cat("On a bound: ", name_list(x$at_bound), "\n", sep = "")
  writeLines(strwrap(x$message))
}

#' @export
print.summary.gpu_fit <- function(x, digits = max(3, getOption("digits") - 3), ...) {
  cat_heading(x)
  if (nrow(x$coefficients) > 0) printCoefmat(x$coefficients, digits, ...)
  if (length(x[["hazard_ratios"]]) > 0) {
    cat("\n")
    print(x$hazard_ratios, digits = digits)
  }
  if (length(x[["ratio_test"]]) > 0 && x$df > 0) {
    cat(
      "\nLikelihood ratio against no predictors: ", format(x$ratio_test, digits = digits), " on ",
      x$df, " df, p ", format.pval(pchisq(x$ratio_test, x$df, lower.tail = FALSE), digits), sep = ""
    )
  }
  cat_maximum(x, digits)
  invisible(x)
}

#' @rdname gpu_fit
#' @export
print.gpu_fit <- function(x, ...) {
  digits <- list(..., digits = max(3, getOption("digits") - 3))[["digits"]]
  cat_heading(x)
  print(x$coefficients, digits = digits)
  cat_maximum(x, digits)
  invisible(x)
}

#' @rdname gpu_fit
#' @export
confint.gpu_fit <- function(object, parm = NULL, level = 0.95, method = NULL, ..., vcov = NULL) {
  check_no_dots(...)
  chosen <- select_coefficients(object, parm)
  z <- qnorm(interval_ends(level))
  method <- method %||% if (is.null(vcov)) "profile" else "wald"
  is_wald <- check_choice(method, "method", c("profile", "wald")) == "wald"
  if (!is_wald && !is.null(vcov)) stop_input("`vcov` would be ignored by a profile.")
  ends <- if (is_wald) {
    errors <- standard_errors(object, vcov %||% object$vcov)
    object$coefficients[chosen] + outer(errors[chosen], z)
  } else {
    profile_intervals(object, chosen, z[[2]])
  }
  `dimnames<-`(ends, list(names(object$coefficients)[chosen], interval_names(level)))
}

#' @rdname gpu_fit
#' @export
anova.gpu_fit <- function(object, ...) {
  fits <- list(object, ...)
  if ("test" %in% names(fits) && fits$test %in% c("Chisq", "LRT")) fits$test <- NULL
  if (length(fits) < 2 || !all(vapply(fits, inherits, NA, "gpu_fit"))) {
    stop_input("`anova()` compares two or more nested fits from `gpu_mle()`.")
  }
  of_fits <- function(name) vapply(fits, `[[`, 0, name)
  ratio_tests(of_fits("loglik"), of_fits("df"), seq_along(fits), "Likelihood-ratio tests")
}

# Of each model against the one before it.
ratio_tests <- function(loglik, df, labels, heading) {
  gained <- c(NA, diff(df))
  ratio <- c(NA, 2 * diff(loglik)) * sign(gained)
  ratio[gained %in% 0] <- NA
  table <- data.frame(df, loglik, gained, ratio, pchisq(ratio, abs(gained), lower.tail = FALSE))
  dimnames(table) <- list(labels, c("Parameters", "logLik", "Df", "Chisq", "Pr(>Chisq)"))
  structure(table, heading = paste0(heading, "\n"), class = c("anova", "data.frame"))
}

# nolint start: object_name_linter.

#' @exportS3Method generics::tidy
tidy.gpu_fit <- function(x, conf.int = FALSE, conf.level = 0.95, exponentiate = FALSE, ...,
                         vcov = NULL) {
  check_no_dots(...)
  tidy_table(summary(x, vcov = vcov)$coefficients, conf.int, exponentiate, function() {
    confint(x, level = conf.level, vcov = vcov)
  })
}

#' @exportS3Method generics::glance
glance.gpu_fit <- function(x, ...) {
  tibble::tibble(logLik = x$loglik, AIC = AIC(x), df = x$df, converged = x$convergence == 0)
}

# nolint end
