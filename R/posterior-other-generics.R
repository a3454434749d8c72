#' The Bayesian workflow with other packages
#'
#' A [posterior sample][gpu_posterior] takes these functions, as an rstanarm fit does. Load the
#' package that has the function, and call it on the fit.
#'
#' @section Predictions, from rstantools:
#' `posterior_linpred()`, `posterior_epred()`, `posterior_predict()` and `log_lik()` return draws by
#' rows. `predictive_interval()` and `bayes_R2()` summarise such draws a block of rows at a time.
#' All take `ndraws`, to use so many evenly spaced draws, and all but the last take `newdata`. If
#' the fit's offset or weights are not columns of `newdata`, they ask for `offset =` or `weights =`.
#' For new responses of a binomial, `weights` are the numbers of trials. Without them, the responses
#' are counts if the fit's own were counts or proportions, and otherwise 0 or 1.
#' The means are computed on the device, and R's generator adds the noise of a new response.
#' `posterior_interval()` and `prior_summary()` describe the parameters.
#'
#' @section Comparing models, from loo:
#' `loo()` and `waic()` run on the device, and never hold all draws by rows. `loo()` allows for each
#' row's own relative efficiency. Given a further argument, such as `save_psis`, it hands the whole
#' matrix to the loo package instead. `loo_compare()` takes fits as well as those results.
#' `kfold(fit, K = 10, folds = NULL)` fits the model again without each fold, under the same priors.
#' Rows of weight 0 are left out of all of these.
#'
#' @section Checks, from bayesplot and posterior:
#' `pp_check(fit, plotfun = "dens_overlay", ndraws, ...)` calls bayesplot's function of that name
#' after `ppc_`. Its `group` and `x` may name a variable of the data. `nuts_params()`,
#' `log_posterior()`, `rhat()` and `neff_ratio()` give the diagnostics, the last by the bulk
#' effective sample size. The `mcmc_` plots take the fit, and so do `posterior::as_draws_array()`
#' and its siblings, `summarise_draws()`, `ess_bulk()` and `ess_tail()`. For coda,
#' `as.mcmc.list()` keeps the chains apart, and `as.mcmc()` joins them.
#'
#' @section Tables, from broom and emmeans:
#' `tidy()` has the means and deviations of the coefficients, and takes `conf.int`, `conf.level` and
#' `exponentiate`. Its `effects` are any of `"fixed"`, `"auxiliary"`, `"ran_pars"` and `"ran_vals"`,
#' as in broom.mixed. `glance()` describes the sample. `augment()` adds the mean response and its
#' residual to each row, or the linear predictor with `type.predict = "link"`. `emmeans()` works on
#' the draws. marginaleffects refuses a posterior; [gpu_effects()] takes one.
#'
#' @section Summaries, from performance, parameters and bayestestR:
#' `r2()` is the median of `bayes_R2()`, and `model_performance()` adds the results of `loo()` and
#' `waic()`. `model_parameters()`, `describe_posterior()`, `point_estimate()`, `ci()`, `eti()`,
#' `hdi()`, `p_direction()`, `rope()` and `equivalence_test()` summarise the draws of the
#' coefficients. `effects = "all"` adds those of the group terms, and `component = "all"` that of
#' the auxiliary parameter. bayestestR's other functions take `as.data.frame(fit)`.
#'
#' @name gpu_posterior-workflow
#' @examplesIf requireNamespace("loo", quietly = TRUE)
#' counts <- gpu_glm(breaks ~ wool + tension, poisson, warpbreaks, method = "bayes", seed = 1)
#' spread <- update(counts, family = gpu_negbin())
#' loo::loo(spread)
#' loo::loo_compare(counts, spread)
NULL

#' @exportS3Method rstantools::posterior_interval
posterior_interval.gpu_posterior <- function(object, prob = 0.9, pars = NULL, ...) {
  check_no_dots(...)
  check_fraction(prob, "prob")
  ends <- confint(object, pars %||% seq_len(nrow(object$convergence)), prob)
  `colnames<-`(ends, percent_names(prob))
}

#' @exportS3Method rstantools::prior_summary
prior_summary.gpu_posterior <- function(object, ...) {
  prior <- object$prior
  parameters <- dimnames(object$draws)$variable[shared_parameters(object)]
  data.frame(
    parameter = parameters,
    prior = c(
      paste0(
        format_priors(prior),
        ifelse(seq_along(prior$df) == prior$centred, " at the predictors' means", "")
      ),
      if (!is.null(prior[["auxiliary"]])) format_auxiliary(prior$auxiliary),
      unlist(Map(groups_of(object), consecutive(group_widths(groups_of(object))), f = \(group, at) {
        c(format_positive(prior$sd)[at], rep("LKJ(2)", choose(length(at), 2)))
      }))
    )
  )
}

#' @exportS3Method bayesplot::rhat
rhat.gpu_posterior <- function(object, pars = NULL, ...) {
  check_no_dots(...)
  diagnostic_of(object, "rhat", pars)
}

#' @rawNamespace S3method(posterior::rhat, gpu_posterior, posterior_rhat)
posterior_rhat <- function(x, ...) {
  diagnostic_of(x, "rhat", NULL)
}

#' @exportS3Method posterior::ess_bulk
ess_bulk.gpu_posterior <- function(x, ...) {
  diagnostic_of(x, "ess_bulk", NULL)
}

#' @exportS3Method posterior::ess_tail
ess_tail.gpu_posterior <- function(x, ...) {
  diagnostic_of(x, "ess_tail", NULL)
}

# Their defaults would take the parameters for the chains of one parameter.
#' @rawNamespace S3method(posterior::ess_basic, gpu_posterior, refuse_whole_fit)
#' @rawNamespace S3method(posterior::ess_mean, gpu_posterior, refuse_whole_fit)
#' @rawNamespace S3method(posterior::ess_quantile, gpu_posterior, refuse_whole_fit)
#' @rawNamespace S3method(posterior::rhat_basic, gpu_posterior, refuse_whole_fit)
refuse_whole_fit <- function(x, ...) {
  stop_input("This is for one parameter. Give it to `posterior::summarise_draws()` with the fit.")
}

#' @exportS3Method bayesplot::neff_ratio
neff_ratio.gpu_posterior <- function(object, pars = NULL, ...) {
  check_no_dots(...)
  diagnostic_of(object, "ess_bulk", pars) / draw_count(object$sampling)
}

diagnostic_of <- function(fit, name, parm) {
  all <- setNames(fit$convergence[, name], rownames(fit$convergence))
  if (is.null(parm)) all else all[select_parameters(fit, parm)]
}

# In bayesplot's long form.
long_records <- function(fit, names) {
  records <- fit$sampler[, , names, drop = FALSE]
  data.frame(
    Chain = c(slice.index(records, 2)), Iteration = c(slice.index(records, 1)),
    Parameter = factor(names, names)[slice.index(records, 3)], Value = c(records)
  )
}

#' @exportS3Method bayesplot::nuts_params
nuts_params.gpu_posterior <- function(object, pars = NULL, ...) {
  recorded <- setdiff(dimnames(object$sampler)$variable, "lp__")
  if (!all(pars %in% recorded) || length(recorded) == 0) {
    stop_input(
      "This fit's sampler records ", name_list(c("lp__", recorded)), " alone. `method = \"nuts\"` ",
      "has all of Stan's records."
    )
  }
  long_records(object, pars %||% recorded)
}

#' @exportS3Method bayesplot::log_posterior
log_posterior.gpu_posterior <- function(object, ...) {
  long_records(object, "lp__")[c("Chain", "Iteration", "Value")]
}

#' @exportS3Method bayesplot::pp_check
pp_check.gpu_posterior <- function(object, plotfun = "dens_overlay", ndraws = NULL, ...) {
  name <- if (is_one_string(plotfun)) paste0("ppc_", sub("^ppc_", "", plotfun))
  if (!isTRUE(name %in% getNamespaceExports("bayesplot"))) {
    stop_must_be("plotfun", "one of `bayesplot::available_ppc()`", plotfun)
  }
  ndraws <- ndraws %||% min(draws_to_show(name, object$rows), draw_count(object$sampling))
  design <- predictive_design(object, NULL, NULL, NULL)
  rows <- fit_rows(object)
  used <- rows$weights > 0
  y <- if (is.null(design$sizes)) rows$y else round(rows$y * design$sizes)
  replicated <- predictive_draws(design, draws_estimate(object, ndraws))[, used, drop = FALSE]
  arguments <- list(...)
  for (variable in intersect(c("group", "x"), names(arguments))) {
    arguments[[variable]] <- at_used_rows(object, arguments[[variable]], used)
  }
  if (!is.null(arguments[["group"]])) {
    groups <- read_levels(arguments["group"], list(quote(group)))
    arguments$group <- factor(groups$codes, labels = groups$levels)
  }
  if (startsWith(name, "ppc_loo_")) {
    ratios <- -log_lik.gpu_posterior(object, ndraws = ndraws)[, used, drop = FALSE]
    smoothed <- loo::psis(ratios, r_eff = rep(1, sum(used)))
    is_pit <- startsWith(name, "ppc_loo_pit")
    arguments[[if (is_pit) "lw" else "psis_object"]] <- if (is_pit) weights(smoothed) else smoothed
  }
  draw <- getExportedValue("bayesplot", name)
  as_input_error(
    do.call(function(...) draw(unname(y[used]), unname(replicated), ...), arguments), "bayesplot"
  )
}

# Some plots show each draw by itself, and the others summarise as many as are cheap to hold.
draws_to_show <- function(plot, rows) {
  if (grepl("^ppc_(dens|ecdf|km)_overlay", plot)) {
    50
  } else if (grepl("^ppc_(error_)?(hist|dens|freqpoly|boxplot|scatter|binned)(_grouped)?$", plot)) {
    8
  } else {
    max(100, 2^25 %/% rows)
  }
}

# `x` is a variable's name, or has a value for each row of the data or of the fit.
at_used_rows <- function(fit, x, used) {
  if (is_one_string(x)) {
    formula <- eval(call("~", as.name(x)), environment(fit$terms) %||% baseenv())
    x <- columns_at_rows(fit, formula)[[1]]
  }
  omitted <- fit$na.action
  if (length(omitted) > 0 && length(x) == length(used) + length(omitted)) x <- x[-omitted]
  if (length(x) == length(used)) x[used] else x
}

#' @exportS3Method emmeans::recover_data
recover_data.gpu_posterior <- function(object, ...) {
  require_formula(object, "emmeans")
  emmeans::recover_data(
    object$call, delete.response(object$terms), object$na.action, frame = object[["model"]], ...
  )
}

#' @exportS3Method emmeans::emm_basis
emm_basis.gpu_posterior <- function(object, trms, xlev, grid, ...) {
  frame <- model.frame(trms, grid, na.action = na.pass, xlev = xlev)
  list(
    X = model.matrix(trms, frame, contrasts.arg = object$contrasts), bhat = object$coefficients,
    nbasis = matrix(NA), V = vcov(object), dffun = function(k, dfargs) Inf, dfargs = list(),
    misc = emmeans::.std.link.labels(object$family, list()),
    post.beta = some_draws(object, seq_along(object$coefficients)),
    model.matrix = or_null(information_root(object))
  )
}

# What emmeans projects with for a `submodel`, as it does with the R of a glm's QR decomposition.
information_root <- function(fit) {
  model <- replace(local_model(origin_of(fit)), "groups", NULL)
  parts <- eigen(information_of(model, estimate_of(fit)), symmetric = TRUE)
  root <- sqrt(pmax(parts$values, 0)) * t(parts$vectors)
  structure(root, dimnames = list(NULL, names(fit$coefficients)), assign = attr(model$x, "assign"))
}
