#' Posterior samples
#'
#' Methods for a fit from [gpu_glm()], [gpu_glm_fit()] or [gpu_logit_fit()] with `method = "bayes"`
#' or `"nuts"`. Estimates are posterior means, and intervals are central. [gpu_posterior-workflow]
#' lists the functions of other packages that take the fit. A fit from [gpu_sample()] has the
#' methods that need only its draws, and so has no predictions, `loo()` or `pp_check()`.
#'
#' * `as.matrix()` gives the draws by parameters, chain after chain, and `as.array()` the draws by
#'   chains by parameters. The coefficients come first, and then `sigma`, `shape`, `lambda` or
#'   `theta`. Both take the names of some as `pars`, and so do `summary()` and `print()`.
#' * `pairs()` plots the draws of the first eight parameters, or of `pars`, against each other.
#' * `coef()`, `vcov()` and `confint()` describe the coefficients, and `summary()` all parameters.
#'   The summary has rank-normalised R-hat and the bulk and tail effective sample sizes, as in the
#'   posterior package.
#' * `fit$algorithm` is `"independence"`, `"nuts"` or `"prior"`. If `method = "bayes"` ran NUTS,
#'   `fit$reason` says why.
#' * `fit$sampler` is an array of draws by chains by `lp__` and `accept_stat__`. NUTS adds
#'   `stepsize__`, `treedepth__`, `n_leapfrog__`, `divergent__` and `energy__`. All mean what they
#'   do in Stan.
#' * `predict()` and `fitted()` average over the draws. They work through the rows in blocks, on
#'   the fit's device if this machine has it. So does [gpu_effects()].
#' * `simulate()` draws new responses for the fit's rows, each from another draw of the parameters.
#' * `AIC()`, `logLik()` and `anova()` refuse the fit, which is not a maximum.
#'
#' @param object,x A fit.
#' @param type For `predict()`, the scale. For `plot()`, each chain's trace, the intervals, or the
#'   levels of the [group terms][gpu_multilevel].
#' @param interval `"credible"` for an interval of each row's linear predictor or mean.
#' @param se.fit Whether to return the posterior standard deviations too.
#' @param level The probability of an interval.
#' @param parm,pars The names or positions of parameters. `"z"` also stands for `z1`, `z2` and so
#'   on, or for `z[1]`, `z[2]`. By default, a plot has the first 12 traces.
#' @param na.action What to do with missing values in `newdata`.
#' @param ndraws How many of the draws to use, evenly spaced. The default is all.
#' @param re.form Which [group terms][gpu_multilevel] a prediction has.
#' @inheritParams gpu_glm-methods
#' @return `predict()` returns a vector or, with an interval, a matrix of `fit`, `lwr` and `upr`;
#'   with `se.fit`, a list of that and `se.fit`. `confint()` returns a matrix. `summary()` returns a
#'   list whose `coefficients` is the printed table.
#' @name gpu_posterior
#' @aliases gpu_logit_nuts
#' @examples
#' fit <- gpu_glm(case ~ spontaneous + induced, binomial, infert, method = "bayes", seed = 1)
#' summary(fit)
#' mean(as.matrix(fit)[, "induced"] > 0)
#' predict(fit, data.frame(spontaneous = 0:2, induced = 0), "response", interval = "credible")
#' plot(fit)
NULL

is_own_posterior <- function(x) {
  inherits(x, "gpu_own_posterior")
}

refuse_without_rows <- function(object, ...) {
  stop_input(
    "This needs a model's rows, family or priors, and a posterior from `gpu_sample()` has only ",
    "its draws. Compute it from `as.matrix(fit)`."
  )
}

is_posterior <- function(x) {
  inherits(x, c("gpu_posterior", "gpu_logit_nuts"))
}

is_prior_only <- function(fit) {
  fit$algorithm == "prior" || isTRUE(fit[["prior_only"]])
}

refuse_other_choosers <- function(...) {
  if (any(c("parm", "regex_pars") %in% ...names())) {
    stop_input("Choose parameters by their whole names, as `pars`.")
  }
}

#' @export
as.array.gpu_posterior <- function(x, ..., pars = NULL) {
  refuse_other_choosers(...)
  if (is.null(pars)) {
    return(x$draws)
  }
  x$draws[, , select_parameters(x, pars, "pars"), drop = FALSE]
}

#' @export
as.matrix.gpu_posterior <- function(x, ...) {
  draws_matrix(as.array.gpu_posterior(x, ...))
}

draws_matrix <- function(draws) {
  names <- dimnames(draws)$variable
  matrix(draws, ncol = length(names), dimnames = list(NULL, names))
}

# There may be thousands of others.
some_draws <- function(fit, parameters) {
  draws_matrix(fit$draws[, , parameters, drop = FALSE])
}

#' @export
as.data.frame.gpu_posterior <- function(x, ...) {
  as.data.frame(as.matrix(x, ...), ...)
}

#' @exportS3Method posterior::as_draws
as_draws.gpu_posterior <- function(x, ...) {
  posterior::as_draws_array(x$draws)
}

#' @exportS3Method coda::as.mcmc.list
as.mcmc.list.gpu_posterior <- function(x, ...) {
  draws <- as.array(x, ...)
  coda::mcmc.list(lapply(seq_len(ncol(draws)), function(chain) {
    coda::mcmc(draws_matrix(draws[, chain, , drop = FALSE]))
  }))
}

#' @exportS3Method coda::as.mcmc
as.mcmc.gpu_posterior <- function(x, ...) {
  coda::mcmc(as.matrix(x, ...))
}

#' @export
vcov.gpu_posterior <- function(object, complete = TRUE, ...) {
  refuse_other_covariance(from_the_draws, ...)
  if ("correlation" %in% ...names()) stop_input("`correlation` would be ignored. Use `cov2cor()`.")
  cov(some_draws(object, seq_along(object$coefficients)))
}

#' @export
sigma.gpu_posterior <- function(object, ...) {
  is_sampled <- identical(object$prior$auxiliary$name, "sigma")
  if (is_sampled) mean(object$draws[, , length(object$coefficients) + 1]) else 1
}

# The positions among all parameters. NULL means the coefficients.
select_parameters <- function(fit, parm, argument = "parm") {
  names <- dimnames(fit$draws)$variable
  places <- if (is.character(parm)) places_of_names(parm, names)
  if (any(lengths(places) == 0)) {
    stop_input("`", argument, "` must choose among ", name_list(names), ".")
  }
  unlist(places) %||% select_coefficients(fit, parm %||% seq_along(fit$coefficients), names)
}

# For each wanted name, its place. Failing that, `z` has those of `z1`, `z2` or of `z[1]`, `z[2]`.
places_of_names <- function(wanted, names) {
  places <- as.list(match(wanted, names))
  stems <- if (anyNA(places)) sub("([0-9]+|\\[.*\\])$", "", names)
  for (k in which(is.na(places))) places[[k]] <- which(stems == wanted[[k]] & nzchar(stems))
  places
}

#' @rdname gpu_posterior
#' @export
confint.gpu_posterior <- function(object, parm = NULL, level = 0.95, ...) {
  check_no_dots(...)
  draws <- some_draws(object, select_parameters(object, parm))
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

#' @rdname gpu_posterior
#' @export
summary.gpu_posterior <- function(object, level = 0.95, ..., pars = NULL) {
  refuse_other_covariance(from_the_draws, ...)
  refuse_other_choosers(...)
  chosen <- select_parameters(object, pars %||% shared_parameters(object), "pars")
  draws <- some_draws(object, chosen)
  table <- cbind(
    mean = colMeans(draws), sd = apply(draws, 2, sd), confint(object, chosen, level),
    object$convergence[chosen, , drop = FALSE]
  )
  shared <- c(
    "call", "na.action", if (is.null(pars)) "prior", "intercept", "sampling", "device",
    "weighted_rows"
  )
  structure(
    c(unclass(object)[intersect(shared, names(object))], list(
      coefficients = table, problems = unname(sampling_problems(object)),
      description = c(describe_sampling(object), describe_groups(object))
    )),
    class = c(
      if (inherits(object, "gpu_logit_nuts")) "summary.gpu_logit_nuts", "summary.gpu_posterior"
    )
  )
}

describe_sampling <- function(fit) {
  algorithm <- fit$algorithm
  sampling <- fit$sampling
  if (is_prior_only(fit)) {
    return(paste(whole_number(draw_count(sampling)), "draws from the prior alone"))
  }
  is_nuts <- algorithm == "nuts"
  line <- paste0(
    if (is_nuts) "NUTS" else "Independent proposals", " on ", describe_place(fit), ": ",
    if (is_own_posterior(fit)) {
      paste(fit$derivatives, "derivatives; ")
    } else {
      paste(whole_number(fit$weighted_rows), if (fit$weighted_rows == 1) "row; " else "rows; ")
    },
    sampling$chains,
    if (sampling$chains == 1) " chain of " else " chains of ",
    if (is_nuts) paste(whole_number(sampling$warmup), "warm-up and "), whole_number(sampling$draws),
    if (is_nuts) " kept", " draws"
  )
  why <- if (!is_nuts) {
    sprintf(
      "The posterior is nearly normal, and Metropolis-Hastings accepted %.0f%% of them.",
      100 * mean(fit$sampler[, , "accept_stat__"])
    )
  } else if (!is.null(fit[["reason"]])) {
    paste0("NUTS ran because ", fit$reason, ".")
  }
  c(line, strwrap(why, indent = 2, exdent = 2))
}

#' @export
print.summary.gpu_posterior <- function(x, digits = 3, ...) {
  cat_call(x)
  if (!is.null(x$prior)) {
    cat_priors(x$prior, rownames(x$coefficients)[seq_along(x$prior$location)], x$intercept)
    cat("\n")
  }
  writeLines(x$description)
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
print.gpu_posterior <- function(x, ..., pars = NULL) {
  count <- length(x$coefficients)
  is_cut <- is.null(pars) && is_own_posterior(x) && count > 2 * most_shown
  print(summary(x, pars = if (is_cut) seq_len(most_shown) else pars), ...)
  if (is_cut) {
    cat("\nThese are", most_shown, "of", whole_number(count), "parameters. `summary()` has all.\n")
  }
  invisible(x)
}

most_shown <- 20

stop_not_maximum <- function(what) {
  stop_input(
    what, " needs a maximum-likelihood fit, but this is a posterior sample. Compare such ",
    "models with `loo::loo()`, or fit with `method = \"mle\"`."
  )
}

#' @export
logLik.gpu_posterior <- function(object, ...) {
  stop_not_maximum("`logLik()`, `AIC()` or `BIC()`")
}

#' @export
deviance.gpu_posterior <- function(object, ...) {
  stop_not_maximum("`deviance()`")
}

#' @export
extractAIC.gpu_posterior <- function(fit, scale, k = 2, ...) {
  stop_not_maximum("`step()` or `drop1()`")
}

#' @export
anova.gpu_posterior <- function(object, ...) {
  stop_not_maximum("`anova()`")
}

from_the_draws <- "A posterior's uncertainty is that of its draws."
