#' Posterior samples
#'
#' Methods for a fit from [gpu_logit_fit()] with `method = "nuts"`. Estimates are posterior means,
#' and intervals are central.
#'
#' * `as.matrix()` gives the draws by coefficients, chain after chain, and `as.array()` the draws
#'   by chains by coefficients. `posterior::as_draws_array()` and its siblings take the fit, and so
#'   do the `mcmc_` plots of bayesplot.
#' * `coef()`, `vcov()`, `confint()` and `summary()` describe the coefficients. The summary has
#'   rank-normalised R-hat and the bulk and tail effective sample sizes, as in the posterior
#'   package.
#' * `fit$sampler` is an array of draws by chains by `lp__`, `accept_stat__`, `stepsize__`,
#'   `treedepth__`, `n_leapfrog__`, `divergent__` and `energy__`, which mean what they do in Stan.
#' * `predict()` and `fitted()` average over the draws, so a predicted response is the mean
#'   probability. They work through the rows in blocks, and need no GPU.
#' * rstantools' `posterior_linpred()`, `posterior_epred()`, `posterior_predict()` and `log_lik()`
#'   take the fit and `newdata`, and return draws by rows. If the fit's offset or weights are not
#'   columns of `newdata`, they ask for `offset =` or `weights =`. `loo::loo()` takes one row at a
#'   time.
#' * `AIC()`, `logLik()` and `anova()` refuse the fit, which is not a maximum.
#'
#' @param object,x A fit.
#' @param type For `predict()`, the scale. For `plot()`, each chain's trace or the intervals.
#' @param interval `"credible"` for an interval of each row's linear predictor or probability.
#' @param se.fit Whether to return the posterior standard deviations too.
#' @param level The probability of an interval.
#' @param parm The names or positions of coefficients. The default is all, or the first 12 traces.
#' @param na.action What to do with missing values in `newdata`.
#' @inheritParams gpu_glm-methods
#' @return `predict()` returns a vector or, with an interval, a matrix of `fit`, `lwr` and `upr`;
#'   with `se.fit`, a list of that and `se.fit`. `confint()` returns a matrix. `summary()` returns a
#'   list whose `coefficients` is the printed table.
#' @name gpu_logit_nuts
#' @examples
#' fit <- gpu_logit_fit(case ~ spontaneous + induced, infert, method = "nuts", seed = 1)
#' summary(fit)
#' mean(as.matrix(fit)[, "induced"] > 0)
#' predict(fit, data.frame(spontaneous = 0:2, induced = 0), "response", interval = "credible")
#' plot(fit)
NULL

#' @export
as.array.gpu_logit_nuts <- function(x, ...) {
  x$draws
}

#' @export
as.matrix.gpu_logit_nuts <- function(x, ...) {
  names <- dimnames(x$draws)$variable
  matrix(x$draws, ncol = length(names), dimnames = list(NULL, names))
}

#' @export
as.data.frame.gpu_logit_nuts <- function(x, ...) {
  as.data.frame(as.matrix(x), ...)
}

#' @exportS3Method posterior::as_draws
as_draws.gpu_logit_nuts <- function(x, ...) {
  posterior::as_draws_array(x$draws)
}

#' @export
vcov.gpu_logit_nuts <- function(object, ...) {
  cov(as.matrix(object))
}

#' @rdname gpu_logit_nuts
#' @export
confint.gpu_logit_nuts <- function(object, parm = NULL, level = 0.95, ...) {
  draws <- as.matrix(object)[, select_coefficients(object, parm), drop = FALSE]
  intervals <- column_intervals(draws, level)
  dimnames(intervals) <- list(colnames(draws), interval_names(level))
  intervals
}

column_intervals <- function(draws, level) {
  ends <- interval_ends(level)
  t(vapply(seq_len(ncol(draws)), function(j) {
    if (anyNA(draws[, j])) c(NA, NA) else quantile(draws[, j], ends, names = FALSE)
  }, numeric(2)))
}

#' @rdname gpu_logit_nuts
#' @export
summary.gpu_logit_nuts <- function(object, level = 0.95, ...) {
  table <- cbind(
    mean = object$coefficients, sd = apply(as.matrix(object), 2, sd),
    confint(object, level = level), object$convergence
  )
  shared <- c("call", "na.action", "prior", "intercept", "sampling", "device", "weighted_rows")
  structure(
    c(unclass(object)[intersect(shared, names(object))], list(
      coefficients = table, problems = unname(sampling_problems(object))
    )),
    class = "summary.gpu_logit_nuts"
  )
}

#' @export
print.summary.gpu_logit_nuts <- function(x, digits = 3, ...) {
  cat_call(x)
  cat_priors(x$prior, rownames(x$coefficients), x$intercept)
  sampling <- lapply(x$sampling, whole_number)
  cat(
    "\nNUTS on ", x$device, ": ", whole_number(x$weighted_rows), " rows; ", sampling$chains,
    if (x$sampling$chains == 1) " chain" else " chains", " of ", sampling$warmup, " warm-up and ",
    sampling$draws, " kept draws\n",
    sep = ""
  )
  cat_missing(x)
  table <- x$coefficients
  cat("\n")
  print(quote = FALSE, right = TRUE, cbind(
    formatC(table[, 1:4, drop = FALSE], digits, format = "g", flag = "#"),
    formatC(table[, 5, drop = FALSE], 3, format = "f"),
    formatC(table[, 6:7, drop = FALSE], 0, format = "f")
  ))
  for (problem in x$problems) writeLines(c("", strwrap(problem)))
  invisible(x)
}

#' @export
print.gpu_logit_nuts <- function(x, ...) {
  print(summary(x), ...)
  invisible(x)
}

stop_not_maximum <- function(what) {
  stop_input(
    what, " needs a maximum-likelihood fit, but this is a posterior sample. Compare such ",
    "models with `loo::loo()`, or fit with `method = \"mle\"`."
  )
}

#' @export
logLik.gpu_logit_nuts <- function(object, ...) {
  stop_not_maximum("`logLik()`, `AIC()` or `BIC()`")
}

#' @export
deviance.gpu_logit_nuts <- function(object, ...) {
  stop_not_maximum("`deviance()`")
}

#' @export
extractAIC.gpu_logit_nuts <- function(fit, scale, k = 2, ...) {
  stop_not_maximum("`step()` or `drop1()`")
}

#' @export
anova.gpu_logit_nuts <- function(object, ...) {
  stop_not_maximum("`anova()`")
}
