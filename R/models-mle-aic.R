# Minus twice a log-likelihood is the scaled deviance, less twice the log density that each response
# has at its own mean. These give that density for device arrays and a `precision`, which is the
# inverse of the dispersion, or theta.
saturated_densities <- list(
  normal = function(y, precision) log(precision / (2 * pi)) / 2 + 0 * y,
  poisson = function(y, precision) apply_op("xlogx", y) - y - lgamma(y + 1),
  gamma = function(y, precision) {
    precision * log(precision) - precision - lgamma(precision) - log(y)
  },
  inverse_gaussian = function(y, precision) log(precision / (2 * pi)) / 2 - 1.5 * log(y),
  negbin = function(y, precision) {
    lgamma(y + precision) - lgamma(precision) - lgamma(y + 1) + apply_op("xlogx", y) -
      y * log(y + precision) - precision * log1p(y / precision)
  }
)

dispersed_families <- c("gaussian", "Gamma", "inverse.gaussian")

# Parameters besides the coefficients, as logLik() counts them.
further_parameters <- function(likelihood) {
  as.integer(likelihood$family$family %in% dispersed_families || estimates_theta(likelihood))
}

has_standard_aic <- function(likelihood) {
  family <- likelihood$family
  is_own <- family$family %in% c("poisson", dispersed_families) &&
    identical(body(family$aic), body(get(family$family, asNamespace("stats"))()$aic))
  !is.null(likelihood$codes) && (is_own || estimates_theta(likelihood))
}

# `summary` has the fit's deviance and rank.
akaike <- function(model, estimate, summary) {
  likelihood <- estimate$likelihood
  total <- function(...) Reduce(`+`, each_part(model, ...))
  if (startsWith(likelihood$family$family, "quasi") &&
    is.na(likelihood$family$aic(1, 1, 1, 1, 1))) {
    return(NA_real_)
  }
  if (!has_standard_aic(likelihood)) {
    return(total("own_aic", estimate, summary$deviance) + 2 * summary$rank)
  }
  is_dispersed <- likelihood$family$family %in% dispersed_families
  count <- if (distribution_of(likelihood) == "normal") model$rows else total("total_weight")
  precision <- if (is_dispersed) count / summary$deviance else likelihood$codes$theta
  scaled_deviance <- if (is_dispersed) count else summary$deviance
  scaled_deviance - 2 * total("total_saturated", estimate, precision) +
    2 * (summary$rank + further_parameters(likelihood))
}

total_weight <- function(model) {
  if (is.null(model$weights)) model$rows else sum(as.double(model$weights))
}

# As in glm(), a normal row's weight is its precision, and any other row's is its frequency.
total_saturated <- function(model, estimate, precision) {
  distribution <- distribution_of(estimate$likelihood)
  density <- saturated_densities[[distribution]]
  sum(unlist(each_block(model, estimate, function(block) {
    if (distribution == "normal") {
      return(sum(density(block$y, precision * (block$weights %||% 1))))
    }
    is_impossible <- distribution == "poisson" && any(abs(block$y - round(block$y)) > 1e-7)
    if (is_impossible) -Inf else sum(weighted(block, density(block$y, precision)))
  })))
}

own_aic <- function(model, estimate, deviance) {
  of <- function(name) row_element(model, estimate, name)
  trials <- as.vector(model$trials) %||% rep(1, model$rows)
  aic <- estimate$likelihood$family$aic %||% function(...) NA
  as_input_error(
    aic(of("y"), trials, of("fitted.values"), of("prior.weights"), deviance), "`family`"
  )
}
