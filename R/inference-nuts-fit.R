fit_nuts <- function(data, settings, model) {
  if (length(data$names) == 0) stop_input("The model has no coefficients to sample.")
  prior <- resolve_priors(data, settings$prior, settings$prior_intercept)
  mode <- posterior_mode(data, prior, settings$start, model)
  sampling <- settings$sampling
  progress <- progress_bar(sampling$chains * (sampling$warmup + sampling$draws), environment())
  run <- cpp_model_sample(data$handle, prior, mode$coefficients, mode$root, sampling, progress)

  names <- make.unique(data$names)
  draws <- as_draws_by_chain(run$draws, sampling, names)
  convergence <- cpp_diagnose(draws)
  dimnames(convergence) <- list(names, c("rhat", "ess_bulk", "ess_tail"))
  fit <- list(
    coefficients = setNames(colMeans(draws, dims = 2), data$names), draws = draws,
    sampler = as_draws_by_chain(run$records, sampling, run$record_names),
    convergence = convergence, prior = prior, sampling = sampling, passes = run$passes,
    seconds = run$seconds
  )
  problems <- sampling_problems(fit)
  for (i in seq_along(problems)) warn_gpubase(names(problems)[[i]], problems[[i]])
  fit
}

as_draws_by_chain <- function(values, sampling, names) {
  array(
    values, c(sampling$draws, sampling$chains, length(names)),
    list(iteration = NULL, chain = NULL, variable = names)
  )
}

posterior_mode <- function(data, prior, start, model) {
  mode <- find_maximum(data, list(epsilon = 1e-6, maxit = 100), start = start, prior = prior)
  aliased <- setdiff(seq_along(data$names), mode$estimated)
  if (length(aliased) > 0) {
    stop_input(
      "Neither the data nor the prior identify ", name_list(data$names[aliased]),
      ". Drop what is aliased, or give `prior` a smaller scale."
    )
  }
  if (length(mode$diverging) > 0) {
    stop_input(
      describe_separation(mode, data, model), " With a flat prior there is no posterior: give ",
      "`prior` and `prior_intercept` a finite scale."
    )
  }
  mode
}

# A function of the iterations done. The bar ends with the frame `owner`. It starts late, because
# loading cli would be a noticeable part of a quick fit.
progress_bar <- function(total, owner) {
  start <- cpp_seconds()
  bar <- NULL
  function(done) {
    if (wants_progress(cpp_seconds() - start)) {
      bar <<- bar %||% cli::cli_progress_bar(
        "Sampling",
        total = total, auto_terminate = FALSE, .envir = owner
      )
      cli::cli_progress_update(set = done, id = bar, force = TRUE, .envir = owner)
    }
  }
}

# Messages, named by the kind of their warning. The limits are those that Stan recommends.
sampling_problems <- function(fit) {
  record <- function(name) fit$sampler[, , name]
  total <- length(record("lp__"))
  divergent <- sum(record("divergent__"))
  too_deep <- sum(record("treedepth__") >= fit$sampling$max_treedepth)
  energy <- matrix(record("energy__"), fit$sampling$draws)
  energy_mixing <- apply(energy, 2, function(chain) mean(diff(chain)^2) / var(chain))
  c(
    divergence = if (divergent > 0) {
      paste(
        divergent, "of", total, "transitions diverged, so the draws may be biased. Raise",
        "`adapt_delta` towards 1, or use a narrower prior."
      )
    },
    convergence = if (too_deep > 0) {
      paste(too_deep, "of", total, "transitions stopped at `max_treedepth`. Raise it.")
    },
    convergence = if (any(energy_mixing < 0.2, na.rm = TRUE)) {
      "The energy mixes slowly (E-BFMI below 0.2). Raise `warmup`, or use a narrower prior."
    },
    convergence = mixing_problem(fit$convergence, fit$sampling$chains)
  )
}

mixing_problem <- function(convergence, chains) {
  least_size <- pmin(convergence[, "ess_bulk"], convergence[, "ess_tail"])
  is_mixed <- convergence[, "rhat"] <= 1.01 & least_size >= 100 * chains
  unmixed <- rownames(convergence)[is.na(is_mixed) | !is_mixed]
  if (length(unmixed) > 0) {
    sprintf(
      paste(
        "The chains have not mixed well for %s: R-hat is up to %.3f (should be at most 1.01) and",
        "the effective sample size down to %.0f (should be 100 a chain). Raise `draws` and",
        "`warmup`."
      ),
      name_list(unmixed), max(convergence[, "rhat"]), min(least_size)
    )
  }
}
