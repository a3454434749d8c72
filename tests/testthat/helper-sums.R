# References that need no long double. Base R's sum() and var() lose digits where there is none, as
# on macOS on Arm.

# Adds in pairs, and keeps the exact error of each addition.
precise_sum <- function(x) {
  x <- as.double(x)
  error <- 0
  while (length(x) > 1) {
    pairs <- matrix(c(x, numeric(length(x) %% 2)), 2)
    x <- pairs[1, ] + pairs[2, ]
    second <- x - pairs[1, ]
    error <- error + sum((pairs[1, ] - (x - second)) + (pairs[2, ] - second))
  }
  x + error
}

precise_var <- function(x) {
  deviations <- x - precise_sum(x) / length(x)
  (precise_sum(deviations^2) - precise_sum(deviations)^2 / length(x)) / (length(x) - 1)
}
