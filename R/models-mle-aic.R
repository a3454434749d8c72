# Minus twice a log-likelihood is the scaled deviance, less twice the log density that each response
# has at its own mean. R/models-distributions.R has that density.

dispersed_families <- c("gaussian", "Gamma", "inverse.gaussian")

# The code of stats' own `aic` functions, for which those densities stand in.
standard_aics <- sapply(
  c("poisson", dispersed_families), function(name) body(get(name)()$aic), simplify = FALSE
)

# Parameters besides the coefficients, as logLik() counts them.
further_parameters <- function(likelihood) {
  as.integer(likelihood$family$family %in% dispersed_families || estimates_theta(likelihood))
}

has_standard_aic <- function(likelihood) {
  family <- unclass(likelihood$family)
  standard <- standard_aics[[family$family]]
  is_own <- !is.null(standard) && identical(body(family$aic), standard)
  !is.null(distribution_of(likelihood)$saturated) && (is_own || estimates_theta(likelihood))
}

# `summary` has the fit's deviance and rank.
akaike <- function(model, estimate, summary) {
  likelihood <- estimate$likelihood
  if (has_standard_aic(likelihood)) {
    return(standard_aic(model, estimate, summary))
  }
  family <- likelihood$family
  if (startsWith(family$family, "quasi") && is.na(family$aic(1, 1, 1, 1, 1))) {
    return(NA_real_)
  }
  sum_of_parts(model, "own_aic", estimate, summary$deviance) + 2 * summary$rank
}

standard_aic <- function(model, estimate, summary) {
  likelihood <- estimate$likelihood
  is_dispersed <- likelihood$family$family %in% dispersed_families
  is_location <- distribution_of(likelihood)$is_location
  count <- if (is_location) model$rows else sum_of_parts(model, "total_weight")
  precision <- if (is_dispersed) count / summary$deviance else likelihood$codes$theta
  scaled_deviance <- if (is_dispersed) count else summary$deviance
  scaled_deviance - 2 * sum_of_parts(model, "total_saturated", estimate, precision) +
    2 * (summary$rank + further_parameters(likelihood))
}

sum_of_parts <- function(model, task, ...) {
  total <- 0
  for (part in each_part(model, task, ...)) total <- total + part
  total
}

# Then every row has the same saturated density, so the rows need not be read.
is_unweighted_normal <- function(model) {
  distribution_of(model$likelihood)$is_location && is.null(model$weights)
}

# NULL if it takes a pass over the rows, which is left until it is read.
immediate_aic <- function(fit, model, estimate) {
  if (fit$is_binary && fit$family$family == "binomial") {
    fit$deviance + 2 * fit$rank
  } else if (is_unweighted_normal(model) && has_standard_aic(model$likelihood)) {
    standard_aic(model, estimate, fit)
  }
}

total_weight <- function(model) {
  if (is.null(model$weights)) model$rows else sum(as.double(model$weights))
}

# As in glm(), a normal row's weight is its precision, and any other row's is its frequency.
total_saturated <- function(model, estimate, precision) {
  distribution <- distribution_of(estimate$likelihood)
  density <- distribution$saturated
  if (is_unweighted_normal(model)) {
    return(model$rows * density(0, precision))
  }
  sum(unlist(each_block(model, estimate, function(block) {
    if (distribution$is_location) {
      return(sum(density(block$y, precision * (block$weights %||% 1))))
    }
    # As dpois() says. MASS::glm.nb() takes any count.
    is_impossible <- distribution$is_count && !estimates_theta(estimate$likelihood) &&
      any(abs(block$y - round(block$y)) > 1e-7)
    if (is_impossible) -Inf else sum(weighted(block, density(block$y, precision)))
  })))
}

own_aic <- function(model, estimate, deviance) {
  kept <- if (length(model$absorbed$dropped) > 0) -model$absorbed$dropped else TRUE
  of <- function(name) row_element(model, estimate, name)[kept]
  trials <- (as.vector(model$trials) %||% rep(1, model$rows))[kept]
  aic <- estimate$likelihood$family$aic %||% function(...) NA
  as_input_error(
    aic(of("y"), trials, of("fitted.values"), of("prior.weights"), deviance), "`family`"
  )
}
