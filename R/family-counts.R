# Counts with more or fewer zeros than a Poisson or negative binomial distribution has. `count` is
# the logarithm of that distribution's mean, and `theta` that of its size.

count_kind <- function(define, has_theta) {
  list(
    links = cumulative_links, response = count_response,
    formulas = c(zero = ~., if (has_theta) c(theta = ~1)),
    define = function(family, shape) {
      counts <- if (has_theta) negbin_counts else poisson_counts
      c(define(counts, errors_of(family$link), shape$greatest), list(
        parts = c(
          list(count = new_part(prefix = "count_"), zero = new_part("own", "zero_")),
          if (has_theta) list(theta = theta_part(shape$greatest))
        ),
        guess = guess_counts, marginal = "response", main_link = "log"
      ))
    }
  )
}

count_response <- function(y, is_used, shape) {
  is_count <- function(y) y >= 0 & abs(y - round(y)) < 1e-7
  y <- round(checked_numbers(y, is_used, "counts, which are whole numbers from 0 on", is_count))
  ends <- range(y[is_used])
  if (is.null(shape) && (ends[[1]] > 0 || ends[[2]] == 0)) {
    stop_input(
      "A model of zeros needs both zeros and other counts, but ",
      if (ends[[1]] > 0) "no count is 0. Use `poisson` or `gpu_negbin()`." else "all counts are 0."
    )
  }
  list(columns = list(y = y), shape = shape %||% list(greatest = ends[[2]]))
}

# A zero may say nothing of the counts.
guess_counts <- function(y) {
  is_positive <- y > 0 & y < Inf
  ifelse(is_positive, log(y), mean(log(y[which(is_positive)])))
}

# lgamma(y + size) - lgamma(size) - y * log(size). For a large size, Stirling's series keeps the
# digits.
log_rising <- function(y, size) {
  rest <- function(x) (1 - 1 / (30 * x^2)) / (12 * x)
  far <- (y + size - 0.5) * log1p(y / size) - y + (rest(y + size) - rest(size))
  near <- lgamma(y + size) - (lgamma(size) + y * log(size))
  recorded_version("ifelse")(size > 1000, far, near)
}

theta_part <- function(greatest) {
  new_part(
    "own", prefix = "theta_", lone = "Log(theta)", most = log(1e9 * greatest),
    beyond = "The counts vary no more than a Poisson model's, so try that family."
  )
}

poisson_counts <- list(
  density = function(y, count, theta) y * count - exp(count) - lgamma(y + 1),
  log_zero = function(count, theta) -exp(count),
  square = function(count, theta) exp(count) + exp(2 * count),
  quantile = function(above, count, theta) qpois(above, exp(count), lower.tail = FALSE)
)

negbin_counts <- list(
  density = function(y, count, theta) {
    size <- exp(theta)
    log_rising(y, size) - lgamma(y + 1) + y * count - (y + size) * log1p(exp(count - theta))
  },
  log_zero = function(count, theta) -exp(theta) * log1p(exp(count - theta)),
  square = function(count, theta) exp(count) + exp(2 * count) * (1 + exp(-theta)),
  quantile = function(above, count, theta) {
    qnbinom(above, exp(theta), mu = exp(count), lower.tail = FALSE)
  }
)

# A positive count has its own distribution's probability times exp(log_share()).
count_definition <- function(counts, density, log_share, zero, greatest) {
  density <- followed(density)
  mean <- function(y, count, zero, theta) exp(log_share(count, zero, theta) + count)
  list(
    density = density,
    outcomes = c(list(
      response = new_outcome(mean), count = new_outcome(function(y, count, ...) exp(count)),
      zero = new_outcome(zero),
      prob = new_outcome(
        function(y, ...) exp(density(y, ...)), 0:greatest, argument = "at",
        is_valid = function(at) at >= 0 & at == round(at), wanted = "whole numbers from 0 on"
      ),
      variance = new_outcome(function(y, count, zero, theta) {
        exp(log_share(count, zero, theta)) * counts$square(count, theta) -
          mean(y, count, zero, theta)^2
      })
    ), if (identical(counts, negbin_counts)) {
      list(theta = new_outcome(function(y, theta, ...) exp(theta)))
    }),
    random = function(count, zero, theta) {
      above <- runif(length(count)) / exp(log_share(count, zero, theta))
      counts$quantile(pmin(above, 1), count, theta)
    }
  )
}

# `zero` is the link of the probability of a zero that does not come from the counts.
define_zero_inflated <- function(counts, errors, greatest) {
  density <- function(y, count, zero, theta) {
    counted <- errors$above(zero) + counts$density(y, count, theta)
    ifelse(y == 0, log_sum(errors$below(zero), counted), counted)
  }
  c(
    count_definition(
      counts, density, function(count, zero, theta) errors$above(zero),
      function(y, zero, ...) exp(errors$below(zero)), greatest
    ),
    starts = function(model, spread) {
      list(zero = errors$quantile(0.75 * average(model$y == 0, model)))
    },
    has_local_maxima = TRUE
  )
}

# `zero` is the link of the probability of a count above 0.
define_hurdle <- function(counts, errors, greatest) {
  log_share <- function(count, zero, theta) {
    # The chance of a positive count is proportional to a tiny mean, which must not underflow.
    raised <- pmax(count, -300)
    errors$below(zero) - log(-expm1(counts$log_zero(raised, theta))) + (raised - count)
  }
  density <- function(y, count, zero, theta) {
    positive <- log_share(count, zero, theta) + counts$density(y, count, theta)
    ifelse(y == 0, errors$above(zero), positive)
  }
  c(
    count_definition(counts, density, log_share, function(y, ...) exp(log_share(...)), greatest),
    starts = function(model, spread) list(zero = errors$quantile(average(model$y > 0, model)))
  )
}
