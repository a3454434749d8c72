#' Ordinal, multinomial, zero-inflated, beta, survival and your own families
#'
#' A family for [gpu_glm()] and [gpu_glm_fit()], beyond those of [glm()]. Each has the signs, the
#' parameters and the log-likelihood of the function beside it.
#'
#' * `"ordinal"` takes a factor, in the order of its levels: `ordinal::clm()` and `MASS::polr()`.
#' * `"multinomial"` takes a factor or text, whose first level is the baseline: `nnet::multinom()`.
#' * `"zero_inflated_poisson"` and `"zero_inflated_negbin"` take counts, and model the probability
#'   of an extra zero by `zero`: `pscl::zeroinfl()`.
#' * `"hurdle_poisson"` and `"hurdle_negbin"` take counts, and model the probability of a count
#'   above 0 by `zero`: `pscl::hurdle()`.
#' * `"beta"` takes numbers between 0 and 1, and has the precision `phi`: glmmTMB's `beta_family()`.
#' * `"student"` takes any numbers, and has `sigma` and `df`: glmmTMB's `t_family()`.
#' * `"weibull"`, `"lognormal"` and `"loglogistic"` take a `Surv()` with right, left or interval
#'   censoring, and have a `scale`: `survival::survreg()`.
#' * `"cox"` takes a `Surv()` with right censoring, or with start and stop times:
#'   `survival::coxph()`.
#'
#' The `link` of an ordinal or beta model, and that of `zero`, is `"logit"`, `"probit"`,
#' `"cloglog"`, `"loglog"` or `"cauchit"`. That of Student's t is `"identity"` or `"log"`.
#'
#' @section Further parameters:
#' `zero`, `theta`, `phi`, `sigma` and `scale` are one-sided formulas, in which `.` stands for the
#' right side of the model's formula. Their variables are found where those of that formula are. The
#' default is `~ .` for `zero`, as in pscl, and `~ 1` for the others, which have the log link. `df`
#' is a number, and is estimated by default. `ties` is `"efron"` or `"breslow"`.
#'
#' The coefficients of all parts are in one vector, with names such as `zero_age`,
#' `phi_(Intercept)`, `Log(theta)` and `Log(scale)`. An ordinal model's thresholds come first. Those
#' of a multinomial are named `level:column`. The `offset` argument is added to the main predictor,
#' and in a multinomial model to that of each level but the first.
#'
#' Weights multiply their rows' log-likelihoods. Rows that do not fit on the device pass through it,
#' except in a Cox model. These families take no sparse design, shards or group terms, and at most
#' 5,000 coefficients. They compute in doubles, so the CPU stands in for a card without them.
#'
#' A category without rows is left out, with a warning. A warning of class
#' `gpubase_separation_warning` names the coefficients that go to infinity. Data without events, and
#' a response of the wrong kind, are a `gpubase_input_error`.
#'
#' @section Survival:
#' `gpu_family("weibull", scale = ~0)` is the exponential model.
#'
#' A Cox model takes `strata()` terms. With `Surv(rep(1, n), case) ~ x + strata(set)` it is the
#' conditional logit, which is exact if each set has one case. A `cluster()` term gives any survival
#' model robust errors, and a Cox model also has those if its weights are not whole numbers. `tt()`,
#' `frailty()`, `pspline()` and `ridge()` are errors.
#'
#' @section Your own family:
#' `name` may be a function of the response and of named parameters, which returns the
#' log-likelihood of each row. Every argument has a value for each row, and no row's result may
#' depend on another row. A response of `cbind()` or `Surv()` is given as a plain matrix. The
#' function is [recorded][gpubase-recording], or else differentiated numerically, with a message.
#'
#' The first parameter has the model's formula, and each other one has `~ 1` or the formula of its
#' name. An argument with a default keeps that, unless it has a link or a formula. `link` is named
#' after the parameters, and the default is `"identity"`. The others are `"log"`, `"logit"`,
#' `"probit"`, `"cloglog"`, `"cauchit"`, `"sqrt"`, `"inverse"` and `"atanh"`.
#'
#' Predictions and effects are of the first parameter, unless `mean` is a function of the parameters
#' that gives the mean response. For simulations, `random` is a function of the number of rows and
#' of the parameters.
#'
#' @section Posteriors:
#' All but the Cox model take `method = "bayes"` and `"nuts"`. By default, each slope has a normal
#' prior with the deviation `2.5 / sd(x)`. Each threshold, and each predictor at the means of its
#' columns, has one with the deviation 2.5. That is centred at 0, except where the parameter depends
#' on the response's units or spread: there, and in your own family, it is centred at a rough
#' estimate. A first predictor with the identity link has these deviations times that of the
#' response. `prior` replaces the priors of the slopes, and `prior_intercept` those of all the other
#' coefficients. Both may name some of them.
#'
#' @param name One of the names below, or a function.
#' @param link The name of a link. The default is the first.
#' @param ... Formulas for further parameters, and options.
#' @return An object of class `gpu_family`. [gpu_family-methods] lists what can be done with a fit.
#' @seealso `vignette("families")`
#' @export
#' @examples
#' ratings <- transform(mtcars, gear = ordered(gear))
#' summary(gpu_glm(gear ~ wt, gpu_family("ordinal", "probit"), ratings))
#'
#' gpu_glm(count ~ spray, gpu_family("hurdle_negbin", zero = ~1), InsectSprays)
#'
#' heavy_tails <- gpu_family(
#'   function(y, mu, sigma) dt((y - mu) / sigma, 4, log = TRUE) - log(sigma),
#'   link = c(mu = "identity", sigma = "log"), sigma = ~speed
#' )
#' gpu_glm(dist ~ speed, heavy_tails, cars)
gpu_family <- function(name, link = NULL, ...) {
  if (missing(name)) stop_input("`name` is missing.")
  if (inherits(name, "formula")) {
    stop_input("R has taken a formula for `name`. Write `name =` before the family's function.")
  }
  given <- list(...)
  if (sum(nzchar(unique(names(given)))) != length(given)) {
    stop_input("Each further argument needs a name of its own, as in `zero = ~ age`.")
  }
  if (is.function(name)) {
    return(users_family(name, link, given))
  }
  name <- check_choice(name, "name", names(family_kinds()))
  kind <- family_kinds()[[name]]
  link <- check_choice(link %||% kind$links[[1]], "link", kind$links)
  new_family(name, link, given, kind$formulas, kind$options)
}

# It holds no code of ours, so a saved fit takes that from the version that opens it.
new_family <- function(name, link, given, formulas, options) {
  is_formula <- names(given) %in% names(formulas) & !vapply(given, is.function, NA)
  unknown <- setdiff(names(given)[!is_formula], names(options))
  if (length(unknown) > 0) {
    known <- c(names(formulas), names(options))
    stop_input(
      "This family has no argument ", name_list(unknown), ".",
      if (length(known) > 0) paste0(" It has ", name_list(known), ".")
    )
  }
  for (own in names(given)[is_formula]) {
    formulas[[own]] <- given[[own]]
    if (!inherits(given[[own]], "formula") || length(given[[own]]) != 2) {
      stop_input("`", own, "` must be a formula without a response, such as `~ age`.")
    }
  }
  structure(class = "gpu_family", list(
    family = name, link = link, formulas = lapply(formulas, `environment<-`, baseenv()),
    options = Map(function(check, name) check(given[!is_formula][[name]]), options, names(options))
  ))
}

describe_family <- function(family) {
  options <- Filter(function(x) is.atomic(x) && length(x) > 0, family$options)
  links <- paste0(names(family$link), if (!is.null(names(family$link))) ": ", family$link)
  has_links <- length(kind_of(family)$links) != 1
  paste(collapse = "; ", c(
    family$family, if (has_links) paste("link", toString(links)),
    paste(names(family$formulas), vapply(family$formulas, deparse1, "")),
    paste(names(options), options)
  ))
}

#' @export
print.gpu_family <- function(x, ...) {
  cat("Family: ", describe_family(x), "\n", sep = "")
  invisible(x)
}
