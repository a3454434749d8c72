fit_posterior <- function(data, settings) {
  if (length(data$names) == 0) stop_input("The model has no coefficients to sample.")
  totals <- response_totals(data)
  prior <- resolve_priors(data, totals, settings)
  if (!is.null(data$model$groups)) {
    prior$sd <- resolve_sd_priors(data$model$groups, settings, prior$unit)
    has_few_levels <- min(lengths(lapply(data$model$groups, `[[`, "levels"))) < 100
    if (settings$has_default_delta && has_few_levels) settings$sampling$adapt_delta <- 0.95
  }
  fit <- draw_posterior(posterior_target(data, totals, prior), data, settings)
  fit$coefficients <- setNames(
    colMeans(fit$draws[, , seq_along(data$names), drop = FALSE], dims = 2), data$names
  )
  if (estimates_theta(data$model$likelihood)) {
    fit$theta <- mean(fit$draws[, , length(data$names) + 1])
    fit$likelihood <- with_theta(data$model$likelihood, fit$theta)
  }
  c(fit, list(method = settings$method, is_binary = data$is_binary))
}

# The posterior as the core takes it, with the `names` and bounds of its parameters.
posterior_target <- function(data, totals, prior) {
  likelihood <- data$model$likelihood
  auxiliary <- auxiliary_of(likelihood)
  least <- c(rep(-Inf, length(data$names)), if (!is.null(auxiliary)) 0)
  list(
    handle = data$handle, anchor = NULL, groups = NULL, prior = c(prior, weight = 1),
    least = least, greatest = rep(Inf, length(least)),
    names = make.unique(c(data$names, auxiliary$name)),
    auxiliary = if (!is.null(auxiliary)) {
      c(auxiliary, totals, list(
        rate = prior$auxiliary$rate,
        prior = c(prior$auxiliary, centred = 0L, centre = 0, weight = 1)
      ))
    }
  )
}

draw_posterior <- function(target, data, settings) {
  sampling <- settings$sampling
  groups <- data$model$groups
  names <- make.unique(c(target$names, group_names(groups, sampling$keep_levels)))
  if (!is.null(groups)) check_room_for_draws(draw_count(sampling), length(names), groups, data$rows)
  run <- if (isTRUE(settings$prior_only)) {
    c(draw_prior(target$prior, groups, sampling), precision = "double")
  } else if (!is.null(groups)) {
    sample_multilevel(target, data, settings)
  } else {
    run_sampler(target, data, settings)
  }
  with_diagnostics(run, names, replace(sampling, "precision", settings$precision), list(
    prior = target$prior[names(target$prior) != "weight"]
  ))
}

# A sampler's `run` as a fit that also has the `further` elements. It warns of its problems.
with_diagnostics <- function(run, names, sampling, further) {
  draws <- as_draws_by_chain(run$draws, sampling, names)
  convergence <- cpp_diagnose(draws)
  dimnames(convergence) <- list(names, c("rhat", "ess_bulk", "ess_tail"))
  fit <- c(run[setdiff(names(run), c("draws", "records", "record_names", "distant"))], list(
    draws = draws, sampler = as_draws_by_chain(run$records, sampling, run$record_names),
    convergence = convergence
  ), further, list(sampling = sampling))
  problems <- sampling_problems(fit, run[["distant"]])
  for (i in seq_along(problems)) warn_gpubase(names(problems)[[i]], problems[[i]])
  fit
}

run_sampler <- function(target, data, settings) {
  normal <- normal_approximation(target, data, settings$start)
  target["anchor"] <- list(anchor_at(normal$centre, target, settings$method == "nuts"))
  run <- sample_from(normal, target, data, settings)
  c(run, precision = if (cpp_anchor_did_most(target$anchor)) "mixed" else "double")
}

# NULL unless the sampler is to use mixed precision. `centre` is free of bounds.
anchor_at <- function(centre, target, is_for_nuts = FALSE) {
  cpp_anchor(target$handle, anchor_point(centre, target), is_for_nuts)
}

anchor_point <- function(centre, target) {
  own <- seq_len(coefficient_count(target))
  c(centre[own], if (isTRUE(target$auxiliary$is_shared)) exp(centre[-own]))
}

sample_from <- function(normal, target, data, settings) {
  sampling <- settings$sampling
  reason <- if (settings$method == "bayes") objection_to_proposals(target, normal, sampling$seed)
  if (settings$method == "bayes" && is.null(reason)) {
    return(c(cpp_sample_independently(target, normal, sampling, FALSE), algorithm = "independence"))
  }
  if (!data$is_resident) stop_without_nuts(reason %||% "that method was asked for", data)
  if (!normal$is_mode) normal <- rough_start(normal$centre, data, settings$start)
  progress <- progress_bar(iteration_count(sampling), environment())
  run <- cpp_sample_nuts(target, normal, sampling, progress)
  c(run, algorithm = "nuts", reason = reason, rival = normal$rival)
}

# Where Newton's method found no mode, it may have stopped at the edge of the valid range, and its
# curvature says little. So the chains start a little inside, with a metric from the columns' sizes.
rough_start <- function(centre, data, start) {
  own <- seq_along(data$names)
  centre[own] <- 0.99 * centre[own] + 0.01 * (start %||% null_coefficients(data) %||% centre[own])
  sizes <- replace(rep(1, length(centre)), own, ifelse(data$sizes > 0, data$sizes, 1))
  list(centre = centre, root = diag(1 / (sizes * sqrt(data$weight)), length(centre)))
}

stop_without_nuts <- function(reason, data) {
  is_remote <- !is.null(data$model$ask)
  is_streamed <- !is_remote && length(data$device) == 1
  stop_gpubase(
    if (is_streamed) "memory" else "input",
    "This model needs NUTS, because ", reason, ". NUTS reads the data thousands of times, so they ",
    "must stay on one device, and here they ",
    if (is_streamed) "do not fit there" else if (is_remote) "are shards" else "are on several",
    ". Fit the whole data with `device = \"cpu\"`, or merge rare levels and use narrower priors."
  )
}

draw_count <- function(sampling) {
  as.integer(sampling$chains * sampling$draws)
}

iteration_count <- function(sampling) {
  sampling$chains * (sampling$warmup + sampling$draws * sampling$thin)
}

as_draws_by_chain <- function(values, sampling, names) {
  structure(
    as.vector(values),
    dim = c(sampling$draws, sampling$chains, length(names)),
    dimnames = list(iteration = NULL, chain = NULL, variable = names)
  )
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
