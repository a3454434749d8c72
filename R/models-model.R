# A model is what a fit is made from: x, y, weights and offset as the core takes them, the number of
# rows, and in `kept` what the fit needs to make them again.

as_formula <- function(formula, caller) {
  if (!is_formula(formula)) stop_must_be("formula", "a formula", formula)
  formula <- as_input_error(as.formula(formula, caller), "`formula`")
  if (length(formula) != 3) stop_input("`formula` needs a response, as in `y ~ x`.")
  groups <- group_terms(formula[[3]])
  if (length(groups) > 0) {
    stop_input(
      "Group terms such as `(", deparse1(groups[[1]]), ")` are not supported. Make the group a ",
      "factor in the formula, or write `I(a | b)` for a logical or."
    )
  }
  formula
}

# The bars that are terms themselves, and not inside a function's call.
group_terms <- function(part) {
  operator <- if (is.call(part)) deparse1(part[[1]]) else ""
  if (operator %in% c("|", "||")) {
    return(list(part))
  }
  if (operator %in% c("+", "-", "*", "/", ":", "^", "%in%", "(")) {
    do.call(c, lapply(as.list(part)[-1], group_terms))
  }
}

# na.omit() and na.exclude() copy every column even when nothing is missing.
without_needless_copy <- function(action) {
  if (is.null(action)) {
    return(na.pass)
  }
  action <- as_input_error(match.fun(action), "`na.action`")
  if (!identical(action, na.omit) && !identical(action, na.exclude)) {
    return(action)
  }
  function(frame) if (any(vapply(frame, anyNA, NA))) action(frame) else frame
}

model_frame <- function(formula, data, action, call) {
  request <- call[c(1, match(c("subset", "weights", "offset"), names(call), 0))]
  request[[1]] <- quote(stats::model.frame)
  request$formula <- quote(formula)
  request$data <- quote(data)
  request$na.action <- quote(action)
  request$drop.unused.levels <- TRUE
  action <- without_needless_copy(action)
  declared <- NULL
  note_levels <- function(frame) {
    declared <<- levels(frame[[1]])
    action(frame)
  }
  frame <- as_input_error(
    eval(request, list(formula = formula, data = data, action = note_levels), baseenv()),
    "`formula` and `data` make no model frame"
  )
  if (nlevels(frame[[1]]) == 1) {
    # As in glm(), unused levels go. But a lone class must not become the failures by that.
    frame[[1]] <- factor(frame[[1]], declared)
  }
  # A data.table changes its columns in place.
  if (inherits(data, "data.table")) cpp_duplicate(frame) else frame
}

model_matrix_maker <- function(sparse) {
  if (isTRUE(sparse)) sparse_model_matrix else model.matrix
}

formula_model <- function(frame, contrasts, sparse = FALSE) {
  terms <- attr(frame, "terms")
  if (any(vapply(frame, inherits, NA, "integer64"))) {
    stop_input("`data` has an integer64 column. Convert it with `as.double()`.")
  }
  make <- model_matrix_maker(sparse)
  x <- as_input_error(make(terms, frame, contrasts), "`formula` makes no model matrix")
  c(frame_rows(frame), list(
    x = x, rows = nrow(x), add_intercept = FALSE, has_intercept = attr(terms, "intercept") > 0,
    kept = list(
      model = frame, terms = terms, formula = formula(terms), na.action = attr(frame, "na.action"),
      contrasts = attr(x, "contrasts"), xlevels = .getXlevels(terms, frame), sparse = sparse
    )
  ))
}

frame_rows <- function(frame) {
  offset <- as_input_error(model.offset(frame), "`offset`")
  binomial_rows(frame[[1]], model.weights(frame), offset, nrow(frame))
}

matrix_model <- function(x, y, intercept, weights, offset) {
  x <- as_dense_operand(x)
  sparse <- is_sparse(x)
  if (sparse) check_sparse_width(sparse_shape(x, "x")$dim[[2]], "`x`") else check_numbers(x, "x")
  check_flag(intercept, "intercept")
  if (length(dim(x)) > 2) {
    stop_input("`x` must be a matrix, but has ", length(dim(x)), " dimensions.")
  }
  c(binomial_rows(y, weights, offset, NROW(x)), list(
    x = x, rows = NROW(x), add_intercept = intercept, has_intercept = intercept,
    kept = list(inputs = list(x = x, y = y, weights = weights, offset = offset), sparse = sparse)
  ))
}

check_row_count <- function(x, name, rows) {
  check_numbers(x, name)
  if (length(x) != rows) {
    stop_input(
      "`", name, "` must have one value for each of the ", whole_number(rows), " rows, not ",
      whole_number(length(x)), "."
    )
  }
}

# Turns each kind of response into proportions and weights, as binomial() does.
binomial_rows <- function(y, weights, offset, rows) {
  if (rows == 0) stop_input("There are no rows to fit: check `data`, `subset` and missing values.")
  if (!is.null(weights)) check_row_count(weights, "weights", rows)
  if (!is.null(offset)) check_row_count(offset, "offset", rows)
  if (is.factor(y)) y <- as.integer(y) != 1L
  if (is.character(y)) stop_input("The response `y` is text. Make it a factor, or 0 and 1.")
  if (is.matrix(y) && ncol(y) == 2) {
    return(c(count_rows(y, weights, rows), list(offset = offset)))
  }
  check_row_count(y, "y", rows)
  if (is.numeric(weights) && is.atomic(y) && any(weights == 0, na.rm = TRUE)) y[weights == 0] <- 0
  list(y = y, weights = weights, trials = NULL, offset = offset)
}

count_rows <- function(counts, weights, rows) {
  check_numbers(counts, "y")
  check_row_count(counts[, 1], "y", rows)
  bad <- which(!is.finite(counts) | counts < 0)
  if (length(bad) > 0) {
    stop_input(
      "The counts in the response `y` must be finite and not negative, but row ",
      whole_number((bad[[1]] - 1) %% rows + 1), " has ", counts[[bad[[1]]]], "."
    )
  }
  trials <- as.double(counts[, 1]) + counts[, 2]
  list(
    y = ifelse(trials > 0, counts[, 1] / trials, 0),
    weights = if (is.null(weights)) trials else as.vector(weights) * trials, trials = trials
  )
}
