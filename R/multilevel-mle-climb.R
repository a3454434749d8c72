# The maximum of the likelihood of R/multilevel-mle-objective.R.

# Beyond this many times the mean count, the negative binomial is the Poisson.
greatest_theta <- 1e6

# With few rows, covariances that the data hardly determine often have several maxima.
most_rows_of_restarts <- 2000
scattered_starts <- 6

# For an element of a root, in columns that are orthonormal.
nearly_zero <- 0.02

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
  roughly_from <- function(point) {
    if (objective$is_profiled) {
      climb_from(point)
    } else {
      climb_from(point, cpp_marginal_hessian(objective$pointer, point, FALSE))
    }
  }
  summit <- roughly_from(start)
  for (point in other_starts(objective, summit)) {
    if (!is.finite(marginal_value(objective, point))) next
    other <- roughly_from(point)
    # Laplace's approximation has spurious maxima where the effects separate the responses.
    is_sound <- other$outcome == "converged" && length(separating_groups(objective, other)) == 0
    if (is_sound && other$value > summit$value + 1e-6) summit <- other
  }
  if (!objective$is_profiled) {
    earlier <- summit$iterations
    summit <- climb_from(summit$point)
    summit$iterations <- summit$iterations + earlier
  }
  summit$upper <- upper
  on_boundary(summit, objective, 100 * tolerance * size)
}

# For each term, the places of each column of its root, from the diagonal down.
root_columns <- function(objective) {
  Map(objective$places, objective$whitening, f = function(places, whitening) {
    unname(split(places, rep(seq_len(ncol(whitening)), rev(seq_len(ncol(whitening))))))
  })
}

# Some leave out a doubtful column. The others are spread over signs and sizes by Weyl's sequences,
# so that no random number is drawn.
other_starts <- function(objective, summit) {
  if (length(objective$rows$y) > most_rows_of_restarts || summit$outcome != "converged") {
    return(NULL)
  }
  point <- summit$point
  errors <- sqrt(diag(inverse_information(cpp_marginal_hessian(objective$pointer, point, FALSE))))
  is_doubtful <- function(own) abs(point[[own[[1]]]]) < max(3 * errors[[own[[1]]]], nearly_zero)
  doubtful <- Filter(is_doubtful, unlist(root_columns(objective), recursive = FALSE))
  if (length(doubtful) == 0) {
    return(NULL)
  }
  places <- unlist(objective$places)
  scattered <- lapply(seq_len(scattered_starts), function(turn) {
    spread <- function(step) (step * seq_along(places) + turn * sqrt(seq_along(places) + 0.3)) %% 1
    signs <- sign((997 * spread(sqrt(3))) %% 1 - 0.5)
    replace(point, places, signs * 0.03 * 100^spread(sqrt(2)))
  })
  varying <- Filter(function(own) max(abs(point[own])) > nearly_zero, doubtful)
  c(lapply(varying, function(own) replace(point, own, point[own] / 1000)), scattered)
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
  is_zero <- function(own) {
    max(abs(summit$point[own])) < nearly_zero && try_point(replace(summit$point, own, 0), tolerance)
  }
  ranks <- vapply(root_columns(objective), \(columns) sum(!vapply(rev(columns), is_zero, NA)), 0)
  summit$ranks <- ranks
  is_near <- summit$point > summit$upper - log(greatest_theta / 100)
  if (any(is_near)) try_point(ifelse(is_near, summit$upper, summit$point), 1e-5)
  summit
}
