# Intervals from the profile of a user's likelihood.

# A row for each of the `chosen` parameters, where the signed root of the deviance is -z and z.
profile_intervals <- function(fit, chosen, z) {
  UseMethod("profile_intervals")
}

#' @export
profile_intervals.default <- function(fit, chosen, z) {
  model <- c(fit$model, list(par = fit$par, value_of = times_sign(fit$control$sign)))
  if (!is.null(model$device) && !cpp_has_device(model$device)) model["device"] <- list(NULL)
  value_at <- plain_values(model)
  if (!have_one_value(fit$loglik, value_at(unname(fit$par), is_start = TRUE))) {
    stop_input("`fn` no longer has its value at the estimate: its data have changed. Fit again.")
  }
  with_objective(model, value_at, is_recordable = fit$derivatives == "automatic", \(objective) {
    profile_ends(fit, objective, chosen, z)
  })
}

# `fit` has optim()'s `par` and `hessian`, the `vcov`, `loglik` and `control`, and bounds as
# `model`.
profile_ends <- function(fit, objective, chosen, z) {
  ends <- t(vapply(chosen, FUN.VALUE = numeric(2), function(j) {
    vapply(c(-1, 1), function(side) own_profile_end(fit, objective, j, side, z), 0)
  }))
  if (anyNA(ends)) {
    open <- rownames(fit$vcov)[chosen[rowSums(is.na(ends)) > 0]]
    warn_gpubase(
      "convergence", "The profile of ", name_list(open), " does not reach the limit on one side, ",
      "so that end is NA."
    )
  }
  ends
}

# The signed root is nearly linear, and its slope follows from the gradient at each maximum. So
# Newton's method finds the end, within the bracket that it has seen. A valid range may move with
# the parameters, so the far end is tried again from nearer by if the slope points past it.
own_profile_end <- function(fit, objective, j, side, z) {
  estimate <- unname(fit$par)
  bound <- if (side < 0) fit$model$lower[[j]] else fit$model$upper[[j]]
  room <- abs(bound - estimate[[j]])
  if (room == 0) {
    return(bound)
  }
  error <- sqrt(fit$vcov[j, j])
  trend <- replace(fit$vcov[, j] / error^2, is.na(fit$vcov[, j]), 0)
  inside <- list(distance = 0, point = estimate)
  beyond <- Inf
  distance <- if (is.na(error)) 0.01 * max(abs(estimate[[j]]), 1) else z * error
  for (turn in 1:150) {
    distance <- min(distance, room)
    found <- profile_at(fit, objective, j, estimate[[j]] + side * distance, inside$point, trend)
    root <- if (is.null(found)) Inf else sqrt(2 * max(0, fit$loglik - found$value))
    wanted <- distance + (z - root) * root / (-side * found$gradient[j] %||% NA)
    if (isTRUE(abs(root - z) < 1e-4)) {
      return(estimate[[j]] + side * wanted)
    }
    if (root > z) {
      beyond <- distance
    } else {
      trend <- (found$point - inside$point) / (side * (distance - inside$distance))
      inside <- list(distance = distance, point = found$point)
      if (distance == beyond) beyond <- Inf
    }
    if (inside$distance == room) {
      return(bound)
    }
    if (beyond - inside$distance < 1e-9 * beyond) {
      return(estimate[[j]] + side * beyond)
    }
    distance <- next_distance(wanted, distance, inside$distance, beyond)
  }
  NA
}

next_distance <- function(wanted, last, inside, beyond) {
  most <- min(beyond, 4 * last)
  if (isTRUE(wanted > inside && wanted < most)) {
    wanted
  } else if (last == inside && most == beyond && isTRUE(wanted >= beyond)) {
    beyond
  } else {
    (inside + most) / 2
  }
}

# The maximum with parameter `j` at `value`, or NULL if the function is not finite there.
profile_at <- function(fit, objective, j, value, near, trend) {
  model <- fit$model
  value <- min(max(value, model$lower[[j]]), model$upper[[j]])
  model$lower[[j]] <- model$upper[[j]] <- value
  starts <- cbind(near + trend * (value - near[[j]]), near)
  starts <- pmin(pmax(starts, model$lower), model$upper)
  results <- cpp_objective_gradients(objective$pointer, starts)
  values <- ifelse(is.finite(colSums(results)), results[nrow(results), ], NA)
  if (all(is.na(values))) {
    return(NULL)
  }
  control <- list(maxit = fit$control$maxit, tolerance = 1e4 * fit$control$tolerance, trace = FALSE)
  found <- climb(
    objective, starts[, which.max(values)], model, control, fit$control$sign * fit$hessian
  )
  if (found$value > fit$loglik + 1e-3 + 1e-9 * abs(fit$loglik)) {
    stop_input(
      "The profile found a higher likelihood than the fit's, at `par = ",
      deparse1(signif(found$point, 6)), "`. Fit again from there."
    )
  }
  found
}
