# Some links allow only a range of predictors: a binomial's log link allows none above 0. The
# maximum may then lie on the boundary, where halved steps stall. A barrier method finds it:
# Newton's method on the deviance plus a shrinking penalty that is infinite on the boundary.

has_bounded_predictor <- function(likelihood) {
  link_of(likelihood) %in% c("sqrt", "power", distribution_of(likelihood)$bounded_links)
}

# The `ends` of the predictors' range, and the distance from them that counts as far.
new_barrier <- function(data) {
  likelihood <- data$model$likelihood
  link <- likelihood$family$linkfun
  ends <- range(link(c(0, if (distribution_of(likelihood)$is_proportion) 1 else Inf)))
  reaches <- abs(link(data$successes / data$weight) - ends)
  reaches <- reaches[is.finite(reaches) & reaches > 0]
  list(ends = ends, reach = if (length(reaches) > 0) min(reaches) else 1)
}

# Coefficients that put all predictors inside the range, or NULL. Each step moves those that are
# outside, or within a shrinking margin, and holds the others lightly.
valid_coefficients <- function(data, fixed, start) {
  barrier <- new_barrier(data)
  coefficients <- ifelse(is.na(fixed), start %||% 0, fixed)
  for (margin in barrier$reach * 0.8^(5:60)) {
    estimate <- c(estimate_at(data, list(coefficients = coefficients)), list(barrier = barrier))
    if (is.finite(sum(unlist(each_part(data$model, "barrier_sums", estimate))))) {
      return(coefficients)
    }
    if (!anyNA(fixed)) break
    estimate$barrier$margin <- margin
    coefficients <- coefficients + barrier_step(data, estimate, is.na(fixed))$coefficients
  }
}

barrier_step <- function(data, estimate, is_free) {
  least_squares_step(data, estimate, ifelse(is_free, NA, 0), 0 * is_free)
}

# For each end of the range, the rows' distances from it.
distances_to_ends <- function(eta, barrier) {
  ends <- barrier$ends
  list(eta - ends[[1]], ends[[2]] - eta)[is.finite(ends)]
}

# A distance's penalty is log(1 + reach / distance), which is NaN outside the range.
barrier_sums <- function(model, estimate) {
  barrier <- estimate$barrier
  Reduce(`+`, each_block(model, estimate, function(block) {
    total <- function(f) {
      terms <- lapply(distances_to_ends(block$eta, barrier), function(distance) f(distance))
      suppressWarnings(sum(weighted(block, Reduce(`+`, terms))))
    }
    c(
      deviance = 2 * sum(weighted_quantity(block, estimate, "half_deviance")),
      penalty = total(function(distance) log(distance + barrier$reach) - log(distance)),
      touching = total(function(distance) distance < 1e-4 * barrier$reach)
    )
  }))
}

# The least-squares model whose solution is the next step.
barrier_model <- function(model, estimate) {
  blocks <- each_block(model, estimate, function(block) {
    step <- if (is.null(estimate$barrier$margin)) newton_rows else inward_rows
    rows <- step(block, estimate$likelihood, estimate$barrier)
    list(y = from_device(rows$move), weights = from_device(weighted(block, rows$weight)))
  })
  column <- function(name) joined(lapply(blocks, `[[`, name))
  least_squares_model(model, column("y"), column("weights"))
}

inward_rows <- function(block, likelihood, barrier) {
  inside <- barrier$ends + c(1, -1) * barrier$margin
  move <- pmin(pmax(block$eta, inside[[1]]), inside[[2]]) - block$eta
  list(move = move, weight = ifelse(move == 0, 1e-4, 1))
}

# Newton's step needs the observed information, since the expected one is infinite on the boundary.
newton_rows <- function(block, likelihood, barrier) {
  score_at <- function(eta) row_quantity(likelihood, "score", eta, block$y)
  distances <- distances_to_ends(block$eta, barrier)
  inwards <- c(1, -1)[is.finite(barrier$ends)]
  shift <- 1e-4 * Reduce(pmin, distances)
  score <- score_at(block$eta)
  curvature <- pmax((score_at(block$eta - shift) - score_at(block$eta + shift)) / (2 * shift), 0)
  for (k in seq_along(distances)) {
    near <- 1 / distances[[k]]
    far <- 1 / (distances[[k]] + barrier$reach)
    score <- score + inwards[[k]] * barrier$strength * (near - far)
    curvature <- curvature + barrier$strength * (near^2 - far^2)
  }
  list(move = score / curvature, weight = curvature)
}

# From the core's `stalled` result, gives one of the same form.
maximise_on_boundary <- function(data, control, stalled, refuge) {
  barrier <- new_barrier(data)
  at <- function(coefficients) estimate_at(data, list(coefficients = coefficients))
  point_at <- function(coefficients) {
    estimate <- c(at(coefficients), list(barrier = barrier))
    c(estimate, as.list(Reduce(`+`, each_part(data$model, "barrier_sums", estimate))))
  }
  is_free <- seq_along(data$names) %in% stalled$estimated
  # Each step can only double a distance, so it is quicker to start well inside.
  inwards <- if (!is.null(refuge)) is_free * (refuge - stalled$coefficients) / 10 else 0
  here <- point_at(stalled$coefficients + inwards)
  if (!is.finite(here$penalty)) here <- point_at(stalled$coefficients)
  if (!is.finite(here$penalty) || !any(is_free)) {
    return(stalled)
  }
  deviances <- stalled$deviances
  for (strength in 10^-c(3, 5, 7, 9) * (here$deviance + 0.1) / data$weight) {
    barrier$strength <- here$barrier$strength <- strength
    centred <- centre_in_barrier(data, here, is_free, point_at)
    here <- centred$point
    deviances <- c(deviances, here$deviance)
  }
  last <- least_squares_step(data, at(here$coefficients), ifelse(is_free, NA, here$coefficients))
  if (!identical(last$estimated, stalled$estimated)) last <- stalled
  utils::modifyList(stalled, list(
    coefficients = here$coefficients, last_step = 0 * here$coefficients, deviances = deviances,
    root = last$root, pearson = last$pearson, is_at_boundary = here$touching > 0,
    converged = centred$gain < control$epsilon * (here$deviance + 0.1)
  ))
}

# Newton's method at one strength of the barrier.
centre_in_barrier <- function(data, here, is_free, point_at) {
  strength <- here$barrier$strength
  cost <- function(state) state$estimate$deviance + 2 * strength * state$estimate$penalty
  gain <- NULL
  last <- ascend(
    list(point = here$coefficients, estimate = here),
    state_at = function(point, here) list(point = point, estimate = point_at(point)),
    rise = function(there, here) cost(here) - cost(there),
    step_from = function(here) {
      step <- barrier_step(data, here$estimate, is_free)
      gain <<- step$first_gain
      if (gain >= 0.1 * strength * data$weight / data$weighted_rows) step$coefficients
    },
    most_steps = 50
  )
  list(point = last$estimate, gain = gain)
}
