# Messages, named by the kind of their warning. The limits are those that Stan recommends.
sampling_problems <- function(fit, distant = NULL) {
  algorithm <- fit$algorithm
  if (algorithm == "prior") {
    return(NULL)
  }
  c(
    input = default_prior_problem(fit, distant),
    if (algorithm == "nuts") nuts_problems(fit),
    convergence = if (!is.null(fit[["rival"]])) rival_problem(fit),
    convergence = mixing_problem(fit$convergence, fit$sampling$chains, algorithm)
  )
}

rival_problem <- function(fit) {
  has_prior <- !is.null(fit[["prior"]])
  paste0(
    if (has_prior) "The prior is in conflict with the data, and the" else "The",
    sprintf(" posterior has a second mode with about %.2g%% of its mass. ", 100 * fit$rival),
    "The chains may miss that, whatever R-hat says. ",
    if (has_prior) "Widen the prior." else "Choose between the modes by bounds or by an order."
  )
}

# A prior moves an estimate by about the slope of its log density times the posterior's variance.
# Group terms can hide that by taking up the difference. So it also counts if the prior has a say
# and is `distant` from the estimate without them.
default_prior_problem <- function(fit, distant) {
  prior <- fit$prior
  if (length(prior[["defaults"]]) + length(prior[["auxiliary"]]) == 0) {
    return(NULL)
  }
  own <- seq_along(prior$location)
  draws <- some_draws(fit, seq_len(length(own) + !is.null(prior[["auxiliary"]])))
  if (prior$centred > 0) draws[, prior$centred] <- draws[, own, drop = FALSE] %*% prior$centre
  if (!is.null(prior[["subjects"]])) draws[] <- tcrossprod(draws, prior$subjects)
  means <- colMeans(draws)
  slopes <- c(
    abs(means[own] - prior$location) / prior$scale^2 * own %in% prior[["defaults"]],
    prior[["auxiliary"]]$rate
  )
  spreads <- sqrt(rowMeans((t(draws) - means)^2))
  hidden <- intersect(distant, prior[["defaults"]])
  pulled <- union(which(slopes * spreads > 3), hidden[spreads[hidden] > prior$scale[hidden] / 5])
  if (length(pulled) > 0) {
    paste(
      "The default prior does not suit the scale of these data, and pulls",
      name_list(colnames(draws)[pulled]), "away from what they say. Give `prior`,",
      "`prior_intercept` or `prior_aux`."
    )
  }
}

nuts_problems <- function(fit) {
  record <- function(name) fit$sampler[, , name]
  total <- draw_count(fit$sampling)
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
    }
  )
}

# With more parameters, a dense Hessian and a dense metric cost more than they save.
most_with_mode <- 300

mixing_problem <- function(convergence, chains, algorithm) {
  least_size <- pmin(convergence[, "ess_bulk"], convergence[, "ess_tail"])
  # Among many levels, chance alone puts a few just beyond 1.01. Hundreds of unmarked parameters
  # are mostly such levels.
  is_level <- startsWith(rownames(convergence), "r_")
  if (!any(is_level) && length(is_level) > most_with_mode) is_level[] <- TRUE
  is_chance <- isTRUE(sum(convergence[is_level, "rhat"] > 1.01) <= ceiling(sum(is_level) / 1000))
  most_rhat <- 1.01 + 0.01 * (is_level & is_chance)
  is_mixed <- convergence[, "rhat"] <= most_rhat & least_size >= 100 * chains
  unmixed <- rownames(convergence)[is.na(is_mixed) | !is_mixed]
  if (length(unmixed) > 0) {
    rhat <- max(convergence[, "rhat"], 1, na.rm = TRUE)
    size <- min(least_size, Inf, na.rm = TRUE)
    faults <- c(
      "there are too few distinct draws for R-hat and the effective sample size",
      sprintf("R-hat is up to %.3f (should be at most 1.01)", ceiling(1000 * rhat) / 1000),
      sprintf(
        "the effective sample size is down to %.0f (should be at least %.0f)",
        floor(size), 100 * chains
      )
    )[c(anyNA(is_mixed), rhat > 1.01, size < 100 * chains)]
    sprintf(
      "The chains have not mixed well for %s: %s. Raise %s.", name_list(unmixed),
      paste(faults, collapse = " and "),
      if (algorithm == "nuts") "`draws` and `warmup`" else "`draws`, or use `method = \"nuts\"`"
    )
  }
}
