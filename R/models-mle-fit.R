# `fixed` has NA for each coefficient that is free, and its value for each that is not. A caller
# may already have the `null` coefficients.
find_maximum <- function(data, control, fixed = NA, start = NULL, prior = NULL, is_near = FALSE,
                         null = null_coefficients(data)) {
  fixed <- rep_len(as.double(fixed), length(data$names))
  likelihood <- data$model$likelihood
  refuge <- if (!identical(likelihood$codes, logistic$codes)) null
  if (is.null(likelihood$codes)) {
    return(maximise_by_irls(data, control, fixed, start, refuge))
  }
  climb <- function(start, is_near) {
    cpp_model_maximise(
      data$handle, fixed, as.double(start), control$epsilon, control$maxit, prior, is_near,
      as.double(refuge)
    )
  }
  if (!has_bounded_predictor(likelihood) || !is.null(prior)) {
    return(climb(start, is_near))
  }
  maximum <- tryCatch(climb(start, is_near), gpubase_input_error = function(error) {
    refuge <<- if (is.null(start) || is_near) valid_coefficients(data, fixed, start %||% refuge)
    if (is.null(refuge)) stop(error) else climb(refuge, FALSE)
  })
  if (maximum$is_at_boundary) maximise_on_boundary(data, control, maximum, refuge) else maximum
}

# The intercept that gives the mean response, if there is one.
null_coefficients <- function(data) {
  model <- data$model
  mean <- data$successes / data$weight
  if (is.null(model$likelihood$codes)) {
    mean <- Reduce(`+`, each_part(model, "total_response")) /
      Reduce(`+`, each_part(model, "total_weight"))
  }
  intercept <- or_null(model$likelihood$family$linkfun(mean))
  if (data$intercept > 0 && isTRUE(is.finite(intercept))) {
    replace(numeric(length(data$names)), data$intercept, intercept)
  }
}

total_response <- function(model) {
  sum(model$y * (model$weights %||% 1))
}

final_deviance <- function(maximum) {
  max(0, maximum$deviances[[length(maximum$deviances)]])
}

fit_mle <- function(data, settings) {
  model <- data$model
  start <- settings$start
  if (is.null(start) && !is.null(model$first_predictors)) {
    start <- least_squares_step(data, NULL)$coefficients
  }
  theta <- if (estimates_theta(model$likelihood)) estimate_theta(data, settings$control, start)
  likelihood <- if (is.null(theta)) model$likelihood else with_theta(model$likelihood, theta$theta)
  data$model$likelihood <- likelihood
  delayedAssign("null", null_coefficients(data))
  maximum <- find_maximum(data, settings$control, start = start, null = null)
  if (settings$control$trace) {
    deviances <- maximum$deviances
    cat(
      sprintf("Deviance = %s Iterations - %d\n", format(deviances), seq_along(deviances)), sep = ""
    )
  }
  warn_about_maximum(maximum, data, settings$control, model)
  estimated <- maximum$estimated
  if (!settings$singular.ok && length(estimated) < length(data$names)) {
    stop_input(
      "singular fit encountered: ", name_list(setdiff(data$names, data$names[estimated])),
      " is aliased."
    )
  }
  coefficients <- rep(NA_real_, length(data$names))
  coefficients[estimated] <- maximum$coefficients[estimated]
  names(coefficients) <- data$names
  root <- matrix(maximum$root, length(coefficients), length(estimated))
  freedom <- as_count(data$weighted_rows) - length(estimated)
  dispersion <- fixed_dispersion(likelihood)
  c(theta, list(
    likelihood = likelihood,
    coefficients = coefficients,
    # Its tcrossprod() is the covariance. Unlike that, it loses no digits in a prediction's error.
    covariance_root = root[estimated, , drop = FALSE],
    last_step = maximum$last_step, rank = length(estimated),
    deviance = final_deviance(maximum),
    null.deviance = null_deviance(data, settings$control, null),
    df.residual = freedom,
    dispersion = if (!is.na(dispersion)) {
      dispersion
    } else {
      if (freedom > 0) maximum$pearson / freedom else NaN
    },
    df.null = as_count(data$weighted_rows) - (data$intercept > 0),
    iter = maximum$iterations, converged = maximum$converged, boundary = maximum$is_at_boundary,
    diverging = data$names[maximum$diverging], is_binary = data$is_binary,
    control = settings$control, precision = if (isTRUE(maximum$is_mixed)) "mixed" else "double"
  ))
}

null_deviance <- function(data, control, null = null_coefficients(data)) {
  if (!is.null(data$model$offset) || !identical(data$model$likelihood$codes, logistic$codes)) {
    fixed <- numeric(length(data$names))
    fixed[data$intercept] <- NA
    control$maxit <- max(control$maxit, 25)
    start <- if (is.null(data$model$offset)) null
    is_near <- !is.null(start)
    return(tryCatch(
      final_deviance(find_maximum(data, control, fixed, start, is_near = is_near, null = null)),
      gpubase_input_error = function(error) {
        parts <- each_part(data$model, "deviance_of_offset", data$model$likelihood$family)
        if (data$intercept > 0) NaN else Reduce(`+`, parts)
      }
    ))
  }
  counts <- c(data$successes, data$weight - data$successes)
  counts <- counts[counts > 0]
  chances <- if (data$intercept > 0) counts / data$weight else 0.5
  max(0, 2 * (data$saturated - sum(counts * log(chances))))
}

# The offset alone need not be a valid predictor. The family's own functions say what follows.
deviance_of_offset <- function(model, family) {
  of <- function(name) row_element(model, NULL, name)
  means <- family$linkinv(of("offset"))
  suppressWarnings(sum(family$dev.resids(of("y"), means, of("prior.weights"))))
}

warn_about_maximum <- function(maximum, data, control, model) {
  if (length(maximum$diverging) > 0) {
    warn_gpubase(
      "separation", describe_separation(maximum, data, model), " The likelihood has no maximum, ",
      "so the estimates and standard errors of those terms mean nothing. Drop them, or use a ",
      "prior with `method = \"bayes\"`."
    )
  } else if (maximum$is_at_boundary) {
    warn_gpubase(
      "convergence", "The fit ",
      if (maximum$converged) "has its maximum" else "did not converge, and is",
      " at the boundary of the link's valid range, so its standard errors may mislead. Another ",
      "link may suit the data better."
    )
  } else if (!maximum$converged) {
    warn_gpubase(
      "convergence", "The fit did not converge in ", maximum$iterations, " iterations. Try ",
      "`control = list(maxit = ", whole_number(max(100, 4 * control$maxit)), ")`. If the ",
      "coefficients keep growing, use a prior with `method = \"bayes\"`."
    )
  }
}
