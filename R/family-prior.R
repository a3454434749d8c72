# The priors of a posterior from gpu_family(), in the form of resolve_priors(). Each is on a row of
# `subjects` times the coefficients, which `is_centred` for a predictor at its columns' means.

family_prior <- function(setup, given) {
  if (!is.null(given[["prior_aux"]])) {
    stop_input(
      "`prior_aux` would be ignored. In this family, `prior_intercept` has the priors of all ",
      "coefficients that are not slopes, and may name them."
    )
  }
  names <- layout_coefficients(setup$layout)
  prior <- default_family_prior(setup, length(names))
  slopes <- which(!prior$is_intercept)
  intercepts <- which(prior$is_intercept)
  named <- unique(unlist(lapply(given[["prior_intercept"]], names)))
  if (!is.null(given[["prior_intercept"]]) && (
    length(intercepts) == 0 || !all(named %in% names[intercepts])
  )) {
    stop_input(
      "`prior_intercept` is for the intercepts, which are ", name_list(names[intercepts]), "."
    )
  }
  covered <- list(
    prior = slopes[covered_by(given, "prior", names[slopes], "slopes")],
    prior_intercept = intercepts[
      covered_by(given, "prior_intercept", names[intercepts], "intercepts")
    ]
  )
  for (argument in names(covered)) {
    prior <- with_given_prior(prior, given, argument, covered[[argument]], names)
  }
  own <- unlist(covered)
  prior$subjects[own, ] <- diag(length(names))[own, ]
  c(prior[names(prior) != "is_intercept"], list(
    is_centred = rowSums(prior$subjects != 0) > 1, centred = 0L, centre = numeric(),
    is_default = FALSE, defaults = setdiff(seq_along(names), own)
  ))
}

default_family_prior <- function(setup, size) {
  prior <- list(
    location = numeric(size), scale = rep(2.5, size), df = rep(Inf, size), subjects = diag(size),
    is_intercept = rep(TRUE, size)
  )
  model <- setup$model
  y <- model$y[(model$weights %||% 1) > 0]
  cuts <- Find(is_cuts, setup$layout$parts)$places
  means <- setup$moments$means
  for (name in names(setup$bases)) {
    part <- setup$layout$parts[[name]]
    traits <- setup$definition$parts[[name]]
    deviations <- setup$moments$deviations[part$columns]
    is_location <- traits$has_units && part$has_offset && setup$is_guessed
    unit <- if (is_location && isTRUE(sd(y) > 0)) sd(y) else max(part$unit, 1)
    prior$scale[part$places] <- 2.5 * unit / replace(deviations, deviations == 0, 1)
    prior$is_intercept[part$places] <- part$columns == 1
    intercept <- part$places[part$columns == 1]
    prior$subjects[intercept, part$places] <- rep(means[part$columns], each = length(intercept))
    prior$subjects[cuts, part$places] <- -rep(means[part$columns], each = length(cuts))
    if (traits$follows_start) {
      prior$location[intercept] <- prior$subjects[intercept, ] %*% setup$axes %*% setup$start
    }
  }
  prior
}
