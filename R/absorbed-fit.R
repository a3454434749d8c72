# Fits a model with absorbed effects. Its design keeps the intercept, whose coefficient is 0.

fit_absorbed <- function(model, settings, call) {
  control <- settings$control
  if (settings$has_default_maxit) control$maxit <- 100
  data <- with_double_data(model, settings$device, identity)
  warn_fractional(model, data)
  extreme <- data$names[data$sizes > 0 & abs(log10(data$sizes)) > 100]
  if (length(extreme) > 0) {
    stop_input("Rescale ", name_list(extreme), ", whose squares no number holds.")
  }
  model <- with_informative_rows(model)
  dropped <- describe_dropped(model$absorbed$reasons)
  if (!is.null(dropped)) message(gpubase_condition("dropped", "message", paste0(dropped, "\n"), 0))
  fit <- with_absorber(model, data$device, function(space) {
    maximise <- if (estimates_theta(model$likelihood)) absorbed_theta else absorbed_maximum
    maximum <- maximise(space, model, control)
    absorbed_elements(maximum, space, model, data, control)
  })
  aliased <- names(which(is.na(fit$coefficients)))
  if (!settings$singular.ok && length(aliased) > 0) {
    stop_input("singular fit encountered: ", name_list(aliased), " is aliased.")
  }
  if (!is.null(fit[["theta"]])) model$likelihood <- with_theta(model$likelihood, fit$theta)
  fit <- c(fit, model$kept, list(
    family = model$likelihood$family, call = call, rows = model$rows, control = control,
    layout = list(names = data$names), intercept = 1L, added_intercept = FALSE,
    format_version = fit_format
  ))
  fit$origin <- new_origin(fit, model, describe_rows(model, data, call), model$claim)
  fit$df <- fit$rank + further_parameters(model$likelihood)
  fit$loglik <- fit$df - absorbed_aic(fit, model, data$is_binary) / 2
  if (!is.null(fit$problem)) warn_gpubase(names(fit$problem), fit$problem)
  structure(fit, class = c("gpu_absorbed_fit", "gpu_fit"))
}

# `projections` has the effects that each column of the design holds, and `null` has a column for
# each combination of the slopes' columns that the effects explain.
absorbed_elements <- function(maximum, space, model, data, control) {
  own <- seq_len(ncol(space$rotation))
  is_aliased <- !own %in% space$kept
  unrotate <- if (length(own) > 0) backsolve(space$rotation, diag(length(own))) else diag(0)
  combinations <- matrix(0, length(own) + 1, length(own) + 1)
  combinations[own, own + 1] <- unrotate
  projections <- cpp_absorbed_effects(space$pointer, combinations)
  dim(projections) <- c(length(model$absorbed$are_used), length(own) + 1)
  rows <- model$rows - length(model$absorbed$dropped)
  rank <- length(space$kept) + model$absorbed$rank
  dispersion <- fixed_dispersion(model$likelihood)
  if (is.na(dispersion)) dispersion <- if (rows > rank) maximum$pearson / (rows - rank) else NaN
  diverging <- diverging_slopes(space, data)
  c(maximum[intersect(c("theta", "SE.theta"), names(maximum))], list(
    coefficients = setNames(replace(maximum$point[own], is_aliased, NA), data$names[-1]),
    level_effects = maximum$point[(length(own) + 1):length(maximum$point)],
    projections = projections, null = space$rotation[, is_aliased, drop = FALSE],
    covariance_root = maximum$root, dispersion = dispersion, deviance = maximum$deviance,
    r_squared = maximum[["r_squared"]], within_r_squared = maximum[["within_r_squared"]],
    diverging = diverging, rank = rank, df.residual = rows - rank, nobs = as_count(rows),
    weighted_rows = rows,
    levels = used_level_counts(model$absorbed), iter = maximum$iterations,
    converged = maximum$converged && length(diverging) == 0, device = space$device,
    solver = maximum[c("sweeps", "has_factor")],
    problem = absorbed_problem(maximum, diverging, control)
  ))
}

# NULL unless some predictors run off. Then it names the slopes that do so, if any.
diverging_slopes <- function(space, data) {
  if (any(is.finite(response_ends(space$likelihood))) && !is.null(space$runaway)) {
    data$names[-1][abs(space$runaway) * data$sizes[-1] > 0.002]
  }
}

# NULL, or a text whose name is the kind of its warning.
absorbed_problem <- function(maximum, diverging, control) {
  if (!maximum$is_solved) {
    c(convergence = "The equations of the absorbed effects were not solved, so the fit is wrong.")
  } else if (length(diverging) > 0) {
    c(separation = paste0(
      "The data are separated, so ", name_list(diverging), " has no finite estimate, and no ",
      "standard error."
    ))
  } else if (!maximum$converged) {
    c(convergence = paste(
      "No convergence in", maximum$iterations, "iterations.",
      if (maximum$iterations < control$maxit) "No step improves the fit." else "Raise `maxit`.",
      "The data may be separated, or the means may have reached the edge of the link's valid range."
    ))
  } else if (!is.null(diverging)) {
    c(separation = paste(
      "Some rows are fitted exactly by a combination of effects, which have no finite estimates.",
      "The slopes are not affected."
    ))
  }
}

absorbed_aic <- function(fit, model, is_binary) {
  if (is_binary && fit$family$family == "binomial") {
    return(fit$deviance + 2 * fit$rank)
  }
  # A row without weight would have no precision.
  if (has_standard_aic(model$likelihood) && distribution_of(model$likelihood)$is_location) {
    weights <- model$weights[model$weights > 0]
    spread <- fit$nobs * (log(2 * pi * fit$deviance / fit$nobs) + 1)
    return(spread - sum(log(weights %||% 1)) + 2 * fit$df)
  }
  akaike(model, absorbed_estimate(fit, fit$origin), fit)
}

# See R/models-blocks.R.
absorbed_estimate <- function(fit, origin = origin_of(fit)) {
  padded <- list(coefficients = c(NA, fit$coefficients), covariance_root = fit$covariance_root)
  structure(
    c(estimate_of(padded, origin), list(effects = fit$level_effects)), class = "gpubase_absorbed"
  )
}

# With the codes of the block's rows on its device.
block_factors <- function(block) {
  block$factors <- block$factors %||% lapply(block$model$absorbed$factors, function(factor) {
    replace(factor, "codes", list(block$part_of(factor$codes, "integer")))
  })
}

# The sum of each row's effects.
absorbed_part <- function(block) {
  Reduce(`+`, lapply(block_factors(block), function(factor) {
    cpp_take(block$estimate$effects, as_type(factor$codes + as.integer(factor$first - 1), "index"))
  }))
}

# The deviance and the rank with only some `columns` of the design, and with more `offset`.
absorbed_refit <- function(fit, columns, offset = 0) {
  origin <- origin_of(fit)
  model <- local_model(origin)
  x <- host_matrix(model$x)
  model$offset <- row_element(model, NULL, "offset") + offset
  model$x <- with_intercept(
    x[, c(1, columns + 1), drop = FALSE], FALSE, character(length(columns) + 1)
  )
  with_absorber(model, block_device(model, fit$device), function(space) {
    found <- absorbed_maximum(space, model, replace(fit$control, "trace", FALSE))
    if (!found$converged) warn_gpubase("convergence", "A refit did not converge.")
    list(deviance = found$deviance, rank = length(space$kept) + model$absorbed$rank)
  })
}
