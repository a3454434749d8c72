#' @rdname gpu_glm-methods
#' @export
confint.gpu_glm <- function(object, parm = NULL, level = 0.95, ..., vcov = NULL) {
  refuse_other_covariance(give_vcov, ...)
  # R's own method also inverts the score test.
  check_choice(list(...)[["test"]] %||% "LRT", "test", "LRT")
  chosen <- select_coefficients(object, parm)
  cutoff <- qnorm(interval_ends(level)[[2]])
  is_estimated <- !is.na(object$coefficients)
  shifts <- matrix(NA_real_, length(is_estimated), 2)
  if (is.null(vcov)) {
    wanted <- unique(chosen[is_estimated[chosen]])
    shifts[wanted, ] <- with_fit_data(
      object, function(data) profile_shifts(object, data, wanted, cutoff)
    )
  } else {
    shifts[is_estimated, ] <- sqrt(diag(given_covariance(object, vcov))) %o% c(-cutoff, cutoff)
  }
  intervals <- object$coefficients + shifts
  dimnames(intervals) <- list(names(is_estimated), interval_names(level))
  drop(intervals[chosen, , drop = FALSE])
}

# How far the ends are from each of the coefficients `wanted`, as a matrix of two columns.
profile_shifts <- function(fit, data, wanted, cutoff) {
  root <- full_root(estimate_of(fit))
  t(vapply(wanted, FUN.VALUE = numeric(2), function(j) {
    covariances <- as.vector(root %*% root[j, ])
    distance <- profile_distance(fit, data, j, covariances / covariances[[j]])
    wald <- cutoff * sqrt(fit$dispersion * covariances[[j]])
    vapply(c(-wald, wald), FUN.VALUE = 0, function(shift) {
      if (!is.finite(shift) || shift == 0) {
        return(shift)
      }
      if (stays_level(fit, j, data$sizes[[j]], distance, shift)) {
        return(sign(shift) * Inf)
      }
      (if (is_regular(fit)) nearby_end(distance, shift, cutoff)) %||%
        profile_end(distance, shift, cutoff)
    })
  }))
}

is_regular <- function(fit) {
  fit$converged && length(fit$diverging) == 0 && !fit$boundary
}

# With many rows the distance is nearly proportional to the shift, and two fits give the end to six
# digits. NULL if it is not.
nearby_end <- function(distance, wald, cutoff) {
  first <- distance(wald)
  if (abs(first / cutoff - 1) > 0.01) {
    return(NULL)
  }
  shift <- wald * cutoff / first
  if (abs(first / cutoff - 1) < 1e-4) shift else shift * cutoff / distance(shift)
}

# The root of the rise in deviance, as a function of a shift in coefficient j. `slopes` say how the
# others follow it at first.
profile_distance <- function(fit, data, j, slopes) {
  aliased <- is.na(fit$coefficients)
  control <- list(epsilon = min(fit$control$epsilon, 1e-8), maxit = max(fit$control$maxit, 100))
  coefficients <- fit$coefficients
  deviance <- fit$deviance
  dispersion <- fit$dispersion
  is_near <- is_regular(fit)
  function(shift) {
    start <- replace(coefficients + slopes * shift, aliased, 0)
    fixed <- replace(ifelse(aliased, 0, NA), j, start[[j]])
    # Beyond the link's valid range the likelihood is 0.
    there <- tryCatch(
      final_deviance(find_maximum(data, control, fixed, if (is_near) start, is_near = is_near)),
      gpubase_input_error = function(error) deviance + 1e6 * dispersion
    )
    sqrt(max(0, there - deviance) / dispersion)
  }
}

# Whether separated data let coefficient j go on for ever in the direction of `wald`. The deviance
# is convex, so it is enough that it has not risen well past the estimate. Further out still, a fit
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
