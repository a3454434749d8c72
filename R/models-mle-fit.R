# `fixed` has NA for each coefficient that is free, and its value for each that is not.
find_maximum <- function(data, control, fixed = NA, start = NULL, prior = NULL) {
  fixed <- rep_len(as.double(fixed), length(data$names))
  cpp_model_maximise(data$handle, fixed, as.double(start), control$epsilon, control$maxit, prior)
}

final_deviance <- function(maximum) {
  max(0, maximum$deviances[[length(maximum$deviances)]])
}

fit_mle <- function(data, settings, model) {
  maximum <- find_maximum(data, settings$control, start = settings$start)
  if (settings$control$trace) {
    deviances <- maximum$deviances
    cat(
      sprintf("Deviance = %s Iterations - %d\n", format(deviances), seq_along(deviances)), sep = ""
    )
  }
  warn_about_maximum(maximum, data, settings$control, model)
  estimated <- maximum$estimated
  coefficients <- rep(NA_real_, length(data$names))
  coefficients[estimated] <- maximum$coefficients[estimated]
  names(coefficients) <- data$names
  root <- matrix(maximum$root, length(coefficients), length(estimated))
  list(
    coefficients = coefficients,
    # Its tcrossprod() is the covariance. Unlike that, it loses no digits in a prediction's error.
    covariance_root = root[estimated, , drop = FALSE],
    rank = length(estimated),
    deviance = final_deviance(maximum),
    null.deviance = null_deviance(data, settings$control),
    df.residual = as_count(data$weighted_rows) - length(estimated),
    df.null = as_count(data$weighted_rows) - (data$intercept > 0),
    iter = maximum$iterations, converged = maximum$converged, boundary = FALSE,
    diverging = data$names[maximum$diverging], is_binary = data$is_binary,
    control = settings$control
  )
}

null_deviance <- function(data, control) {
  if (data$has_offset) {
    fixed <- numeric(length(data$names))
    fixed[data$intercept] <- NA
    control$maxit <- max(control$maxit, 25)
    return(final_deviance(find_maximum(data, control, fixed)))
  }
  counts <- c(data$successes, data$weight - data$successes)
  counts <- counts[counts > 0]
  chances <- if (data$intercept > 0) counts / data$weight else 0.5
  max(0, 2 * (data$saturated - sum(counts * log(chances))))
}

warn_about_maximum <- function(maximum, data, control, model) {
  if (length(maximum$diverging) > 0) {
    warn_gpubase(
      "separation", describe_separation(maximum, data, model), " The likelihood has no maximum, ",
      "so the estimates and standard errors of those terms mean nothing. Drop them, or use a ",
      "prior with `method = \"nuts\"`."
    )
  } else if (!maximum$converged) {
    warn_gpubase(
      "convergence", "The fit did not converge in ", maximum$iterations, " iterations. Try ",
      "`control = list(maxit = ", whole_number(max(100, 4 * control$maxit)), ")`. If the ",
      "coefficients keep growing, use a prior with `method = \"nuts\"`."
    )
  }
}
