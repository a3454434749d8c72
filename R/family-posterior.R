# The posterior of a model from gpu_family(), and what the methods of a gpu_posterior ask of it.

family_posterior <- function(setup, settings, prior = family_prior(setup, settings)) {
  names <- layout_coefficients(setup$layout)
  if (!is.null(setup$definition$objective)) {
    stop_input("A Cox model has only a partial likelihood, and no posterior. Use `\"weibull\"`.")
  }
  if (length(names) == 0) stop_input("The model has no coefficients to sample.")
  if (!all(setup$is_estimated)) {
    stop_input("Drop the aliased ", name_list(names[!setup$is_estimated]), " before sampling.")
  }
  is_prior <- isTRUE(settings$prior_only)
  if (is_prior && any(is.infinite(prior$scale))) stop_flat_prior()
  sampling <- replace(settings$sampling, "precision", "double")
  check_room_for_draws(draw_count(sampling), length(names), NULL, 0)
  ordered <- Find(is_cuts, setup$layout$parts)$places
  steps <- ordered[-1]
  setup$start[steps] <- suppressWarnings(log(diff(setup$start[ordered])))
  setup$most[] <- Inf
  run <- with_setup_objective(setup, function(objective) {
    if (is_prior) cpp_objective_release(objective$pointer)
    objective$pointer <- cpp_with_prior(
      if (!is_prior) objective$pointer, c(prior, weight = 1), prior$subjects %*% setup$axes,
      as.integer(ordered)
    )
    mode <- climb_from_start(objective, setup, c(mode_control, sign = 1))
    check_proper(mode, setup, prior)
    free <- list(par = mode$point, lower = -setup$most, upper = setup$most)
    run_own_sampler(objective, free, names, settings$method, sampling)
  })
  draws <- matrix(run$draws, ncol = length(names))
  for (j in steps) draws[, j] <- draws[, j - 1] + exp(draws[, j])
  run$draws <- tcrossprod(draws, setup$axes)
  with_diagnostics(c(run, precision = "double"), names, sampling, list(
    coefficients = setNames(colMeans(run$draws), names), prior = prior, method = settings$method,
    is_binary = FALSE, prior_only = is_prior
  ))
}

check_proper <- function(mode, setup, prior) {
  is_open <- if (any(is.infinite(prior$scale))) spread_at(mode, setup)$is_open
  if (any(is_open & is.infinite(prior$scale))) {
    stop_input(
      "The data leave ", name_list(layout_coefficients(setup$layout)[is_open]), " open. With a ",
      "flat prior there is no posterior: give `prior` and `prior_intercept` a finite scale."
    )
  }
}

# The estimate whose block_means() are an outcome at the value `y`.
with_outcome <- function(estimate, outcome, y) {
  estimate[c("outcome", "y")] <- list(outcome, y)
  estimate
}

# Draws by rows by the outcome's values.
outcome_draws <- function(design, estimate, outcome) {
  draws <- lapply(outcome_values(outcome), function(y) {
    own <- with_outcome(estimate, outcome, y)
    draws_by_rows(design, own, function(block) from_device(t(block_means(block, own))))
  })
  array(
    unlist(draws), c(dim(draws[[1]]), length(draws)), c(dimnames(draws[[1]]), list(outcome$labels))
  )
}

# nolint start: object_name_linter, object_length_linter.

#' @export
draws_estimate.gpu_family_posterior <- function(fit, ndraws = NULL, draws = as.matrix(fit)) {
  family_estimate(fit, t(spaced_draws(draws, ndraws)))
}

#' @export
block_means.gpubase_family_estimate <- function(block, estimate) {
  outcome <- estimate[["outcome"]] %||% chosen_outcome(estimate, NULL)
  y <- estimate[["y"]] %||% if (is.null(outcome$at)) 1 else stop_input("Categories have no mean.")
  outcome_terms(outcome, y, block, estimate, 0)[[1]]
}

#' @export
block_responses.gpubase_family_estimate <- function(block, estimate, sizes) {
  t(random_rows(block, estimate))
}

#' @export
log_likelihoods.gpubase_family_estimate <- function(block, estimate) {
  weighted(block, density_terms(block, estimate, 0)[[1]])
}

#' @export
response_variances.gpubase_family_estimate <- function(block, estimate, means) {
  if (is.null(estimate$definition$outcomes$variance)) {
    stop_input("This needs the response's variance, which this family does not give.")
  }
  outcome_terms(chosen_outcome(estimate, "variance"), 1, block, estimate, 0)[[1]]
}

#' @export
refit_posterior.gpu_family_posterior <- function(fit, model, settings) {
  setup <- family_setup(model, refit_device(origin_of(fit)), fit$layout, is_posterior = TRUE)
  family_posterior(setup, settings, fit$prior)
}

#' @exportS3Method rstantools::posterior_epred
posterior_epred.gpu_family_posterior <- function(object, newdata = NULL, offset = NULL, ...,
                                                 ndraws = NULL, type = NULL, times = NULL, p = NULL,
                                                 at = NULL) {
  check_no_dots(...)
  estimate <- draws_estimate(object, ndraws)
  type <- type %||% estimate$definition$expected
  outcome <- chosen_outcome(estimate, type, list(times = times, p = p, at = at))
  draws <- outcome_draws(prediction_design(object, newdata, offset), estimate, outcome)
  if (is.null(outcome$labels)) array(draws, dim(draws)[1:2], dimnames(draws)[1:2]) else draws
}

#' @exportS3Method rstantools::posterior_linpred
posterior_linpred.gpu_family_posterior <- function(object, transform = FALSE, ...) {
  check_flag(transform, "transform")
  posterior_epred.gpu_family_posterior(object, ..., type = if (transform) "response" else "link")
}

# nolint end

#' @export
predict.gpu_family_posterior <- function(object, newdata = NULL, type = NULL,
                                         interval = c("none", "credible"), level = 0.95,
                                         se.fit = FALSE, ..., times = NULL, p = NULL, at = NULL,
                                         na.action = na.pass, offset = NULL, ndraws = NULL) {
  check_no_dots(...)
  has_interval <- wants_interval(interval, level)
  check_flag(se.fit, "se.fit")
  estimate <- draws_estimate(object, ndraws)
  outcome <- chosen_outcome(estimate, type, list(times = times, p = p, at = at))
  design <- prediction_design(object, newdata, offset, na.action)
  tables <- lapply(outcome_values(outcome), function(y) {
    own <- with_outcome(estimate, outcome, y)
    summarise_predictions(design, own, "response", if (has_interval) level, se.fit)
  })
  column <- function(name) {
    shaped_prediction(
      do.call(cbind, lapply(tables, function(table) table[, name])), design, outcome
    )
  }
  predicted <- column("fit")
  if (outcome$type == "class") {
    return(likeliest_class(predicted, estimate))
  }
  if (has_interval) {
    ends <- list(fit = predicted, lwr = column("lwr"), upr = column("upr"))
    predicted <- if (is.matrix(predicted)) {
      simplify2array(ends, except = NULL)
    } else {
      do.call(cbind, ends)
    }
  }
  if (se.fit) list(fit = predicted, se.fit = column("sd")) else predicted
}

#' @export
plot.gpu_family_posterior <- function(x, type = NULL, ...) {
  type <- type %||% if ("newdata" %in% ...names()) "survival" else "trace"
  type <- check_choice(type, "type", c("trace", "intervals", "survival"))
  if (type == "survival") plot.gpu_family_fit(x, ...) else plot.gpu_posterior(x, type, ...)
}
