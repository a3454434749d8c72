# Tries a user's function on a few rows: for a start, for rows that it mixes, and against its
# recording.

# A few rows that count, with the least and the greatest response among them.
probe_responses <- function(model) {
  rows <- if (is.null(model$weights)) seq_len(model$rows) else which(model$weights > 0)
  ends <- lapply(model$responses, function(y) rows[c(which.min(y[rows]), which.max(y[rows]))])
  chosen <- c(unlist(ends, use.names = FALSE), rows[spread_rows(length(rows), 200)])
  lapply(model$responses, `[`, rep_len(chosen, max(length(chosen), 8)))
}

as_response <- function(columns) {
  if (length(columns) == 1) columns[[1]] else do.call(cbind, columns)
}

plain_rows <- function(f, columns, predictors) {
  rows <- length(columns[[1]])
  predictors <- lapply(predictors, rep_len, rows)
  values <- suppressWarnings(as_input_error(
    do.call(function(...) f(as_response(columns), ...), predictors), "The family's function stopped"
  ))
  if (!holds_numbers(values) || length(values) != rows) {
    stop_input(
      "The family's function must return one number for each row that it is given, and gave ",
      describe_value(values), " for ", whole_number(rows), ". It must not sum them, or read ",
      "vectors other than its arguments: give those as columns of the response, with `cbind()`."
    )
  }
  plain_numbers(values)
}

# For each parameter, the one of a few likely intercepts that fits the probe best.
users_starts <- function(density, links, probe) {
  y <- probe[[1]]
  candidates <- lapply(links, function(link) {
    to_link <- if (link == "atanh") atanh else make.link(link)$linkfun
    likely <- c(mean(y), sd(y), 1.5 * max(abs(y)), min(y) - sd(y), mean(log(y[y > 0])))
    likely <- lapply(likely, function(x) or_null(to_link(x)))
    Filter(is.finite, c(1, 0, unlist(likely), 0.5, 3))
  })
  score <- function(starts) {
    values <- or_null(plain_rows(density, probe, as.list(starts))) %||% NaN
    c(sum(is.finite(values)), sum(values[is.finite(values)]))
  }
  starts <- vapply(candidates, `[[`, 0, 1)
  for (k in rep(seq_along(links), 2)) {
    scores <- vapply(candidates[[k]], function(start) score(replace(starts, k, start)), numeric(2))
    starts[[k]] <- candidates[[k]][[order(-scores[1, ], -scores[2, ])[[1]]]]
  }
  # The first parameter is a location if the mean response does about as well.
  shortfall <- score(starts) - score(replace(starts, 1, mean(y)))
  structure(as.list(starts), is_guessed = shortfall[[1]] <= 0 && shortfall[[2]] < length(y) / 2)
}

stop_mixing <- function() {
  stop_input(
    "The family's function mixes rows, as `mean(y)`, `max()` or `cumsum()` do, or it is random. A ",
    "row's log-likelihood must follow from that row alone. `gpu_mle()` takes any function."
  )
}

# The rows of the probe get predictors near the `starts`.
check_rows_apart <- function(density, probe, starts) {
  count <- length(probe[[1]])
  predictors <- lapply(starts, function(start) start + 0.01 * sin(seq_len(count)))
  at <- function(rows) {
    plain_rows(density, lapply(probe, `[`, rows), lapply(predictors, `[`, rows))
  }
  all <- at(seq_len(count))
  for (rows in list(count:1, 1, 2, seq(2, count, 3))) {
    if (!all(are_same_values(at(rows), all[rows]))) stop_mixing()
  }
}

are_same_values <- function(ours, theirs) {
  is_close <- abs(ours - theirs) <= 1e-8 * (1 + abs(theirs))
  ifelse(is.finite(theirs), is_close %in% TRUE, !is.finite(ours))
}

# fit_with(setup) with automatic derivatives. A user's function that has none, or whose recording
# differs from it at the result, gets numerical ones.
with_checked_recording <- function(setup, fit_with) {
  if (is.null(setup$model$likelihood$family$fn)) {
    return(fit_with(setup))
  }
  probe <- probe_responses(setup$model)
  density <- setup$definition$density
  check_rows_apart(density, probe, setup$intercepts)
  # At a round value, such as 0 for Box and Cox's power, a branch may be right in value alone.
  setup$start <- setup$start + 1e-3 * (1 + cpp_seeded_uniforms(1L, length(setup$start)))
  tryCatch(
    {
      record_rows(density, lapply(probe, utils::head, 7), setup$intercepts) %||% stop_mixing()
      fit <- fit_with(setup)
      check_recorded_rows(fit, setup$model)
      fit
    },
    gpubase_unrecordable = function(cause) {
      announce_differences(cause, "the family's function")
      setup$layout$derivatives <- "numerical"
      fit_with(setup)
    }
  )
}

check_recorded_rows <- function(fit, model) {
  estimate <- family_estimate(fit)
  each_block_freed(model, estimate, function(block) {
    rows <- spread_rows(length(block$rows), 1000)
    at_rows <- function(x) if (is_gpu_array(x)) from_device(x[rows]) else x
    predictors <- lapply(block_predictors(block, estimate), at_rows)
    columns <- lapply(model$responses, `[`, block$rows[rows])
    recorded <- at_rows(density_terms(block, estimate, 0)[[1]])
    plain <- plain_rows(estimate$definition$density, columns, predictors)
    if (!all(are_same_values(recorded, plain) | (model$weights %||% 1)[block$rows[rows]] %in% 0)) {
      give_up_recording("differs from its recording")
    }
  })
}
