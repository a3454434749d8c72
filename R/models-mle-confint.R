#' @rdname gpu_logit_mle
#' @export
confint.gpu_logit_mle <- function(object, parm = NULL, level = 0.95, ...) {
  chosen <- select_coefficients(object, parm)
  cutoff <- qnorm(interval_ends(level)[[2]])
  data <- upload_model(fit_inputs(object), refit_device(object))
  on.exit(release_model(data))
  covariance <- vcov(object)
  intervals <- matrix(NA_real_, length(chosen), 2)
  dimnames(intervals) <- list(names(object$coefficients)[chosen], interval_names(level))
  for (i in which(!is.na(object$coefficients[chosen]))) {
    j <- chosen[[i]]
    distance <- profile_distance(object, data, j, covariance[, j] / covariance[j, j])
    wald <- cutoff * sqrt(covariance[j, j])
    shifts <- vapply(c(-wald, wald), function(shift) {
      is_endless <- stays_level(object, j, data$sizes[[j]], distance, shift)
      if (is_endless) sign(shift) * Inf else profile_end(distance, shift, cutoff)
    }, 0)
    intervals[i, ] <- object$coefficients[[j]] + shifts
  }
  drop(intervals)
}

# The root of the rise in deviance, as a function of a shift in coefficient j. `slopes` say how the
# others follow it at first.
profile_distance <- function(fit, data, j, slopes) {
  aliased <- is.na(fit$coefficients)
  is_regular <- fit$converged && length(fit$diverging) == 0
  control <- list(epsilon = min(fit$control$epsilon, 1e-8), maxit = max(fit$control$maxit, 100))
  function(shift) {
    start <- replace(fit$coefficients + slopes * shift, aliased, 0)
    fixed <- replace(ifelse(aliased, 0, NA), j, start[[j]])
    maximum <- find_maximum(data, control, fixed, if (is_regular) start)
    sqrt(max(0, final_deviance(maximum) - fit$deviance))
  }
}

# Whether separated data let coefficient j go on for ever in the direction of `wald`. The deviance is
# convex, so it is enough that it has not risen well past the estimate. Further out still, a fit
# would lose all its digits. `size` is the largest in the coefficient's column.
stays_level <- function(fit, j, size, distance, wald) {
  estimate <- abs(fit$coefficients[[j]])
  if (length(fit$diverging) == 0 || abs(wald) < 2 * estimate) {
    return(FALSE)
  }
  far <- min(abs(wald), 20 * (estimate + 1 / size))
  distance(sign(wald) * far)^2 < 100 * min(fit$control$epsilon, 1e-8) * (fit$deviance + 0.1)
}

# Doubles the Wald distance until it passes the cutoff, and then solves between the last two.
profile_end <- function(distance, wald, cutoff) {
  excess <- function(multiple) distance(multiple * wald) - cutoff
  inner <- c(0, -cutoff)
  for (multiple in 2^(0:10)) {
    outer <- c(multiple, excess(multiple))
    if (outer[[2]] >= 0) {
      # Under separation the Wald distance is thousands of times too long.
      tolerance <- 1e-7 * min(1, cutoff / outer[[2]])^2
      found <- uniroot(
        excess, c(inner[[1]], multiple),
        f.lower = inner[[2]], f.upper = outer[[2]], tol = tolerance
      )
      return(found$root * wald)
    }
    inner <- outer
  }
  sign(wald) * Inf
}
