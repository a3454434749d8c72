# A function of a row's response and predictors as the core takes it, which then has its
# derivatives.

# `columns` and `predictors` are the values of a few rows. NULL if that mixes them.
record_rows <- function(f, columns, predictors) {
  rows <- length(columns[[1]])
  point <- as.double(unlist(c(columns, lapply(predictors, rep_len, rows)), use.names = FALSE))
  pointer <- while_recording(point, function(session) {
    as_recorded({
      all <- cpp_recorded_parameters(point)
      y <- all[seq_len(rows * length(columns))]
      if (length(columns) > 1) {
        y <- record_moved(matrix, y, rows, dimnames = list(NULL, names(columns)))
      }
      places <- consecutive(rep(rows, length(predictors)), length(y))
      recorded <- setNames(lapply(places, function(own) all[own]), names(predictors))
      run <- if (is.null(attr(f, "recorded"))) followed(f) else attr(f, "recorded")()
      result <- do.call(function(...) run(y, ...), recorded)
      if (length(result) != rows) result <- rep_len(result, rows)
      cpp_recorded_rows(result, length(columns), length(predictors))
    })
  })
  if (is.null(pointer)) give_up_recording("tests its arguments, or takes too many steps")
  if (!isFALSE(pointer)) pointer
}

# Without tests of its arguments, a function takes the same steps for any values.
row_function <- function(f, column_names, predictor_names) {
  any_values <- function(names) setNames(rep(list(c(0.5, 0.5)), length(names)), names)
  record_rows(f, any_values(column_names), any_values(predictor_names)) %||% stop_mixing()
}

# The same by central differences in plain R. `units` has one for each predictor.
differenced_rows <- function(f, column_names, units) {
  steps <- 1e-4 * units
  own <- seq_along(column_names)
  cpp_rows_in_r(function(operands, order) {
    at <- function(moves) {
      moved <- Map(`+`, operands[-own], moves * steps)
      plain_rows(f, setNames(operands[own], column_names), setNames(moved, names(units)))
    }
    centre <- at(0)
    if (order == 0) {
      return(list(centre))
    }
    axes <- asplit(diag(length(steps)), 1)
    ups <- lapply(axes, at)
    downs <- lapply(axes, function(axis) at(-axis))
    bends <- Map(function(up, down) up + down - 2 * centre, ups, downs)
    second <- function(k, l) {
      if (k == l) {
        return(bends[[k]] / steps[[k]]^2)
      }
      both <- axes[[k]] + axes[[l]]
      (at(both) + at(-both) - 2 * centre - bends[[k]] - bends[[l]]) / (2 * steps[[k]] * steps[[l]])
    }
    counts <- seq_along(steps)
    c(
      list(centre), Map(function(up, down, step) (up - down) / (2 * step), ups, downs, steps),
      if (order > 1) Map(second, rep(counts, counts), sequence(counts))
    )
  })
}

# The core's form of one of a definition's functions. The `layout` says whether a user's density
# could be recorded.
compiled_rows <- function(f, column_names, layout, is_density = FALSE) {
  units <- vapply(layout_predictors(layout, has_maps = FALSE), `[[`, 0, "unit")
  if (is_density && layout$derivatives == "numerical") {
    return(differenced_rows(f, column_names, units))
  }
  tryCatch(row_function(f, column_names, names(units)), gpubase_unrecordable = function(cause) {
    differenced_rows(f, column_names, units)
  })
}

response_names <- function(model) {
  names(model$responses) %||% character(length(model$responses))
}
