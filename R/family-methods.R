#' Methods for a fit with a family of `gpu_family()`
#'
#' A maximum has the methods of a [gpu_fit], and those below. It also takes `nobs()`, `BIC()`,
#' `drop1()`, `step()`, `simulate()`, `augment()`, `concordance()`, [gpu_effects()], emmeans, and
#' the covariances of sandwich. A posterior has the methods of a [gpu_posterior] and [its
#' workflow][gpu_posterior-workflow], and its `predict()` takes these types too. Categories are
#' numbered from 1 in `posterior_predict()`, and new survival times are not censored.
#'
#' @section Predictions:
#' The first `type` of each family is its default.
#'
#' * Ordinal and multinomial: `"response"` or `"prob"` for a matrix with the probability of each
#'   category, and `"class"` for the likeliest. An ordinal model also has `"cumulative"`.
#' * Zero-inflated and hurdle: `"response"` for the mean, `"count"` for that of the count
#'   distribution alone, `"prob"` for the probability of each count in `at`, `"zero"`, `"variance"`
#'   and `"theta"`.
#' * Beta and Student's t: `"response"` for the mean, `"variance"`, and `"phi"` or `"sigma"`.
#' * Weibull, log-normal and log-logistic: `"response"`, which is the exponential of the predictor
#'   as in `survreg()`, `"mean"`, `"quantile"` at `p`, `"survival"` and `"hazard"` at `times`, and
#'   `"scale"`. `posterior_epred()` gives the mean.
#' * Cox: `"lp"`, `"risk"`, and `"survival"` at `times`.
#' * Your own: `"response"`, and the name of any parameter.
#'
#' Every family also has `"link"`, which is its main predictor. As in pscl, `"zero"` is the
#' probability of an extra zero in a zero-inflated model. In a hurdle model it is the probability of
#' a count above 0, divided by that under the count distribution alone. A Cox model's predictor is
#' 0 at the weighted means of the columns that are not indicators, in every stratum.
#'
#' `plot()` draws a survival curve for each row of `newdata`. Without that, it draws the curve at
#' the means of the columns, for each stratum. `survival::survfit(fit, newdata)` gives a Cox model's
#' curves with their confidence limits.
#'
#' [gpu_effects()] averages the first type. For categories its table has a column `group`. For a Cox
#' model, a difference is one of the log hazard, and a ratio is one of the risks. `emmeans()` takes
#' any type as its `mode`. Its default is `"prob"` for a multinomial, `"response"` for counts,
#' `"latent"` for an ordinal model, and otherwise `"link"`.
#'
#' @section Errors and intervals:
#' Standard errors come from the observed information. `vcov()` with `type` or `cluster` gives those
#' of `sandwich::vcovCL()`, which are larger than survival's by the factor for few clusters.
#' `summary()`, `confint()`, `tidy()`, `predict()` and [gpu_effects()] take such a matrix as `vcov`.
#' By default, `confint()` profiles the likelihood for an ordinal family or your own, and gives
#' Wald's intervals for the others, as their usual packages do. Weights are sampling weights to the
#' robust errors, so repeat the rows that frequencies stand for.
#'
#' `anova()` of one fit adds the terms of its formula in turn, and `drop1()` and `car::Anova()`
#' leave them out. All three use likelihood ratios. A term leaves every part whose formula has a
#' `.`, as `zero` has by default.
#'
#' @param object,x A fit.
#' @param newdata A data frame, or a matrix for a fit from a matrix. The default is the fit's rows.
#' @param type For `predict()`, see the section on predictions. For `vcov()`, `"model"`, `"HC0"` or
#'   `"HC1"`. For `residuals()`, `"response"`, or `"pearson"` if the family has a variance. A Cox
#'   model has `"martingale"`, `"deviance"`, `"score"`, `"dfbeta"`, `"schoenfeld"` and
#'   `"scaledsch"`. Plot the last against time to check that hazards are proportional. The first of
#'   each list is the default.
#' @param se.fit Whether to return the standard errors too.
#' @param times,p,at The times, probabilities or counts at which to predict.
#' @param na.action What to do with missing values in `newdata`.
#' @param offset The offset of `newdata`, if the fit's own cannot be computed from it.
#' @param vcov A covariance of the coefficients, or a function that gives it for a fit.
#' @param complete Whether to keep the rows and columns of aliased coefficients.
#' @param cluster A formula such as `~ firm + year`, or values for the rows, as for
#'   [gpu_glm-methods].
#' @param legend The curves' labels, `TRUE` for the names of the rows, or `FALSE` for none.
#' @param ... For `plot()`, graphical parameters.
#' @return `predict()` returns a vector, or a matrix with a column for each category, time,
#'   probability or count. With `se.fit` it returns a list of `fit` and `se.fit`. `plot()` returns
#'   its curves invisibly.
#' @name gpu_family-methods
#' @examplesIf requireNamespace("survival", quietly = TRUE)
#' library(survival)
#' fit <- gpu_glm(Surv(time, status) ~ age + sex, gpu_family("cox"), lung)
#' summary(fit, vcov = vcov(fit, type = "HC0"))
#' patients <- data.frame(age = 60, sex = 1:2, row.names = c("Man", "Woman"))
#' predict(fit, patients, "survival", times = c(180, 365))
#' plot(fit, patients)
NULL

#' @export
#' @rawNamespace S3method(formula, gpu_family_posterior, formula.gpu_family_fit)
formula.gpu_family_fit <- function(x, ...) {
  require_formula(x, "This")
  x$formula
}

#' @export
#' @rawNamespace S3method(terms, gpu_family_posterior, terms.gpu_family_fit)
terms.gpu_family_fit <- function(x, ...) {
  require_formula(x, "This")
  x$main_terms
}

#' @export
#' @rawNamespace S3method(family, gpu_family_fit, family.gpu_glm)
#' @rawNamespace S3method(weights, gpu_family_fit, weights.gpu_posterior)
nobs.gpu_family_fit <- function(object, ...) {
  object$nobs
}

#' @export
#' @rawNamespace S3method(model.matrix, gpu_family_posterior, model.matrix.gpu_family_fit)
model.matrix.gpu_family_fit <- function(object, ...) {
  x <- model.matrix.gpu_glm(object, ...)
  columns <- object$layout$parts[[main_parts(object$layout)[[1]]]]$columns
  structure(x[, columns, drop = FALSE], assign = attr(x, "assign")[columns])
}

#' @export
extractAIC.gpu_family_fit <- function(fit, scale = 0, k = 2, ...) {
  c(fit$df, k * fit$df - 2 * fit$loglik)
}

#' @export
deviance.gpu_family_fit <- function(object, ...) {
  -2 * object$loglik
}

#' @export
summary.gpu_family_fit <- function(object, ...) {
  found <- NextMethod()
  found$heading <- family_heading(object, any(c("vcov", "type", "cluster") %in% ...names()))
  if (object$family$family == "cox") {
    table <- found$coefficients
    found$hazard_ratios <- exp(table[, 1] + outer(table[, 2], c(0, qnorm(c(0.025, 0.975)))))
    dimnames(found$hazard_ratios) <- list(rownames(table), c("Hazard ratio", interval_names(0.95)))
    found$ratio_test <- 2 * (object$loglik - object[["null_loglik"]])
  }
  found
}

family_heading <- function(fit, has_other_errors = FALSE) {
  missing <- naprint(fit$na.action)
  c(
    paste("Family:", describe_family(fit$family)),
    paste0(
      whole_number(fit$weighted_rows), " rows",
      if (fit$family$family == "cox") paste0(", ", whole_number(fit$nobs), " events"),
      if (nzchar(missing)) paste0(" (", missing, ")")
    ),
    if (!has_other_errors && !is.null(fit[["errors"]])) paste0("The errors are ", fit$errors, ".")
  )
}

#' @export
print.gpu_family_fit <- function(x, ...) {
  print.gpu_fit(replace(x, "heading", list(family_heading(x))), ...)
  invisible(x)
}

#' @export
confint.gpu_family_fit <- function(object, parm = NULL, level = 0.95, method = NULL, ...,
                                   vcov = NULL) {
  is_plain <- is.null(vcov) && is.null(object[["errors"]])
  usual <- if (is_plain) definition_of(origin_of(object)$estimate$likelihood)$intervals
  confint.gpu_fit(object, parm, level, method %||% usual %||% "wald", ..., vcov = vcov)
}

# nolint start: object_name_linter, object_length_linter.
#' @export
profile_intervals.gpu_family_fit <- function(fit, chosen, z) {
  # nolint end
  estimate <- family_estimate(fit)
  if (!is.null(fit$family$fn)) check_same_likelihood(fit, estimate)
  own <- which(estimate$is_estimated)
  upper <- rep(Inf, length(own))
  for (part in estimate$definition$parts) upper[names(own) %in% part$lone] <- part$most
  covariance <- from_root(fit$covariance_root)
  scales <- tcrossprod(sqrt(pmax(diag(covariance), 1e-300)))
  like <- list(
    par = fit$coefficients[own], vcov = vcov(fit, FALSE, type = "model"), loglik = fit$loglik,
    hessian = -solve(covariance / scales + diag(1e-14, length(own))) / scales,
    model = list(lower = rep(-Inf, length(own)), upper = upper), control = fit$control
  )
  model <- local_model(origin_of(fit))
  ends <- matrix(NA_real_, length(chosen), 2)
  ends[chosen %in% own, ] <- with_family_objective(
    model, estimate$definition, fit$layout, plain_bases(fit$layout, estimate$is_estimated),
    block_device(model, estimate$device),
    function(objective) profile_ends(like, objective, match(chosen[chosen %in% own], own), z)
  )
  ends
}

#' @export
#' @rawNamespace S3method(sigma, gpu_family_posterior, sigma.gpu_family_fit)
sigma.gpu_family_fit <- function(object, ...) {
  name <- intersect(c("sigma", "scale"), names(object$layout$parts))
  part <- if (length(name) > 0) object$layout$parts[[name[[1]]]]
  if (!identical(part$columns, 1L) || length(part$offsets) > 0 || part$has_offset) {
    stop_input("This model has no one `sigma` or `scale` for all its rows.")
  }
  link <- if (is.null(object$family$fn)) "log" else object$family$link[[name[[1]]]]
  mean(inverse_links[[link]](coefficient_draws(object)[, part$places]))
}

# One row for a maximum.
coefficient_draws <- function(fit) {
  if (is_posterior(fit)) as.matrix(fit) else rbind(fit$coefficients)
}
