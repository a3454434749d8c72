# IRLS with absorbed effects. The core takes them out of the columns and the working response; see
# src/models/absorbed/absorber.h. A point has the slopes and then the table of effects.

# What is left of a column is right to this share of its size, and to the second in early steps.
tight_absorption <- 1e-8
loose_absorption <- 1e-3

# Calls use(space), an environment with the core's `pointer` and the model's vectors on its
# `device`. The core's columns are those of the design times the `rotation`.
with_absorber <- function(model, device, use) {
  anchors <- model$absorbed$redundancy$anchors
  space <- list2env(cpp_absorber(core_factors(model$absorbed), anchors, model$x, device))
  on.exit(cpp_absorber_release(space$pointer))
  for (name in c("y", "weights", "offset")) {
    if (is.null(model[[name]])) next
    space[[name]] <- cpp_array(model[[name]], "double", space$device, NULL)
  }
  space$likelihood <- model$likelihood
  space$rotation <- diag(ncol(model$x) - 1)
  use(space)
}

absorbed_predictors <- function(space, point) {
  eta <- cpp_absorbed_predictors(space$pointer, point)
  gpu_eval(if (is.null(space$offset)) eta else eta + space$offset)
}

# The upper `root` of the columns that are clear of those before them, or else a `rotation` that
# takes those out of the others. A Gram matrix has too few digits to do more at once.
clear_root <- function(gram, kept) {
  sizes <- sqrt(diag(gram)[kept])
  root <- if (length(kept) > 0) or_null(chol(gram[kept, kept] / tcrossprod(sizes))) else diag(0)
  if (!is.null(root) && isTRUE(all(diag(root) > 1e-3))) {
    return(list(root = root * rep(sizes, each = length(kept))))
  }
  rotation <- diag(nrow(gram))
  root <- diag(0)
  clear <- integer()
  for (j in kept) {
    along <- if (length(clear) > 0) backsolve(root, gram[clear, j], transpose = TRUE)
    rest <- gram[j, j] - sum(along^2)
    if (rest > 1e-6 * gram[j, j]) {
      root <- rbind(cbind(root, along), c(numeric(length(clear)), sqrt(rest)))
      clear <- c(clear, j)
    } else if (length(clear) > 0) {
      rotation[clear, j] <- -backsolve(root, along)
    }
  }
  list(rotation = rotation)
}

# The `step` of a point that fits the `response` best. The first one finds which columns are `kept`.
absorbed_least_squares <- function(space, weights, response, tolerance) {
  cpp_absorber_weigh(space$pointer, weights)
  found <- cpp_absorb(space$pointer, response, NULL, tolerance)
  own <- seq_len(ncol(space$rotation))
  last <- length(own) + 1
  for (turn in seq_len(last + 1)) {
    if (!all(is.finite(found$gram))) stop_input("The model's variables must be finite.")
    # As in glm().
    kept <- space$kept %||% own[diag(found$gram)[own] > 1e-22 * found$first_squares[own]]
    parts <- clear_root(found$gram, kept)
    if (is.null(parts$rotation)) break
    space$rotation <- space$rotation %*% parts$rotation[own, own]
    found <- cpp_absorb(space$pointer, NULL, parts$rotation, tolerance)
  }
  if (is.null(parts$root)) stop_input("The weights have left a predictor without any variation.")
  space$kept <- kept
  inverse <- if (length(kept) > 0) backsolve(parts$root, diag(length(kept))) else diag(0)
  slopes <- replace(0 * own, kept, inverse %*% crossprod(inverse, found$gram[kept, last]))
  list(
    step = c(space$rotation %*% slopes, cpp_absorbed_effects(space$pointer, cbind(c(-slopes, 1)))),
    root = space$rotation[kept, kept, drop = FALSE] %*% inverse, is_solved = found$converged,
    within_squares = found$gram[last, last], sweeps = found$sweeps, has_factor = found$has_factor
  )
}

# The least squares of the step from a `point`. Without one, they are about the `first` predictors,
# or else about the response, and the step is from 0.
scoring_step <- function(space, point, tolerance, first = NULL) {
  cpp_with_temporary_arrays(function() {
    at <- if (!is.null(point)) absorbed_predictors(space, point) else first
    at <- gpu_eval(on_device(at %||% (0 * space$y), space$y, "double"))
    prefix <- if (is.null(point %||% first)) "first_"
    quantity <- function(name) row_quantity(space$likelihood, paste0(prefix, name), at, space$y)
    curvatures <- quantity("curvature")
    weights <- gpu_eval(weighted(space, curvatures))
    if (!is.finite(sum(weights))) stop_no_valid_start()
    response <- quantity("score") / curvatures
    if (is.null(point)) response <- response + at - (space$offset %||% 0)
    response <- gpu_eval(apply_op("ifelse", weights > 0, response, 0))
    found <- absorbed_least_squares(space, weights, response, tolerance)
    moves <- apply_op("ifelse", weights > 0, cpp_absorbed_predictors(space$pointer, found$step), 0)
    c(found, list(
      gain = sum(weights * gpu_eval(moves)^2), longest_move = max(abs(moves)),
      runs_off = max(abs(moves) * (curvatures < 1e-6)) > 0.02, pearson = sum(weights * response^2)
    ))
  })
}

# NaN where the predictors or the means are not valid.
absorbed_deviance <- function(space, point) {
  cpp_with_temporary_arrays(function() {
    eta <- absorbed_predictors(space, point)
    # A family's own code would test the rows that were dropped too.
    if (is.null(space$likelihood$codes) && !is.null(space$weights)) {
      eta <- apply_op("ifelse", space$weights > 0, eta, eta[which.max(space$weights)])
    }
    block_deviance(list(eta = eta, y = space$y, weights = space$weights), space$likelihood)
  })
}

# A list of the `point`, its `deviance`, and what the last least squares gave.
absorbed_maximum <- function(space, model, control, start = NULL) {
  if (is_linear_model(space$likelihood)) {
    return(linear_maximum(space, model))
  }
  state_at <- function(point, here) list(point = point, deviance = absorbed_deviance(space, point))
  is_first <- is.null(start)
  is_scaled <- has_dispersion(space$likelihood)
  start <- start %||% scoring_step(space, NULL, tight_absorption, first_predictors(model))$step
  last <- list(share = 1, steps = as.double(is_first))
  step_from <- function(here) {
    if (control$trace) cat("Deviance =", here$deviance, "Iterations -", last$steps, "\n")
    if (isTRUE(last$converged) || last$steps >= control$maxit) {
      return(NULL)
    }
    tolerance <- min(loose_absorption, max(tight_absorption, last$share / 100))
    found <- scoring_step(space, here$point, tolerance)
    share <- found$gain / (abs(here$deviance) + 0.1 * !is_scaled + 1e-300)
    is_small <- share <= 1e-6 * control$epsilon ||
      found$longest_move <= 1e-12 * max(abs(here$point))
    # Predictors that still move when nothing is left to gain are on their way to infinity.
    scale <- max(here$deviance, model$rows * !is_scaled)
    is_idle <- found$gain <= max(1e-6 / model$rows, 1e-12) * scale
    if (found$runs_off) space$runaway <- if (is_idle) found$step[seq_len(ncol(space$rotation))]
    last <<- c(found, list(
      share = share, steps = last$steps + 1,
      converged = is_small && tolerance == tight_absorption && found$is_solved
    ))
    found$step
  }
  end <- ascend(
    valid_start(start, level_start(space, model, start), state_at), state_at,
    rise = function(there, here) {
      as.double(there$deviance <= here$deviance + 1e-10 * abs(here$deviance) + 1e-20)
    },
    step_from, control$maxit
  )
  if (is.null(last$root)) last <- c(scoring_step(space, end$point, tight_absorption), last)
  c(end, list(iterations = last$steps, converged = isTRUE(last$converged)), last)
}

linear_maximum <- function(space, model) {
  response <- if (is.null(space$offset)) space$y else space$y - space$offset
  found <- absorbed_least_squares(space, space$weights, response, tight_absorption)
  deviance <- absorbed_deviance(space, found$step)
  total <- sum(weighted(space, (response - average_of(response, space, model))^2))
  c(found, list(
    point = found$step, deviance = deviance, pearson = deviance, iterations = 1,
    converged = found$is_solved, r_squared = 1 - deviance / total,
    within_r_squared = 1 - deviance / found$within_squares
  ))
}

average_of <- function(values, space, model) {
  sum(weighted(space, values)) / total_weight(model)
}

has_dispersion <- function(likelihood) {
  is.na(fixed_dispersion(likelihood))
}

# NULL if the core makes its own from the response.
first_predictors <- function(model) {
  given <- model$first_predictors %||% if (!is.null(model$first_means)) {
    as_input_error(model$likelihood$family$linkfun(model$first_means), "`family`")
  }
  if (!is.null(given)) as.double(as.vector(given))
}

# A point like `like`, at which every row has the mean response.
level_start <- function(space, model, like) {
  mean <- average_of(space$y, space, model)
  places <- ncol(space$rotation) + level_places(model$absorbed$factors[[1]])
  replace(numeric(length(like)), places, space$likelihood$family$linkfun(mean))
}

# The maximum over theta too, with its `theta` and `SE.theta`. The space is left with that theta.
absorbed_theta <- function(space, model, control) {
  found <- profile_theta(average_of(space$y, space, model), function(theta, near) {
    space$likelihood <- with_theta(space$likelihood, theta)
    maximum <- absorbed_maximum(space, model, control, near$maximum$point)
    sums <- cpp_with_temporary_arrays(function() {
      eta <- absorbed_predictors(space, maximum$point)
      block_theta_sums(list(eta = eta, y = space$y, weights = space$weights), space$likelihood)
    })
    list(sums = sums, maximum = maximum)
  })
  space$likelihood <- with_theta(space$likelihood, found$theta)
  c(absorbed_maximum(space, model, control, found$maximum$point), found[c("theta", "SE.theta")])
}
