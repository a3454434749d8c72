# Compares posterior means, standard deviations and 5% and 95% quantiles, in Monte Carlo errors.
# Each argument is an array of draws by chains by the same variables.
agreement <- function(ours, theirs) {
  tails <- c(0.05, 0.95)
  values <- function(x) c(mean(x), sd(x), quantile(x, tails))
  errors <- function(x) {
    c(posterior::mcse_mean(x), posterior::mcse_sd(x), posterior::mcse_quantile(x, tails))
  }
  z <- (apply(ours, 3, values) - apply(theirs, 3, values)) /
    sqrt(apply(ours, 3, errors)^2 + apply(theirs, 3, errors)^2)
  data.frame(
    comparisons = length(z), largest_z = round(max(abs(z)), 2), rms_z = round(sqrt(mean(z^2)), 2)
  )
}
