# A plan says what to average, for any kind of fit: the rows as a `model`, the `cells` of
# R/models-effects-averages.R, the `changes` of R/models-effects-changes.R, and whether the
# comparison `is_ratio`.

effects_plan <- function(fit, variables, by, newdata, weights, is_ratio) {
  model <- local_model(origin_of(fit))
  formula <- if (!is.null(fit$terms)) read_formula(fit, model, if (is.null(newdata)) variables)
  rows <- if (is.null(newdata)) {
    own_rows(fit, model)
  } else if (is.null(formula)) {
    matrix_rows(fit, model, newdata)
  } else {
    if (!is.list(newdata)) stop_must_be("newdata", "a data frame", newdata)
    if (!is.data.frame(newdata)) newdata <- as_input_error(list2DF(newdata), "`newdata`")
    formula <- formula_at(formula, newdata, environment(fit$terms))
    frame_rows(fit, model, formula, as.data.frame(newdata))
  }
  columns <- lapply(by_columns(by, rows), rows_of, rows$kept)
  weights <- effect_weights(weights, rows)
  if (is.null(newdata) && length(model$absorbed$dropped) > 0) {
    weights <- replace(weights %||% rep(1, model$rows), model$absorbed$dropped, 0)
  }
  cells <- new_cells(columns, weights, rows$model$rows)
  changes <- if (is.null(formula)) {
    column_changes(fit, model$x, variables, is_ratio)
  } else {
    formula_changes(formula, variables, is_ratio)
  }
  list(model = rows$model, cells = cells, changes = changes, is_ratio = is_ratio)
}

# These three give the `model`, the `count` of rows that the user gave and those that are `kept`,
# and functions for their `weights` in the fit and their `columns` by name.
own_rows <- function(fit, model) {
  columns <- function(names) {
    if (is.null(fit$terms)) {
      return(matrix_columns(model$x, names))
    }
    formula <- as_names_formula(names, environment(fit$terms))
    # The frame has the values as they were fitted.
    labels <- vapply(as.list(attr(terms(formula), "variables"))[-1], deparse1, "")
    if (all(labels %in% names(model$frame))) model$frame[labels] else columns_at_rows(fit, formula)
  }
  list(
    model = model, count = model$rows, omitted = fit$na.action, columns = columns,
    weights = function() model$weights
  )
}

matrix_rows <- function(fit, model, newdata) {
  if (!is.null(model$offset)) stop_input("The fit has an offset, which `newdata` cannot give.")
  x <- matrix_design(fit, newdata, NULL)$x
  if (nrow(x) == 0) stop_input("`newdata` has no rows.")
  list(
    model = list(x = x, rows = nrow(x), has_ones = TRUE), count = nrow(x),
    columns = function(names) matrix_columns(newdata, names),
    weights = function() if (!is.null(model$weights)) stop_without_weights("weights")
  )
}

frame_rows <- function(fit, model, formula, newdata) {
  if (length(formula$kept) == 0) stop_input("`newdata` has no rows with all the model's variables.")
  envir <- environment(fit$terms)
  columns <- function(names) {
    formula <- as_names_formula(names, envir)
    if (!follows_newdata(formula[[2]], fit, newdata)) {
      stop_input("`newdata` lacks `", deparse1(formula[[2]]), "`.")
    }
    as_input_error(model.frame(formula, newdata, na.action = na.pass), "`newdata`")
  }
  from_newdata <- function(expr) {
    value <- if (follows_newdata(expr, fit, newdata)) or_null(eval(expr, newdata, envir))
    if (NROW(value) != nrow(newdata)) stop_without_weights(deparse1(expr))
    to_host(value)
  }
  weights <- function() {
    has_trials <- is_binomial(model$likelihood) && NCOL(model$frame[[1]]) == 2
    trials <- if (has_trials) rowSums(from_newdata(fit$terms[[2]]))
    has_weights <- !is.null(model.weights(model$frame))
    if (has_weights) from_newdata(fit$call$weights) * (trials %||% 1) else trials
  }
  list(
    model = with_new_levels(formula_rows(fit, formula, newdata), fit, newdata, formula$kept),
    count = nrow(newdata), kept = formula$kept,
    columns = columns, weights = weights
  )
}

stop_without_weights <- function(text) {
  stop_input(
    "The fit's rows count by `", strtrim(text, 60), "`, which `newdata` lacks. Give `weights = ",
    "FALSE` to count each new row once, or give a weight for each."
  )
}

as_names_formula <- function(names, envir) {
  if (is.character(names)) {
    sum <- Reduce(function(a, b) call("+", a, b), lapply(names, as.name))
    return(eval(call("~", sum), envir))
  }
  if (length(names) != 2 || length(all.vars(names)) == 0 || "." %in% all.vars(names)) {
    stop_input("A formula for `by` must name variables on its right side only, as `~ a + b` does.")
  }
  names
}

matrix_columns <- function(x, names) {
  if (!is.character(names) || !all(names %in% colnames(x))) {
    stop_input("For a fit from a matrix, `by` and `weights` must name its columns, or give values.")
  }
  if (is_gpu_sparse(x)) x <- as_host_sparse(x)
  lapply(setNames(names, names), function(name) if (is.list(x)) x[[name]] else x[, name])
}

# A column may also have the rows that the fit left out for their missing values.
without_omitted <- function(x, rows) {
  x <- to_host(x)
  has_omitted <- length(rows$omitted) > 0 && length(x) == rows$count + length(rows$omitted)
  if (has_omitted) x[-rows$omitted] else x
}

# NULL if every row counts once.
effect_weights <- function(weights, rows) {
  if (is_flag(weights)) weights <- if (weights) rows$weights()
  if (is_one_string(weights)) weights <- rows$columns(weights)[[1]]
  if (is.null(weights)) {
    return(NULL)
  }
  weights <- without_omitted(weights, rows)
  check_row_count(weights, "weights", rows$count)
  weights <- rows_of(plain_numbers(weights), rows$kept)
  if (!is.finite(sum(weights)) || min(weights) < 0 || max(weights) == 0) {
    stop_input("`weights` must be finite and not negative, and some row must have a positive one.")
  }
  weights
}

by_columns <- function(by, rows) {
  if (is.null(by)) {
    return(list())
  }
  is_names <- inherits(by, "formula") || is.character(by) && !anyNA(by) && all(nzchar(by))
  if (length(by) == 0 || !is_names && !(is.list(by) && all(nzchar(names(by) %||% "")))) {
    stop_must_be("by", "names of variables, a formula, or a named list of columns", by)
  }
  columns <- lapply(if (is_names) rows$columns(by) else by, without_omitted, rows)
  if (!all(vapply(columns, function(x) is.atomic(x) && length(x) == rows$count, NA))) {
    stop_input("`by` must have one value for each of the ", whole_number(rows$count), " rows.")
  }
  columns
}
