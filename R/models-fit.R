#' Generalized linear models
#'
#' `gpu_glm()` takes the arguments of [glm()] in their order, so a call carries over by changing the
#' function's name. `gpu_glm_fit()` takes a matrix in place of a formula. Both find the maximum of
#' the likelihood, or sample the posterior. Either may have [group terms][gpu_multilevel], and a
#' maximum may instead have [absorbed fixed effects][gpu_absorbed], as in `y ~ x | person + year`.
#'
#' @section Families:
#' The families of stats with all their links, [power()] links, `MASS::negative.binomial()` and
#' [gpu_negbin()] are fitted wholly on the device. So is a variance that is any power of the mean,
#' as in `statmod::tweedie()`. A family is recognised by what its functions
#' return. Any other one, or one that you have edited, is fitted with its own R functions on device
#' arrays, which takes longer. A family that is made for another fitter, such as `mgcv::nb()` or
#' those of glmmTMB, is an error.
#'
#' [gpu_family()] has the ordinal, multinomial, zero-inflated, hurdle, beta, Student's t and
#' survival models, and makes a family of your own likelihood. Its page says how those fits differ.
#'
#' @section Maximum likelihood:
#' `method = "mle"` takes IRLS steps until they are far smaller than the standard errors. That is
#' stricter than `glm()`, so the last digits differ from those at its default `epsilon`. A step that
#' leaves the valid range of the link is halved. A maximum on the boundary of that range is found by
#' a slower barrier method, whose steps do not count towards `maxit`, and gets a warning. Aliased
#' columns are `NA`, as in `glm()`. If the data are separated, or a level has only zero counts,
#' there is no maximum, and a warning names the cause. [gpu_glm-methods] lists what can be done with
#' the fit. With [group terms][gpu_multilevel] it also takes `REML` and `nAGQ`.
#'
#' @section Sampling:
#' `method = "bayes"` samples the posterior of any family that has a likelihood, so not of the quasi
#' families. It also samples `sigma` of the normal, the `shape` of the gamma, `lambda` of the
#' inverse Gaussian, and `theta` of [gpu_negbin()]. As in rstanarm, a weight multiplies its row's
#' log-likelihood. [gpu_posterior] lists what can be done with the fit.
#'
#' With much data a posterior is nearly normal, and the method then runs Metropolis-Hastings with
#' independent proposals. That is exact, needs no warm-up, and takes all its proposals in one pass
#' over the rows. So it also takes data that are larger than the device, on several devices, or in
#' shards. Before it draws, the method looks for a poor fit of the proposals, long tails and second
#' modes. If it finds one it runs NUTS, or gives an error if the data are not on one device. The
#' fit prints which sampler ran, and why.
#'
#' `method = "nuts"` always runs multinomial NUTS, with all chains in one pass over the data. With
#' either sampler, a high R-hat and a low effective sample size raise warnings, and so do
#' divergences.
#'
#' * `prior`, `prior_intercept`, `prior_aux`: from [gpu_prior()], which also describes the defaults.
#' * `prior_sd`, `keep_levels = TRUE`: for [group terms][gpu_multilevel] such as `(1 + x | g)`.
#' * `prior_only = FALSE`: `TRUE` gives independent draws from the prior.
#' * `chains = 4`, `draws = 1000`: the draws are for each chain.
#' * `warmup = 1000`, `adapt_delta = 0.8`, `max_treedepth = 10`, `thin = 1`: for NUTS, as in
#'   Stan. With `thin`, each of the `draws` takes so many iterations.
#' * `metric = "dense"`: for NUTS. `"diagonal"` costs less with thousands of coefficients, but
#'   mixes slowly if they are correlated.
#' * `seed`: a whole number. By default it comes from R's generator, so [set.seed()] works too. A
#'   seed repeats a run exactly on one device, unless its memory is short.
#'
#' @section Precision:
#' Most cards have slow doubles, and some have none. In mixed precision, floats do the bulk of the
#' work and the answers are still those of doubles. `"auto"` chooses it on such cards, and for
#' posteriors on the CPU, once the model matrix has 100,000 elements. From 2,000,000 on,
#' `method = "nuts"` without group terms uses it on any card. A maximum on the CPU always uses
#' doubles. The fit's `precision` says what was used, and is printed. Where the card has no doubles,
#' the CPU makes the passes that need them, and computes robust errors and predictions.
#'
#' On a GPU, a maximum takes its first steps in floats and its last in doubles. That is for the
#' logit, probit, cauchit, cloglog and log links. If columns are aliased or the data are separated,
#' doubles start again.
#'
#' A sampler expands the log-likelihood about the mode in doubles, and floats add what is left. That
#' is for the logit, for the normal, and for the Poisson, negative binomial and gamma with the log
#' link. Each point gets a bound on its rounding error, and is computed again in doubles unless
#' differences of the log posterior are within 1e-4. Other families and sparse designs use doubles.
#'
#' @section Sparse designs:
#' A sparse `x`, or `sparse = TRUE`, is never made dense. It can have at most 10,000 columns, since
#' the information matrix is dense, and it must fit on one device. `model.matrix()` of the fit is a
#' `dgCMatrix`. What needs the QR decomposition of the model matrix is an error, such as `dfbeta()`,
#' `plot()`, `type = "terms"` and broom's `augment()`.
#'
#' @param formula,family,data,subset,na.action,start,etastart,mustart,model,singular.ok,contrasts As
#'   in [glm()]. `data` may be [gpu_shards()] of data frames.
#' @param weights,offset The prior weights, and what is added to the linear predictor.
#' @param control A list with the names of [glm.control()]. As in `glm()`, `epsilon`, `maxit` and
#'   `trace` may also be given directly.
#' @param method `"mle"`, for which `"glm.fit"` is another name, `"bayes"` or `"nuts"`.
#' @param x For `gpu_glm()`, whether the fit holds its model matrix. For `gpu_glm_fit()`, a numeric
#'   matrix with a column for each predictor, a [gpu_array()], a [gpu_sparse()], a sparse matrix of
#'   the Matrix package, or [gpu_shards()] of matrices. With shards, `y`, `weights` and `offset` are
#'   shards too.
#' @param y For `gpu_glm()`, whether the fit holds its response. For `gpu_glm_fit()`, the response
#'   in any form that `glm()` takes, or a `gpu_array`.
#' @param intercept Whether the model has an intercept. If `x` has a column of ones, that is the
#'   intercept and no other is added.
#' @param device An id from [gpu_devices()], or [several][gpubase-large-data] with double precision.
#' @param precision `"auto"`, `"double"` or `"mixed"`. See the section on precision.
#' @param sparse Whether the model matrix is sparse, which suits factors with many levels.
#' @param ... The method's own arguments. For `gpu_glm_fit()`, also `method`, `device`, `precision`,
#'   `start`, `etastart`, `mustart`, `control` and `singular.ok`. One that the method would ignore
#'   is an error.
#' @return A maximum has the classes `gpu_glm`, `glm` and `lm`, and all the elements of a `glm`.
#'   Those with a value for each row are computed when they are first read. A posterior has the
#'   class [gpu_posterior], and a maximum with group terms the classes `gpu_multilevel_fit` and
#'   `gpu_fit`. A tall fit with 64 or more coefficients takes many cheap steps in place
#'   of a few full ones, and its `iter` counts them all.
#'
#'   An R without gpubase reads a saved fit's coefficients, residuals and fitted values, but not its
#'   QR decomposition, so `summary()` and `vcov()` fail there. Save their results for such an R.
#'
#'   A fit refers to its data without copying them. Only the columns of a data.table are copied,
#'   since those are often changed in place. If other data are changed in place, the methods that
#'   read the rows give an error. The device keeps the model matrix of the fit that was last used,
#'   for as long as it has the room.
#' @export
#' @examples
#' fit <- gpu_glm(breaks ~ wool * tension, poisson, warpbreaks)
#' summary(fit, vcov = vcov(fit, type = "HC3"))
#' drop1(fit, test = "LRT")
#'
#' x <- as.matrix(mtcars[c("wt", "hp")])
#' coef(gpu_glm_fit(x, mtcars$mpg, Gamma("log")))
gpu_glm <- function(formula, family = gaussian, data, weights, subset, na.action, start = NULL,
                    etastart, mustart, offset, control = list(), model = TRUE, method = "mle",
                    x = FALSE, y = TRUE, singular.ok = TRUE, contrasts = NULL, ..., device = NULL,
                    precision = c("auto", "double", "mixed"), sparse = FALSE) {
  caller <- parent.frame()
  call <- portable_call(match.call(), "gpu_glm", caller)
  if (missing(formula)) stop_input("`formula` is missing.")
  if (...length() > 0) refuse_family_arguments(...names())
  formula <- as_formula(formula, caller)
  if (missing(data)) data <- NULL
  if (missing(na.action)) na.action <- getOption("na.action", na.fail)
  if (identical(method, "model.frame")) {
    return(model_frame(formula, data, na.action, call))
  }
  is_given <- !c(missing(control), missing(singular.ok))
  given <- list(control = control, singular.ok = singular.ok)[is_given]
  likelihood <- likelihood_of(family, caller)
  settings <- do.call(
    fit_settings,
    c(list(..., method = method, start = start, device = device, precision = precision), given)
  )
  fit_formula(
    formula, likelihood, data, na.action, contrasts, sparse,
    list(model = model, x = x, y = y), settings, call
  )
}

#' @rdname gpu_glm
#' @export
gpu_glm_fit <- function(x, y, family = gaussian, intercept = TRUE, weights = NULL, offset = NULL,
                        ...) {
  call <- portable_call(match.call(), "gpu_glm_fit", parent.frame())
  fit_matrix(x, y, likelihood_of(family, parent.frame()), intercept, weights, offset, call, ...)
}

# Those of gpu_family() have their own methods of fit_formula(), fit_model() and response_rows().
likelihood_of <- function(family, caller) {
  if (is_one_string(family) && !exists(family, caller, mode = "function")) {
    stop_input("`family` names no function \"", family, "\". Did you mean `gpu_family()`?")
  }
  if (inherits(family, "gpu_family")) list(family = family) else as_likelihood(family, caller)
}

refuse_family_arguments <- function(names) {
  if ("cluster" %in% names) stop_input("For clustered errors, use `vcov(fit, cluster = )`.")
  misplaced <- intersect(names, c("link", "zero", "theta", "phi", "sigma", "scale", "df", "ties"))
  if (length(misplaced) > 0) {
    stop_input(
      "There is no argument ", name_list(misplaced), ". A family such as `gpu_family()` takes it."
    )
  }
}

# A call that update() can run again where it was made.
portable_call <- function(call, name, caller) {
  is_visible <- exists(name, caller, mode = "function")
  call[[1]] <- if (is_visible) as.name(name) else call("::", quote(gpubase), as.name(name))
  call
}

# `holds` says which of `model`, `x` and `y` the fit has.
fit_formula <- function(formula, likelihood, data, action, contrasts, sparse, holds, settings,
                        call) {
  check_flag(sparse, "sparse")
  for (name in names(holds)) check_flag(holds[[name]], name)
  UseMethod("fit_formula", likelihood$family)
}

#' @export
fit_formula.default <- function(formula, likelihood, data, action, contrasts, sparse, holds,
                                settings, call) {
  refuse_specials(formula)
  # Looking for a bar is much quicker than walking the terms.
  has_bar <- any(c("|", "||") %in% all.names(formula))
  absorbs <- has_bar && has_absorbed(formula)
  has_groups <- has_bar && !absorbs && !is.null(group_terms(formula[[3]]))
  if (absorbs) check_absorbable(data, sparse, settings)
  if (has_groups) check_multilevel(formula, data, sparse, settings)
  if (!has_groups) check_without_groups(settings)
  if (is_shards(data)) {
    if (sparse) stop_input("`sparse = TRUE` needs the data in this R, not in shards.")
    if (any(c("etastart", "mustart") %in% names(call))) {
      stop_input("With shards, give `start` instead.")
    }
    recipe <- list(
      shards = data, make = "shard_formula_model",
      arguments = list(formula, data, action, contrasts, call)
    )
    return(fit_shards(recipe, likelihood, settings, call))
  }
  model <- if (absorbs) {
    absorbed_model(formula, data, action, call, contrasts, likelihood)
  } else if (has_groups) {
    multilevel_model(formula, data, action, call, contrasts, likelihood)
  } else {
    formula_model(model_frame(formula, data, action, call), contrasts, sparse, likelihood)
  }
  frame <- model$kept$model
  model$kept$data <- data %||% environment(formula)
  model <- with_first_guess(model, .subset2(frame, "(etastart)"), .subset2(frame, "(mustart)"))
  with_held(fit_model(model, settings, call), holds)
}

with_held <- function(fit, holds) {
  if (holds$x) fit$x <- model.matrix(fit)
  for (name in c("model", "y")) if (!holds[[name]]) fit[[name]] <- NULL
  fit
}

fit_matrix <- function(x, y, likelihood, intercept, weights, offset, call, ..., etastart = NULL,
                       mustart = NULL) {
  if (missing(x) || is.data.frame(x)) {
    stop_input("Give a formula with `data`, or a numeric matrix `x` with a response `y`.")
  }
  if (missing(y)) stop_input("`y` is missing.")
  settings <- fit_settings(...)
  check_without_groups(settings)
  if (is_shards(x)) {
    refuse_shards_for(likelihood$family)
    if (!is.null(etastart %||% mustart)) stop_input("With shards, give `start` instead.")
    recipe <- list(
      shards = x, make = "shard_matrix_model", arguments = list(x, y, intercept, weights, offset)
    )
    return(fit_shards(recipe, likelihood, settings, call))
  }
  # Compiled code that writes to the user's array leaves another vector of the same values alone.
  own <- function(x) if (is_gpu_array(x)) with_attributes(x, all_attributes(x)) else x
  model <- matrix_model(own(x), own(y), intercept, own(weights), own(offset), likelihood)
  fit_model(with_first_guess(model, etastart, mustart), settings, call)
}

refuse_shards_for <- function(family) {
  if (inherits(family, "gpu_family")) {
    stop_input("The families of `gpu_family()` need the data in this R, not in shards.")
  }
}

with_first_guess <- function(model, predictors, means) {
  if (!is.null(predictors %||% means) && inherits(model$likelihood$family, "gpu_family")) {
    stop_input("With a family of `gpu_family()`, give `start` instead of `etastart` or `mustart`.")
  }
  if (!is.null(predictors)) check_row_count(predictors, "etastart", model$rows)
  if (!is.null(means)) check_row_count(means, "mustart", model$rows)
  link <- model$likelihood$family$linkfun
  model$first_predictors <- predictors %||%
    if (!is.null(means)) as_input_error(link(as.double(as.vector(means))), "`mustart`")
  model
}

# Saved fits hold these elements; see docs/saved-objects.md.
fit_model <- function(model, settings, call) {
  UseMethod("fit_model", model$likelihood$family)
}

#' @export
fit_model.default <- function(model, settings, call) {
  if (settings$method != "mle") check_samplable(model$likelihood)
  model <- with_claim(model, cpp_new_claim())
  if (!is.null(model$absorbed)) {
    fit_absorbed(model, settings, call)
  } else if (settings$method == "mle" && !is.null(model$groups)) {
    fit_multilevel(model, settings, call)
  } else {
    fit_by_passes(model, settings, call)
  }
}

fit_by_passes <- function(model, settings, call) {
  is_maximum <- settings$method == "mle"
  data <- upload_model(model, settings$device, fit_demands(settings, !is.null(model$groups)))
  on.exit(release_model(data))
  warn_fractional(model, data, settings$method)
  check_start(settings$start, data$names)
  fit <- if (is_maximum) fit_mle(data, settings) else fit_posterior(data, settings)
  model$likelihood <- fit[["likelihood"]] %||% model$likelihood
  fit <- c(fit[names(fit) != "likelihood"], model$kept, list(
    family = model$likelihood$family, call = call, device = data$device, rows = model$rows,
    weighted_rows = data$weighted_rows, intercept = data$intercept,
    added_intercept = data$added_intercept, format_version = fit_format
  ))
  if (!is.null(model$groups)) {
    first <- length(data$names) + !is.null(fit$prior$auxiliary)
    model$groups <- with_draw_places(model$groups, first, fit$sampling$keep_levels)
  }
  fit$origin <- new_origin(
    fit, model, if (is.null(model$ask)) describe_rows(model, data, call), model$claim
  )
  if (!is_maximum) {
    return(structure(fit, class = c(if (!is.null(model$groups)) "gpu_multilevel", "gpu_posterior")))
  }
  # The workers may be gone by the time that it is read.
  if (!is.null(model$ask) && !fit$is_binary || estimates_theta(model$likelihood)) {
    fit$aic <- akaike(model, estimate_of(fit, fit$origin), fit)
  }
  if (estimates_theta(model$likelihood)) fit$twologlik <- 2 * (fit$rank + 1) - fit$aic
  `class<-`(with_glm_elements(fit, model), c("gpu_glm", glm_classes(fit)))
}
