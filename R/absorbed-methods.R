#' Absorbed fixed effects
#'
#' `gpu_glm(y ~ x | person + year, family, data)` gives each level of the factors after the bar an
#' effect of its own, without a column for it. So a factor may have millions of levels. `a^b` has a
#' level for each pair of values. The bar and the `^` are those of the fixest package. Every family
#' of [glm()] works, and so does [gpu_negbin()], with weights and offsets.
#'
#' The slopes and their plain standard errors are those of `glm()` with a column for each level.
#' A predictor that the effects explain, such as a person's sex beside `person`, is aliased and
#' has the coefficient `NA`. With few rows in each level, the slopes of most families other than the
#' normal and the Poisson are biased, however many levels there are. That is the incidental
#' parameter problem, and no correction is made for it.
#'
#' For an event study, make a factor of the time to treatment, in which the untreated rows have the
#' base period too, and make that its first level. A product such as `period:treated` would leave
#' the choice of the base to the aliasing. Compute any lags before the fit.
#'
#' Instruments, varying slopes, [group terms][gpu_multilevel] beside absorbed effects, shards,
#' `start`, the families of [gpu_family()] and `method = "bayes"` are input errors. The default of
#' `maxit` is 100. The CPU stands in for a card that lacks doubles or the memory.
#'
#' @section Dropped rows:
#' A row that is alone in its level, a singleton, says nothing about the slopes. Nor do the rows of
#' a level whose effect would be infinite, such as a person whose counts are all 0. Both are dropped
#' until none is left, and a message of class `gpubase_dropped_message` counts them. Rows with the
#' weight 0 are dropped too. `nobs()` counts the others, and `fitted()` and `residuals()` have only
#' those, unless `na.action = na.exclude` asks for `NA` in their places.
#'
#' @section Standard errors:
#' `vcov()`, `summary()`, `confint()`, `tidy()`, `lmtest::coeftest()` and `car::linearHypothesis()`
#' take `type` and `cluster`. The estimators of sandwich cannot count the effects, and are errors.
#'
#' * By default the errors are the plain ones. They count the true number of free effects, which
#'   is smaller if the design falls into unconnected parts or one factor is nested in another.
#'   With three or more large and tangled factors that number may be out of reach. It is then
#'   bounded by their pairs, and the fit says so.
#'   fixest's `"iid"` errors count the levels, less one for each factor after the first. They also
#'   have a factor of \eqn{(n - 1) / (n - K)} where the dispersion is 1, which `glm()` does not.
#' * `type = "HC1"` gives fixest's `"hetero"` errors, and `cluster = ~ firm` or
#'   `cluster = ~ firm + year` its clustered ones, at the defaults of its version 0.14. The variance
#'   has the factors \eqn{G / (G - 1)} for the fewest clusters of any way, and
#'   \eqn{(n - 1) / (n - K)}. \eqn{K} counts the slopes and the levels as above, without the factors
#'   that are nested in clusters. If `cluster` names only absorbed factors, just those count as
#'   nested. `sandwich::vcovCL()` on a `glm()` counts all effects, so its errors are larger.
#' * `type = "HC0"` leaves out the factor that has \eqn{K}.
#'
#' Tests use Student's t if the dispersion is estimated, with \eqn{G - 1} degrees of freedom under
#' `cluster`. A matrix that is given as `vcov` has the residual degrees of freedom instead. With
#' `gpu_negbin()`, the errors take theta as known, as those of `MASS::glm.nb()` do,
#' whereas `fixest::fenegbin()` uses the observed information of all parameters.
#'
#' @section Other methods:
#' * `summary()` shows the slopes, the numbers of levels, and for a linear model \eqn{R^2} and the
#'   within \eqn{R^2}.
#' * `nlme::fixef()` gives a vector of effects for each factor. The first level of each factor after
#'   the first has the effect 0. In a design with several parts, effects can be compared only
#'   within a part.
#' * `predict()` gives `NA` for a new level, for one that was dropped, and for levels from different
#'   parts of the design. Predictions have no standard errors.
#' * `update()` changes each side of the bar by itself: `. ~ . + z` adds a predictor,
#'   `. ~ . | . + firm` adds a factor, and `. ~ . | 0` drops them all.
#' * `anova()` tests the terms in turn, or compares nested fits of the same rows. It assumes plain
#'   errors. `confint(method = "profile")` does too.
#' * [gpu_effects()] and emmeans average over the fit's own levels, so not over dropped rows.
#'   What the effects add to their
#'   errors is always the plain variance.
#' * `logLik()`, `AIC()`, `BIC()`, `deviance()`, `sigma()`, `drop1()`, and broom's `glance()` and
#'   `augment()`
#'   work as for other models.
#'
#' @param object A fit with absorbed effects, which has the classes `gpu_absorbed_fit` and
#'   [gpu_fit].
#' @param complete Whether aliased slopes have rows and columns of `NA`.
#' @param type For the errors, `"model"`, `"HC0"` or `"HC1"`. For `predict()`, `"link"` or
#'   `"response"`.
#' @param cluster A formula such as `~ firm + year`, a vector with a value for each row of the data,
#'   or a list of such vectors.
#' @param vcov Another covariance of the slopes, or a function that gives one.
#' @param newdata A data frame with the predictors and the absorbed factors.
#' @param offset The offset of the new rows, if it cannot be computed from `newdata`.
#' @param ... For `summary()`, `type` and `cluster`.
#' @return `vcov()` returns a matrix, `predict()` a vector, and `summary()` a list with the printed
#'   `coefficients`, the numbers of `levels`, `r_squared` and `within_r_squared`.
#' @name gpu_absorbed
#' @examples
#' fit <- gpu_glm(weight ~ I(Time * (Diet != 1)) | Chick + Time, data = ChickWeight)
#' summary(fit, cluster = ~Chick)
#' head(nlme::fixef(fit)$Time)
#'
#' seizures <- gpu_glm(y ~ V4 | subject, poisson, MASS::epil)
#' confint(seizures, cluster = ~subject)
NULL

#' @rdname gpu_absorbed
#' @export
summary.gpu_absorbed_fit <- function(object, ..., vcov = NULL) {
  errors <- slope_errors(object, vcov, ...)
  ratios <- object$coefficients / errors$errors
  table <- cbind(object$coefficients, errors$errors, ratios, 2 * pt(-abs(ratios), errors$df))
  letter <- if (is.finite(errors$df)) "t" else "z"
  colnames(table) <- c(
    "Estimate", "Std. Error", paste(letter, "value"), paste0("Pr(>|", letter, "|)")
  )
  structure(class = "summary.gpu_absorbed_fit", c(absorbed_outline(object, errors$text), list(
    coefficients = table, df = errors$df, levels = object$levels, dispersion = object$dispersion,
    r_squared = object$r_squared, within_r_squared = object$within_r_squared
  )))
}

# As absorbed_errors(), with the `errors` of all slopes.
slope_errors <- function(fit, vcov, ..., type = NULL, cluster = NULL) {
  found <- absorbed_errors(fit, vcov, type = type, cluster = cluster, ...)
  check_no_dots(...)
  c(found, list(errors = standard_errors(fit, found$covariance)))
}

# What is printed around the slopes.
absorbed_outline <- function(fit, errors = NULL) {
  absorbed <- origin_of(fit)$absorbed
  missing <- naprint(fit$na.action)
  aliased <- names(which(is.na(fit$coefficients)))
  list(
    call = fit$call,
    heading = c(
      paste("Family:", fit$family$family, "with the", fit$family$link, "link"),
      paste0(whole_number(fit$nobs), " rows", if (nzchar(missing)) paste0(" (", missing, ")")),
      describe_dropped(absorbed$reasons),
      paste(
        "Absorbed:", toString(paste0(names(fit$levels), " (", whole_number(fit$levels), " levels)"))
      ),
      if (!is.null(errors)) paste("Standard errors:", errors)
    ),
    figures = c(
      `R-squared` = fit$r_squared, `Within R-squared` = fit$within_r_squared,
      theta = fit[["theta"]],
      Dispersion = if (has_dispersion(origin_of(fit)$estimate$likelihood)) fit$dispersion,
      Deviance = fit$deviance, `Residual df` = fit$df.residual,
      AIC = if (is.finite(fit$loglik)) AIC(fit)
    ),
    notes = c(
      if (length(aliased) > 0) {
        paste0("The effects or other terms explain ", name_list(aliased), ".")
      },
      if (!absorbed$redundancy$is_exact) "The residual degrees of freedom may be a little higher.",
      fit$problem, paste0("Device: ", fit$device, "; iterations: ", fit$iter)
    )
  )
}

cat_absorbed <- function(outline, digits, print_slopes) {
  cat_heading(outline)
  if (NROW(outline$coefficients) > 0) print_slopes(outline$coefficients) else cat("No slopes\n")
  figures <- vapply(outline$figures, format, "", digits = digits + 1, scientific = 5)
  writeLines(
    c("", strwrap(c(paste0(names(figures), ": ", figures, collapse = "; "), outline$notes)))
  )
}

#' @export
print.gpu_absorbed_fit <- function(x, digits = max(3, getOption("digits") - 3), ...) {
  outline <- c(absorbed_outline(x), x["coefficients"])
  cat_absorbed(outline, digits, function(values) print(values, digits = digits))
  invisible(x)
}

#' @export
print.summary.gpu_absorbed_fit <- function(x, digits = max(3, getOption("digits") - 3), ...) {
  cat_absorbed(x, digits, function(table) printCoefmat(table, digits, ...))
  invisible(x)
}

#' @export
formula.gpu_absorbed_fit <- function(x, ...) {
  x$formula
}

#' @export
sigma.gpu_absorbed_fit <- function(object, ...) {
  sqrt(object$deviance / object$df.residual)
}

#' @export
#' @rawNamespace S3method(extractAIC, gpu_absorbed_fit, extractAIC.gpu_family_fit)
nobs.gpu_absorbed_fit <- function(object, ...) {
  object$nobs
}
