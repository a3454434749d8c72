# IRLS for a family that is not in the core's table. Its own functions give the working response and
# weights, and the core solves the least squares.

# The least-squares model of the step from `estimate`. With NULL, that is the first step.
working_model <- function(model, estimate) {
  if (!is.null(model$place)) {
    model$place(list(estimate = estimate))
    return(replace(model, "likelihood", list(least_squares)))
  }
  if (!is.null(estimate$barrier)) {
    return(barrier_model(model, estimate))
  }
  family <- model$likelihood$family
  if (is.null(estimate)) {
    eta <- model$first_predictors %||% as_input_error(family$linkfun(model$first_means), "`family`")
    eta <- as.double(as.vector(eta))
    means <- as_input_error(family$linkinv(eta), "`family`")
    slopes <- as_input_error(family$mu.eta(eta), "`family`")
    residuals <- (as.vector(model$y) - means) / slopes
    variances <- as_input_error(family$variance(means), "`family`")
    weights <- slopes^2 / variances * as.vector(model$weights %||% 1)
  } else {
    of <- function(name) row_element(model, estimate, name)
    eta <- of("linear.predictors")
    residuals <- of("residuals")
    weights <- of("weights")
  }
  if (!all(is.finite(weights))) stop_no_valid_start()
  least_squares_model(model, eta - as.vector(model$offset %||% 0) + residuals, weights)
}

least_squares_model <- function(model, y, weights) {
  y[weights == 0] <- 0
  replace(model, c("y", "weights", "offset", "likelihood"), list(y, weights, NULL, least_squares))
}

stop_no_valid_start <- function() {
  stop_input("No valid coefficients were found for this family and link. Give `start`.")
}

part_deviance <- function(model, estimate) {
  of_block <- function(block) block_deviance(block, estimate$likelihood)
  sum(unlist(each_block(model, estimate, of_block)))
}

# NaN where the predictors or the means are not valid. The table's own rows know that.
block_deviance <- function(block, likelihood) {
  holds <- function(test, x) is.null(test) || isTRUE(as.vector(test(x)))
  quantity <- function(name) row_quantity(likelihood, name, block$eta, block$y)
  suppressWarnings({
    is_valid <- !is.null(likelihood$codes) || holds(likelihood$family$valideta, block$eta) &&
      holds(likelihood$family$validmu, quantity("mean"))
    if (is_valid) 2 * sum(weighted(block, quantity("half_deviance"))) else NaN
  })
}

# `estimate` is NULL for the first step.
least_squares_step <- function(data, estimate, fixed = NA, start = estimate$coefficients) {
  model <- data$model
  # Workers hold one set of rows, and the core will ask for the model's own again.
  if (!is.null(model$place) && !is.null(model$likelihood$codes)) on.exit(model$place())
  with_data(working_model(model, estimate), data$asked_device, function(working) {
    find_maximum(working, list(epsilon = 1e-8, maxit = 25), fixed, start)
  })
}

# Gives what the core's find_maximum() does.
maximise_by_irls <- function(data, control, fixed, start, refuge) {
  at <- function(coefficients) estimate_at(data, list(coefficients = coefficients))
  state_at <- function(point, here = NULL) {
    deviance <- sum(unlist(each_part(data$model, "part_deviance", at(point))))
    list(point = point, deviance = deviance, deviances = c(here$deviances, deviance))
  }
  first <- start %||% least_squares_step(data, NULL, fixed)$coefficients
  # The last least squares, the point from which they were taken, and the gains that all promised.
  step <- before <- gains <- NULL
  step_from <- function(here) {
    if (isTRUE(step$first_gain <= control$epsilon * 1e-6 * here$deviance / data$weighted_rows)) {
      return(NULL)
    }
    before <<- here
    step <<- least_squares_step(data, at(here$point), fixed)
    gains <<- c(gains, step$first_gain)
    step$coefficients - here$point
  }
  last <- ascend(
    valid_start(ifelse(is.na(fixed), first, fixed), refuge, state_at), state_at,
    rise = function(there, here) as.double(there$deviance <= here$deviance * (1 + 1e-10)),
    step_from, control$maxit - 1
  )
  utils::modifyList(step, list(
    coefficients = last$point, last_step = last$point - before$point, deviances = last$deviances,
    first_gain = gains[[1]], iterations = length(last$deviances),
    converged = step$first_gain < control$epsilon * (abs(before$deviance) + 0.1)
  ))
}

# The state at `start`, or else at a valid point on the way to the `refuge`.
valid_start <- function(start, refuge, state_at) {
  for (retreat in 1:40) {
    state <- state_at(start)
    if (is.finite(state$deviance)) {
      return(state)
    }
    if (length(refuge) == 0) break
    start <- (start + refuge) / 2
  }
  stop_no_valid_start()
}
