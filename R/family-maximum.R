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

summit_of <- function(setup, control) {
  with_setup_objective(setup, function(objective) climb_from_start(objective, setup, control))
}

family_maximum <- function(setup, settings) {
  names <- layout_coefficients(setup$layout)
  is_estimated <- setup$is_estimated
  if (!settings$singular.ok && !all(is_estimated)) {
    stop_input("singular fit encountered: ", name_list(names[!is_estimated]), " is aliased.")
  }
  control <- family_control(settings)
  summit <- summit_of(setup, control)
  spread <- spread_at(summit, setup)
  idle <- if (any(spread$is_open) && !is.null(setup$definition$uninformed)) {
    setup$definition$uninformed(setup)
  }
  if (length(idle$columns) > 0) {
    setup <- family_setup(setup$model, setup$device, setup$layout, idle$columns)
    setup$bases[[1]]$null <- cbind(setup$bases[[1]]$null, idle$null)
    setup$definition$uninformed <- NULL
    return(family_maximum(setup, replace(settings, "start", list(NULL))))
  }
  problem <- maximum_problem(summit, spread, setup, control)
  if (!is.null(problem)) warn_gpubase(names(problem), problem)
  coefficients <- setNames(replace(drop(setup$axes %*% summit$point), !is_estimated, NA), names)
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

# From that of the estimated coefficients. The others, and those on a bound, have NA.
complete_covariance <- function(fit, estimated) {
  is_estimated <- !is.na(fit$coefficients)
  names <- names(fit$coefficients)
  covariance <- matrix(NA_real_, length(names), length(names), dimnames = list(names, names))
  covariance[is_estimated, is_estimated] <- estimated
  covariance[names %in% fit$at_bound, ] <- covariance[, names %in% fit$at_bound] <- NA
  covariance
}

# A `root` of the coefficients' covariance, which of them are on a bound, and which the data leave
# open. Those `diverge` if the likelihood still rises along them.
spread_at <- function(summit, setup) {
  is_free <- summit$point < setup$most - 1e-3
  axes <- setup$axes[, is_free, drop = FALSE]
  is_bound <- rowSums(setup$axes[, !is_free, drop = FALSE] != 0) > 0
  if (!any(is_free)) {
    return(list(root = axes, is_bound = is_bound, is_open = logical(nrow(axes))))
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
  is_running <- sum(step^2) > max(1e-10, sum(whitened^2) / 4)
  open <- cbind(root[, is_flat | colSums(root^2) > 1e12, drop = FALSE], if (is_running) step)
  shares <- (axes %*% open)^2 / outer(rowSums(axes^2), colSums(open^2))
  list(
    root = axes %*% root, is_bound = is_bound, is_open = rowSums(shares > 1e-6, na.rm = TRUE) > 0,
    diverge = is_running || is.null(setup$model$likelihood$family$fn) ||
      max(abs(summit$point - setup$start)) > 5
  )
}

# NULL, or a message that is named by the kind of its warning.
maximum_problem <- function(summit, spread, setup, control) {
  names <- layout_coefficients(setup$layout)
  has_ended <- summit$outcome != "out of iterations"
  if (any(spread$is_open) && has_ended && spread$diverge) {
    c(separation = paste0(
      "The likelihood has no maximum, and keeps rising as ", name_list(names[spread$is_open]),
      " go to infinity. That happens where predictors separate the responses, or a level has no ",
      "events. Those estimates and their errors mean nothing. Drop or merge the terms",
      if (is.null(setup$definition$objective)) ", or use a prior with `method = \"bayes\"`", "."
    ))
  } else if (any(spread$is_open) && has_ended) {
    c(convergence = paste0(
      "The data do not identify ", name_list(names[spread$is_open]), ": the likelihood is flat ",
      "there, or has a kink. Those estimates and their errors mean nothing."
    ))
  } else if (!has_ended) {
    c(convergence = paste("No convergence in", control$maxit, "iterations. Raise `maxit`."))
  } else if (summit$outcome == "stalled") {
    c(convergence = paste(
      "The fit did not converge: no step raises the likelihood, although its gradient is not 0.",
      "The maximum may lie at a kink, or at the edge of the valid range."
    ))
  } else if (any(spread$is_bound)) {
    bound <- names[spread$is_bound]
    reached <- Find(function(part) isTRUE(part$lone %in% bound), setup$definition$parts)
    c(convergence = paste0("`", reached$lone, "` has grown to its limit. ", reached$beyond))
  }
}

# The log-likelihood and the number of coefficients, without some columns of the main parts.
refit_without <- function(fit, dropped) {
  origin <- origin_of(fit)
  setup <- family_setup(local_model(origin), refit_device(origin), fit$layout, dropped)
  control <- replace(fit$control, "trace", FALSE)
  summit <- summit_of(setup, control)
  if (summit$outcome != "converged") {
    warn_gpubase("convergence", "A smaller model did not converge.")
  }
  c(loglik = summit$value, df = sum(setup$is_estimated))
}
