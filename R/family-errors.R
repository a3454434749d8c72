# The standard distributions behind the links for probabilities, and behind the logarithm of a
# lifetime. Each has its log `density`, the logarithms of the probabilities `below` and `above` a
# point and `between` two, and its `quantile`.

symmetric_errors <- function(density, probability, quantile) {
  list(
    density = function(z) density(z, log = TRUE),
    below = function(z) probability(z, log.p = TRUE),
    above = function(z) probability(-z, log.p = TRUE),
    # The nearer tail keeps the digits.
    between = function(lower, upper) {
      side <- 1 - 2 * (lower > 0)
      log(side * (probability(side * upper) - probability(side * lower)))
    },
    quantile = quantile
  )
}

# Of the least of many values.
extreme_errors <- list(
  density = function(z) z - exp(z),
  below = function(z) log(-expm1(-exp(z))),
  above = function(z) -exp(z),
  between = function(lower, upper) log(-expm1(exp(lower) - exp(upper))) - exp(lower),
  quantile = function(p) log(-log1p(-p))
)

mirrored_errors <- function(errors) {
  list(
    density = function(z) errors$density(-z), below = function(z) errors$above(-z),
    above = function(z) errors$below(-z),
    between = function(lower, upper) errors$between(-upper, -lower),
    quantile = function(p) -errors$quantile(1 - p)
  )
}

cumulative_links <- c("logit", "probit", "cloglog", "loglog", "cauchit")

errors_of <- function(link) {
  symmetric <- function(name, quantile = for_recording(get(paste0("q", name)), paste0("q", name))) {
    version <- function(prefix) recorded_version(paste0(prefix, name))
    symmetric_errors(version("d"), version("p"), quantile)
  }
  recorded_names()
  switch(link,
    logit = symmetric("logis"),
    probit = symmetric("norm"),
    cauchit = symmetric("cauchy", function(p) tanpi(p - 0.5)),
    cloglog = extreme_errors,
    loglog = mirrored_errors(extreme_errors)
  )
}

# log(exp(a) + exp(b) + ...). A whole number has no derivative, so the shift adds none.
log_sum <- function(...) {
  shift <- floor(do.call(recorded_version("pmax"), list(...)))
  shift + log(Reduce(`+`, lapply(list(...), function(x) exp(x - shift))))
}
