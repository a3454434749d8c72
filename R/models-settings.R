fit_settings <- function(..., method = c("mle", "bayes", "nuts"), start = NULL, device = NULL,
                         precision = c("auto", "double", "mixed")) {
  if (identical(method, "glm.fit")) method <- "mle"
  method <- check_choice(method, "method", c("mle", "bayes", "nuts"))
  precision <- check_choice(precision, "precision", c("auto", "double", "mixed"))
  check_devices(device)
  if (method == "nuts" && length(device) > 1) {
    stop_input(
      "NUTS needs all the data on one device, so `device` cannot name several. ",
      "`method = \"bayes\"` can use them."
    )
  }
  own <- if (method == "mle") mle_settings else sampling_settings
  if (...length() > 0) check_method_arguments(...names(), method)
  c(list(method = method, start = start, device = device, precision = precision), own(...))
}

check_method_arguments <- function(names, method) {
  other <- if (method == "mle") "bayes" else "mle"
  theirs <- if (method == "mle") sampling_settings else mle_settings
  misplaced <- intersect(names, names(formals(theirs)))
  if (length(misplaced) > 0) {
    stop_input(
      name_list(misplaced), " would be ignored by `method = \"", method,
      "\"`. Drop it, or use `method = \"", other, "\"`."
    )
  }
}

# nolint start: object_name_linter.
mle_settings <- function(..., control = list(), epsilon = NULL, maxit = NULL, trace = NULL,
                         singular.ok = TRUE, REML = NULL, nAGQ = NULL) {
  # nolint end
  check_no_dots(...)
  if (!is.null(REML)) check_flag(REML, "REML")
  if (!is.null(nAGQ)) check_count(nAGQ, "nAGQ", 1, 100)
  check_flag(singular.ok, "singular.ok")
  settings <- list(epsilon = 1e-8, maxit = 25, trace = FALSE)
  if (!is.list(control) || sum(names(control) %in% names(settings)) != length(control)) {
    stop_input("`control` must be a list with names among ", name_list(names(settings)), ".")
  }
  settings[names(control)] <- control
  has_default_maxit <- is.null(maxit %||% control[["maxit"]])
  settings <- list(
    epsilon = epsilon %||% settings$epsilon, maxit = maxit %||% settings$maxit,
    trace = trace %||% settings$trace
  )
  check_fraction(settings$epsilon, "epsilon")
  check_count(settings$maxit, "maxit", 1)
  if (is.numeric(settings$trace)) settings$trace <- settings$trace != 0
  check_flag(settings$trace, "trace")
  list(
    control = settings, singular.ok = singular.ok, has_default_maxit = has_default_maxit,
    REML = REML, nAGQ = nAGQ
  )
}

sampling_settings <- function(..., prior = NULL, prior_intercept = NULL, prior_aux = NULL,
                              prior_only = FALSE, chains = 4, warmup = 1000, draws = 1000,
                              adapt_delta = NULL, max_treedepth = 10,
                              metric = c("dense", "diagonal"), seed = NULL, prior_sd = NULL,
                              thin = 1, keep_levels = TRUE) {
  check_no_dots(...)
  check_prior(prior, "prior")
  check_prior(prior_intercept, "prior_intercept")
  check_prior(prior_aux, "prior_aux")
  check_flag(prior_only, "prior_only")
  metric <- check_choice(metric, "metric", c("dense", "diagonal"))
  check_count(chains, "chains", 1, 4096)
  check_count(warmup, "warmup", 0, 1e9)
  check_count(draws, "draws", 1, min(1e9, .Machine$integer.max %/% chains))
  if (!is.null(adapt_delta)) check_fraction(adapt_delta, "adapt_delta")
  check_prior(prior_sd, "prior_sd")
  check_count(thin, "thin", 1, 1e6)
  check_flag(keep_levels, "keep_levels")
  check_count(max_treedepth, "max_treedepth", 1, 30)
  seed <- seed %||% sample.int(.Machine$integer.max, 1)
  check_count(seed, "seed", -.Machine$integer.max)
  list(
    prior = prior, prior_intercept = prior_intercept, prior_aux = prior_aux, prior_sd = prior_sd,
    prior_only = prior_only, sampling = list(
      chains = chains, warmup = warmup, draws = draws, adapt_delta = adapt_delta %||% 0.8,
      max_treedepth = max_treedepth, metric = metric, seed = seed, thin = thin,
      keep_levels = keep_levels
    ),
    has_default_delta = is.null(adapt_delta)
  )
}

# What a fit asks of its device beyond Newton's method: about how many `points` a sampler tries,
# in how many `passes`, and whether the rows `must_stay` there.
fit_demands <- function(settings, has_groups = FALSE) {
  demands <- list(precision = settings$precision, points = 0, passes = 0, must_stay = FALSE)
  sampling <- settings$sampling
  if (is.null(sampling) || isTRUE(settings$prior_only)) {
    return(demands)
  }
  demands$must_stay <- settings$method == "nuts" || has_groups
  steps <- if (demands$must_stay) 4 * (sampling$warmup + sampling$draws) else sampling$draws
  demands$points <- sampling$chains * steps
  demands$passes <- if (demands$must_stay) steps else 3
  demands
}

check_without_groups <- function(settings) {
  if (!is.null(settings$prior_sd) || isFALSE(settings$sampling$keep_levels)) {
    stop_input("`prior_sd` and `keep_levels` would be ignored: the model has no group terms.")
  }
  if (!is.null(settings[["REML"]] %||% settings[["nAGQ"]])) {
    stop_input("`REML` and `nAGQ` would be ignored: the model has no group terms.")
  }
}

check_start <- function(start, names) {
  if (is.null(start)) {
    return(invisible())
  }
  are_numbers <- is.atomic(start) && is.numeric(start)
  if (!are_numbers || length(start) != length(names) || !all(is.finite(start))) {
    stop_input(
      "`start` must have ", length(names), " finite numbers, one each for ", name_list(names), "."
    )
  }
}
