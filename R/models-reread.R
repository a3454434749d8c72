# Variables that are not in the model frame come from the fit's data, as those are now. The model's
# own variables, computed again, show whether the rows are still the fit's.

# A data frame, a list or an environment.
data_of <- function(fit) {
  envir <- environment(fit$terms)
  fit[["data"]] %||% as_input_error(eval(fit$call$data, envir), "The fit's data") %||% envir
}

# A function that takes the fit's rows from a column of `data`.
row_chooser <- function(fit, data) {
  subset <- as_input_error(eval(fit$call$subset, data, environment(fit$terms)), "`subset`")
  if (is.character(subset)) subset <- pmatch(subset, row.names(data), duplicates.ok = TRUE)
  at <- function(x, rows) if (is_matrix(x)) x[rows, , drop = FALSE] else x[rows]
  function(x) {
    x <- to_host(x)
    if (!is.null(subset)) x <- at(x, subset)
    if (length(fit$na.action) > 0) at(x, -fit$na.action) else x
  }
}

# The expressions of the model frame's columns, by their names.
frame_expressions <- function(fit, frame) {
  variables <- as.list(attr(fit$terms, "variables"))[-1]
  extras <- as.list(fit$call)[gsub("[()]", "", names(frame)[-seq_along(variables)])]
  setNames(c(variables, extras), names(frame))
}

has_same_values <- function(new, old) {
  plain <- function(x) if (is.factor(x)) levels(x)[x] else as.vector(unclass(x))
  identical(new, old) || identical(plain(new), plain(old))
}

# Stops unless the model's variables still have their values. With `only_rows`, that is asked only
# of those that show whether the rows of the data have moved: a constant outside them, such as the
# `k` of a loop over `poly(x, k)`, may have changed.
check_reread <- function(fit, data = data_of(fit), only_rows = FALSE) {
  origin <- origin_of(fit)
  check_has_rows(origin)
  frame <- origin$frame
  expressions <- frame_expressions(fit, frame)
  if (only_rows && !is.environment(data)) {
    # A data.table has no row names that would show a new order.
    is_witness <- if (inherits(data, "data.table")) any else all
    expressions <- Filter(function(expr) is_witness(all.vars(expr) %in% names(data)), expressions)
  }
  at_rows <- row_chooser(fit, data)
  is_same <- function(expr, name) {
    has_same_values(or_null(at_rows(eval(expr, data, environment(fit$terms)))), frame[[name]])
  }
  changed <- names(Filter(isFALSE, Map(is_same, expressions, names(expressions))))
  if (is.data.frame(data) && is.null(fit$call$subset) && !has_same_names(data, frame, at_rows)) {
    changed <- c(changed, "row.names")
  }
  if (length(changed) > 0) {
    stop_input(
      "This reads the fit's data again, but they have changed since the fit: see ",
      name_list(changed), ". Fit the model again."
    )
  }
}

# R holds the numbers from 1 on as NA and their count, which has either sign.
has_same_names <- function(data, frame, at_rows) {
  held <- lapply(list(data, frame), .row_names_info, 0L)
  is_counted <- vapply(held, function(names) is.integer(names) && is.na(names[1]), NA)
  all(is_counted) && abs(held[[1]][[2]]) == abs(held[[2]][[2]]) ||
    has_same_values(at_rows(attr(data, "row.names")), attr(frame, "row.names"))
}

# The variables of a one-sided formula, from the fit's data and at its rows.
columns_at_rows <- function(fit, formula) {
  require_formula(fit, "Finding variables by name")
  data <- data_of(fit)
  check_reread(fit, data, only_rows = TRUE)
  columns <- as_input_error(
    model.frame(formula, if (!is.null(fit$call$data)) data, na.action = na.pass),
    "Give the values themselves, since the data of the fit do not have them"
  )
  columns <- lapply(columns, row_chooser(fit, data))
  if (any(vapply(columns, NROW, 0) != fit$rows)) {
    stop_input(name_list(names(columns)), " must have a value for each row of the fit's data.")
  }
  columns
}
