# All that R knows of each distribution in the table of inst/kernels/models/families.cl. The
# entries and the links are in the order of family_codes.cl.

link_names <- c(
  "logit", "probit", "cauchit", "cloglog", "log", "identity", "inverse", "sqrt", "power"
)
probability_links <- link_names[1:4]

# An entry has these elements. The functions take device arrays, all but `random`.
# - `range`: the rule that a response must obey, from the `codes`.
# - `is_proportion`: the means are at most 1, and a row's weight may be its trials.
# - `is_count`: a response should be whole.
# - `is_location`: the mean is a location on the whole line, and a row's weight is its precision.
# - `bounded_links`: those besides "sqrt" and "power" that allow only a range of predictors.
# - `auxiliary`: its parameter beside the mean. That has a `name`, the dispersion is it to the
#   `power`, and `guess` gives a first value from response_totals(). One that is `is_shared` goes
#   to the rows with each point, and is a parameter only if the family estimates it.
# - `totals`: what that parameter's likelihood needs of a block's response.
# - `saturated`: the log density of a response at its own mean, given a `precision`, which is the
#   inverse of the dispersion, or theta.
# - `smooth_saturated`: the same of plain values, if that one is too noisy for second differences.
# - `log_density`: that at the block's predictors, rows by draws, if those two do not give it.
# - `variance`, `random`: of responses, given their means and the auxiliary parameter.
# - `needs_own_code`: whether R's family may take this response, with a deviance unlike the table's.
new_distribution <- function(range, ..., is_proportion = FALSE, is_count = FALSE,
                             is_location = FALSE, bounded_links = c("identity", "inverse"),
                             needs_own_code = function(likelihood, y) FALSE) {
  list(
    range = if (is.function(range)) range else function(codes) range, ...,
    is_proportion = is_proportion, is_count = is_count, is_location = is_location,
    bounded_links = bounded_links, needs_own_code = needs_own_code
  )
}

glm_distributions <- list(
  binomial = new_distribution(
    "0 <= y <= 1",
    is_proportion = TRUE, bounded_links = c("identity", "inverse", "log"),
    log_density = function(block, likelihood) {
      y <- block$y
      trials <- block$trials %||% block$weights %||% 1
      ways <- lgamma(trials + 1) - lgamma(trials * y + 1) - lgamma(trials * (1 - y) + 1)
      row_quantity(likelihood, "log_likelihood", block$eta, y) + ways / (trials + (trials == 0))
    },
    random = function(means, auxiliary, trials) {
      rbinom(length(means), rep(trials, each = nrow(means)), means)
    }
  ),
  normal = new_distribution(
    "finite",
    is_location = TRUE, bounded_links = character(),
    auxiliary = list(name = "sigma", power = 2, guess = function(totals) totals$sd),
    saturated = function(y, precision) log(precision / (2 * pi)) / 2 + 0 * y,
    variance = function(means, sigma) sigma^2,
    random = function(means, sigma, trials) rnorm(length(means), means, sigma)
  ),
  poisson = new_distribution(
    "finite and not negative",
    is_count = TRUE,
    saturated = function(y, precision) apply_op("xlogx", y) - y - lgamma(y + 1),
    random = function(means, auxiliary, trials) rpois(length(means), means)
  ),
  gamma = new_distribution(
    "finite and positive",
    auxiliary = list(name = "shape", power = -1, guess = function(totals) 1),
    totals = function(block) list(log_response = sum(weighted(block, log(block$y)))),
    saturated = function(y, precision) {
      precision * log(precision) - precision - lgamma(precision) - log(y)
    },
    variance = function(means, shape) means^2 / shape,
    random = function(means, shape, trials) rgamma(length(means), shape, shape / means),
    # The deviance of such a zero is the family's own convention, and not part of a likelihood.
    needs_own_code = function(likelihood, y) {
      likelihood$family$family %in% c("quasi", "Tweedie") && any(y == 0, na.rm = TRUE)
    }
  ),
  inverse_gaussian = new_distribution(
    "finite and positive",
    auxiliary = list(name = "lambda", power = -1, guess = function(totals) totals$mean),
    saturated = function(y, precision) log(precision / (2 * pi)) / 2 - 1.5 * log(y),
    variance = function(means, lambda) means^3 / lambda,
    random = function(means, lambda, trials) {
      # One of two roots (Michael, Schucany and Haas 1976), in a form without cancellation.
      half <- means * rnorm(length(means))^2 / (2 * lambda)
      ratio <- 1 + half + sqrt(half * (2 + half))
      means * ifelse(runif(length(means)) < ratio / (1 + ratio), 1 / ratio, ratio)
    }
  ),
  negbin = new_distribution(
    "finite and not negative",
    is_count = TRUE,
    auxiliary = list(name = "theta", power = 0, guess = function(totals) 1, is_shared = TRUE),
    totals = function(block) {
      y <- from_device(block$y)
      weights_of_counts(y, if (is.null(block$weights)) 1 + 0 * y else from_device(block$weights))
    },
    saturated = function(y, precision) {
      lgamma(y + precision) - lgamma(precision) - lgamma(y + 1) + apply_op("xlogx", y) -
        y * log(y + precision) - precision * log1p(y / precision)
    },
    smooth_saturated = function(y, theta) {
      ifelse(y > 0, -lbeta(y, theta) - log(y) - y * log1p(theta / y), 0) - theta * log1p(y / theta)
    },
    variance = function(means, theta) means + means^2 / theta,
    random = function(means, theta, trials) rnbinom(length(means), theta, mu = means)
  ),
  # Tweedie's density has no closed form, so this is only a quasi-likelihood.
  power_variance = new_distribution(
    function(codes) {
      if (codes$variance_power < 2) "finite and not negative" else "finite and positive"
    },
    # Families have conventions of their own for a negative response, and for a zero.
    needs_own_code = function(likelihood, y) {
      power <- likelihood$codes$variance_power
      at_zero <- or_null(likelihood$family$dev.resids(0, 1, 1))
      is_usual <- power < 2 && isTRUE(abs(at_zero * (2 - power) / 2 - 1) < 1e-9)
      power < 0 && any(y < 0, na.rm = TRUE) ||
        !is_usual && isTRUE(is.finite(at_zero)) && any(y == 0, na.rm = TRUE)
    }
  )
)

# For a family that is not in the table.
unknown_distribution <- new_distribution("finite")

distribution_of <- function(likelihood) {
  codes <- likelihood$codes
  if (is.null(codes)) unknown_distribution else glm_distributions[[codes$distribution + 1]]
}

link_of <- function(likelihood) {
  if (is.null(likelihood$codes)) "" else link_names[[likelihood$codes$link + 1]]
}
