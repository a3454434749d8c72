# The maximum of the likelihood of R/multilevel-mle-objective.R.

# Beyond this many times the mean count, the negative binomial is the Poisson.
greatest_theta <- 1e6

# A summit of cpp_climb(), with the `upper` bounds. Its Hessian is exact unless the model is linear.
marginal_summit <- function(objective, control) {
  start <- marginal_start(objective)
  upper <- rep(Inf, length(start))
  if (isTRUE(objective$auxiliary$is_shared)) {
    upper[[length(upper)]] <- log(greatest_theta * max(1, mean(objective$rows$y)))
  }
  size <- max(length(objective$rows$y), abs(marginal_value(objective, start)))
  tolerance <- max(control$epsilon / 10 / size, 1e-15)
  report <- if (control$trace) function(value) cat("value", format(value), "\n")
  climb_from <- function(point, hessian = NULL) {
    lower <- rep(-Inf, length(point))
    cpp_climb(objective$pointer, point, lower, upper, control$maxit, tolerance, hessian, report)
  }
  rough <- if (!objective$is_profiled) {
    climb_from(start, cpp_marginal_hessian(objective$pointer, start, FALSE))
  }
  summit <- climb_from(rough$point %||% start)
  summit$iterations <- summit$iterations + (rough$iterations %||% 0L)
  summit$upper <- upper
  on_boundary(summit, objective, 100 * tolerance * size)
}

marginal_start <- function(objective) {
  start <- cpp_marginal_start(objective$pointer)
  if (!is.null(objective$auxiliary) && !isTRUE(objective$auxiliary$is_shared)) {
    start[[length(start)]] <- -log(objective$dispersion)
  }
  places <- unlist(objective$places)
  # Smaller effects may keep the predictors within the link's range.
  for (turn in 1:5) {
    if (is.finite(marginal_value(objective, start))) {
      return(start)
    }
    start[places] <- start[places] / 10
  }
  stop_input(
    "The likelihood is not finite where the fit starts. The predictors may fit the response ",
    "exactly, or the effects may leave the link's valid range."
  )
}

# The climb only nears a deviation of 0, or the Poisson model. This sets each column of a root that
# is nearly 0 to that, and a large theta to its bound, if it loses no more than the `tolerance`.
on_boundary <- function(summit, objective, tolerance) {
  try_point <- function(point, tolerance) {
    value <- marginal_value(objective, point)
    is_kept <- isTRUE(value >= summit$value - tolerance)
    if (is_kept) summit[c("point", "value")] <<- list(point, value)
    is_kept
  }
  summit$ranks <- vapply(objective$whitening, ncol, 0)
  for (k in seq_along(objective$places)) {
    width <- summit$ranks[[k]]
    for (own in rev(split(objective$places[[k]], rep(seq_len(width), width:1)))) {
      is_zero <- max(abs(summit$point[own])) < 0.02 &&
        try_point(replace(summit$point, own, 0), tolerance)
      summit$ranks[[k]] <- summit$ranks[[k]] - is_zero
    }
  }
  is_near <- summit$point > summit$upper - log(greatest_theta / 100)
  if (any(is_near)) try_point(ifelse(is_near, summit$upper, summit$point), 1e-5)
  summit
}

# Directions along which a likelihood is flat, as on a ridge of singular roots, count for nothing.
inverse_information <- function(hessian) {
  hessian[!is.finite(hessian)] <- 0
  scales <- 1 / sqrt(pmax(abs(diag(hessian)), 1e-8))
  parts <- eigen(-hessian * tcrossprod(scales), symmetric = TRUE)
  kept <- parts$values > 1e-8
  tcrossprod(sweep(scales * parts$vectors[, kept, drop = FALSE], 2, sqrt(parts$values[kept]), "/"))
}

# The core's value with what the rotation takes from a restricted likelihood.
whole_likelihood <- function(value, objective, is_restricted) {
  kept <- objective$plain$estimated
  if (!isTRUE(is_restricted)) {
    value
  } else {
    value + sum(log(abs(diag(objective$rotation[kept, , drop = FALSE]))))
  }
}

# The groups' estimates in the layout of with_draw_places(), and their levels' covariances by
# factor.
group_estimates <- function(objective, point, state) {
  groups <- objective$model$groups
  roots <- covariance_roots_at(objective, point)
  counts <- vapply(groups[objective$sequence], effect_count, 0)
  places <- consecutive(counts)[order(objective$sequence)]
  effects <- Map(places, objective$whitening, roots, f = function(own, whitening, root) {
    tcrossprod(whitening, matrix(state$effects[own], ncol = ncol(root))) * (rowSums(root^2) > 0)
  })
  covariances <- Map(objective$factors, state$level_covariances, f = function(factor, found) {
    whitening <- block_diagonal(objective$whitening[factor$members])
    width <- ncol(whitening)
    halves <- array(whitening %*% matrix(t(found), width), c(width, width, nrow(found)))
    state$variance * array(whitening %*% matrix(aperm(halves, c(2, 1, 3)), width), dim(halves))
  })
  reports <- lapply(roots, function(root) covariance_report(root * sqrt(state$variance)))
  list(group_estimates = unlist(c(reports, effects)), level_covariances = covariances)
}

block_diagonal <- function(blocks) {
  places <- consecutive(vapply(blocks, ncol, 0))
  whole <- diag(length(unlist(places)))
  for (k in seq_along(blocks)) whole[places[[k]], places[[k]]] <- blocks[[k]]
  whole
}

# The elements of a fit.
multilevel_maximum <- function(objective, control, is_restricted) {
  summit <- marginal_summit(objective, control)
  state <- cpp_marginal_state(objective$pointer, summit$point)
  own <- seq_len(ncol(objective$rotation))
  is_free <- summit$point < summit$upper - 1e-3
  covariance <- if (objective$is_profiled) {
    state$variance * state$covariance
  } else {
    inverse_information(summit$hessian[is_free, is_free, drop = FALSE])[own, own, drop = FALSE]
  }
  kept <- objective$plain$estimated
  names <- objective$data$names
  coefficients <- setNames(rep(NA_real_, length(names)), names)
  rotation <- objective$rotation[kept, , drop = FALSE]
  coefficients[kept] <- objective$plain$coefficients[kept] + rotation %*% state$coefficients
  auxiliary <- if (objective$is_profiled) {
    list(sigma = sqrt(state$variance))
  } else if (!is.null(objective$auxiliary)) {
    value <- auxiliary_value(objective$auxiliary, summit$point[[length(summit$point)]])
    setNames(list(value), objective$auxiliary$name)
  }
  df <- length(kept) + length(unlist(objective$places)) + length(auxiliary)
  c(auxiliary, group_estimates(objective, summit$point, state), list(
    coefficients = coefficients, covariance_root = rotation %*% symmetric_root(covariance),
    loglik = whole_likelihood(state$value, objective, is_restricted), df = df, rank = length(kept),
    df.residual = length(objective$rows$y) - df, point = summit$point, ranks = summit$ranks,
    iter = summit$iterations, converged = summit$outcome == "converged", control = control,
    problem = summit_problem(summit, control, !all(is_free)), device = objective$device
  ))
}

symmetric_root <- function(covariance) {
  if (length(covariance) == 0) {
    return(covariance)
  }
  parts <- eigen(covariance, symmetric = TRUE)
  sweep(parts$vectors, 2, sqrt(pmax(parts$values, 0)), "*")
}

summit_problem <- function(summit, control, is_bound) {
  if (summit$outcome == "out of iterations") {
    paste("No convergence in", control$maxit, "iterations. Raise `maxit`.")
  } else if (summit$outcome != "converged") {
    paste(
      "The fit did not converge. The terms may fit the response exactly, or the effects may have",
      "reached the edge of the link's valid range."
    )
  } else if (is_bound) {
    "`theta` grows without end. The counts vary no more than a Poisson model's, so try that family."
  }
}
