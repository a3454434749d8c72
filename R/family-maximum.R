# The maximum of a likelihood from gpu_family(), and its covariance.

family_control <- function(settings) {
  control <- settings$control
  list(
    maxit = if (isFALSE(settings$has_default_maxit)) control$maxit else 500,
    tolerance = max(1e-6 * control$epsilon, 1e-15), trace = control$trace, sign = 1
  )
}

climb_from_start <- function(objective, setup, control) {
  start <- setup$start
  found <- gradient_at(objective, start)
  if (!all(is.finite(found))) {
    stop_input(
      "The likelihood is not finite where the fit starts. Check that the family allows every ",
      "response, and that the offsets are not huge. Or give `start`, for ",
      name_list(layout_coefficients(setup$layout)), "."
    )
  }
  if (length(start) == 0) {
    return(list(
      point = start, value = found, gradient = start, hessian = diag(0, 0), outcome = "converged",
      iterations = 0L
    ))
  }
  box <- list(lower = rep(-Inf, length(start)), upper = setup$most)
  summit <- climb(objective, start, box, control)
  if (summit$outcome == "unbounded") {
    stop_input(
      "The likelihood rises without end. The model may fit some rows exactly",
      if (!is.null(setup$model$likelihood$family$fn)) {
        ", or the family's function may have the wrong sign: it must give a log-likelihood"
      }, "."
    )
  }
  c(summit, first_value = found[[length(found)]])
}

# With fewer rows than this for each coefficient, a likelihood that can have several maxima often
# does.
least_settled_rows <- 50

# With its `spread`. Further starts are tried where one may gain, and are kept only if they
# converge.
highest_summit <- function(objective, setup, control) {
  climb_from <- function(start) {
    summit <- climb_from_start(objective, replace(setup, "start", list(start)), control)
    c(summit, list(spread = spread_at(summit, setup)))
  }
  best <- climb_from(setup$start)
  size <- length(setup$start)
  is_doubtful <- any(best$spread$is_open) || best$outcome == "stalled" ||
    setup$data$weighted_rows < least_settled_rows * size
  if (!isTRUE(setup$definition$has_local_maxima) || !is_doubtful || size == 0) {
    return(best)
  }
  moves <- matrix(2 * cpp_seeded_uniforms(2L, 2 * size) - 1, size)
  box <- list(lower = rep(-Inf, size), upper = setup$most)
  # A rough climb that needs no new Hessian tells whether a start leads higher.
  rough <- replace(control, c("tolerance", "trace"), list(1e-7, FALSE))
  for (move in asplit(cbind(moves, -moves), 2)) {
    start <- pmin(setup$start + c(move), setup$most)
    if (!all(is.finite(gradient_at(objective, start)))) next
    scouted <- climb(objective, start, box, rough, best$hessian)
    if (scouted$value <= best$value + 1e-6 * (1 + abs(best$value))) next
    found <- tryCatch(climb_from(scouted$point), gpubase_input_error = \(error) NULL)
    if (identical(found$outcome, "converged")) best <- found
  }
  best
}

# The `summit` and the `setup`. A model may have to leave out the columns on which
# its rows have no information, beside those that are `dropped` with their `null` space.
informed_summit <- function(setup, control, dropped = NULL) {
  summit <- with_setup_objective(setup, function(objective) {
    highest_summit(objective, setup, control)
  })
  idle <- if (any(summit$spread$is_open) && !is.null(setup$definition$uninformed)) {
    setup$definition$uninformed(setup)
  }
  if (length(idle$columns) == 0) {
    return(list(summit = summit, setup = setup))
  }
  dropped <- list(columns = c(dropped$columns, idle$columns), null = cbind(dropped$null, idle$null))
  setup <- family_setup(setup$model, setup$device, setup$layout, dropped$columns)
  setup$bases[[1]]$null <- cbind(setup$bases[[1]]$null, dropped$null)
  informed_summit(setup, control, dropped)
}

family_maximum <- function(setup, settings) {
  control <- family_control(settings)
  found <- informed_summit(setup, control)
  summit <- found$summit
  spread <- summit$spread
  setup <- found$setup
  names <- layout_coefficients(setup$layout)
  is_estimated <- setup$is_estimated
  if (!settings$singular.ok && !all(is_estimated)) {
    stop_input("singular fit encountered: ", name_list(names[!is_estimated]), " is aliased.")
  }
  coefficients <- setNames(replace(drop(setup$axes %*% summit$point), !is_estimated, NA), names)
  problem <- maximum_problem(summit, coefficients, setup, control)
  if (!is.null(problem)) warn_gpubase(names(problem), problem)
  root <- spread$root[is_estimated, , drop = FALSE]
  rows <- setup$data[[if (isTRUE(setup$definition$counts_weights)) "weight" else "weighted_rows"]]
  fit <- list(
    coefficients = coefficients, covariance_root = root, loglik = summit$value,
    null_loglik = if (!is.null(setup$layout$centre) && is.null(settings$start)) summit$first_value,
    df = sum(is_estimated), rank = sum(is_estimated), nobs = setup$events %||% rows,
    df.residual = rows - sum(is_estimated), iter = summit$iterations,
    converged = summit$outcome == "converged", message = unname(problem),
    at_bound = names[spread$is_bound], diverging = names[spread$is_open],
    null_space = coefficient_moves(setup$layout, setup$bases, "null"), control = control
  )
  c(
    fit, list(vcov = complete_covariance(fit, from_root(root))),
    lone_parameters(setup, coefficients)
  )
}

# Such as `theta`, which the references have on its own scale.
lone_parameters <- function(setup, coefficients) {
  lone <- unlist(lapply(setup$definition$parts, `[[`, "lone"))
  lone <- lone[lone %in% names(coefficients) & names(lone) != "df"]
  lapply(lone, function(name) exp(coefficients[[name]]))
}

# A `root` of the coefficients' covariance, which of them are on a bound, and which the data leave
# open. Those `diverge` if the likelihood still rises along them.
spread_at <- function(summit, setup) {
  is_free <- summit$point < setup$most - 1e-3
  axes <- setup$axes[, is_free, drop = FALSE]
  is_bound <- rowSums(setup$axes[, !is_free, drop = FALSE] != 0) > 0
  if (!any(is_free)) {
    return(list(root = axes, is_bound = is_bound, is_open = logical(nrow(axes)), gain = 0))
  }
  information <- -summit$hessian[is_free, is_free, drop = FALSE]
  information[!is.finite(information)] <- 0
  scales <- 1 / sqrt(pmax(abs(diag(information)), 1e-100))
  parts <- eigen(information * tcrossprod(scales), symmetric = TRUE)
  is_flat <- parts$values < if (setup$layout$derivatives == "automatic") 1e-10 else 1e-6
  root <- sweep(scales * parts$vectors, 2, sqrt(pmax(parts$values, 1e-16)), "/")
  # On its way to infinity, Newton's step stays long while its gain vanishes.
  whitened <- crossprod(root[, !is_flat, drop = FALSE], summit$gradient[is_free])
  step <- root[, !is_flat, drop = FALSE] %*% whitened
  gain <- sum(whitened^2)
  is_running <- sum(step^2) > max(1e-10, gain / 4) && gain < 1e-3
  open <- cbind(root[, is_flat | colSums(root^2) > 1e12, drop = FALSE], if (is_running) step)
  shares <- (axes %*% open)^2 / outer(rowSums(axes^2), colSums(open^2))
  list(
    root = axes %*% root, is_bound = is_bound, is_open = rowSums(shares > 1e-6, na.rm = TRUE) > 0,
    gain = gain, diverge = is.null(setup$model$likelihood$family$fn) ||
      all(diag(information) != 0) && (is_running || max(abs(summit$point - setup$start)) > 5)
  )
}

# NULL, or a message that is named by the kind of its warning.
maximum_problem <- function(summit, coefficients, setup, control) {
  spread <- summit$spread
  names <- names(coefficients)
  is_settled <- summit$outcome == "converged" || spread$gain < 1e-3
  beyond <- Find(function(part) {
    !is.null(part$beyond) && part$lone %in% names[spread$is_bound | spread$is_open] &&
      coefficients[[part$lone]] > 0
  }, setup$definition$parts)
  open <- setdiff(names[spread$is_open & is_settled], beyond$lone)
  if (length(open) > 0 && spread$diverge) {
    c(separation = paste0(
      "The likelihood has no maximum, and keeps rising as ", name_list(open),
      " go to infinity. That happens where predictors separate the responses, or a level has no ",
      "events. Those estimates and their errors mean nothing. Drop or merge the terms",
      if (is.null(setup$definition$objective)) ", or use a prior with `method = \"bayes\"`", "."
    ))
  } else if (length(open) > 0) {
    c(convergence = paste0(
      "The data do not identify ", name_list(open), ": the likelihood is flat ",
      "there, or has a kink. Those estimates and their errors mean nothing."
    ))
  } else if (summit$outcome == "out of iterations") {
    c(convergence = paste("No convergence in", control$maxit, "iterations. Raise `maxit`."))
  } else if (summit$outcome == "stalled") {
    c(convergence = paste(
      "The fit did not converge: no step raises the likelihood, although its gradient is not 0.",
      "Look for a predictor with a far outlier. The maximum may also lie at a kink, or at the edge",
      "of the valid range."
    ))
  } else if (!is.null(beyond)) {
    c(convergence = paste0("`", beyond$lone, "` grows without end. ", beyond$beyond))
  }
}
