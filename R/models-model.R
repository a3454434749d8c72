# A model is what a fit is made from: x, y, weights and offset as the core takes them, the number of
# rows, the likelihood, and in `kept` what the fit needs to make them again.

as_formula <- function(formula, caller) {
  if (!is_formula(formula)) stop_must_be("formula", "a formula", formula)
  if (is.character(formula)) formula <- as_input_error(as.formula(formula, caller), "`formula`")
  if (length(formula) != 3) stop_input("`formula` needs a response, as in `y ~ x`.")
  formula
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
  function(frame) if (has_missing(frame)) action(frame) else frame
}

has_missing <- function(frame) {
  for (x in frame) {
    is_plain <- (is.double(x) || is.integer(x)) && (!is.object(x) || inherits(x, "Surv"))
    is_incomplete <- if (is_plain) cpp_has_nan(x) else anyNA(x)
    if (is_incomplete) {
      return(TRUE)
    }
  }
  FALSE
}

model_frame <- function(formula, data, action, call, keeps_categories = FALSE) {
  extras <- c("subset", "weights", "etastart", "mustart", "offset")
  request <- call[c(1, match(extras, names(call), 0))]
  request[[1]] <- quote(stats::model.frame)
  request$formula <- quote(formula)
  request$data <- quote(data)
  request$na.action <- quote(action)
  frame <- as_input_error(
    eval(
      request, list(formula = formula, data = data, action = without_needless_copy(action)),
      baseenv()
    ),
    "`formula` and `data` make no model frame"
  )
  for (k in seq_along(frame)) {
    x <- .subset2(frame, k)
    if (!is.object(x)) next
    if (is_gpu_array(x)) frame[[k]] <- to_host(x)
    used <- if (is.factor(x)) tabulate(x, length(attr(x, "levels"))) > 0
    # As in glm(), unused levels go. But a lone class must not become the failures by that.
    if (all(used) || k == 1 && (sum(used) == 1 || keeps_categories)) next
    if (!is.null(attr(x, "contrasts"))) {
      warn_gpubase(
        "input", "contrasts dropped from factor ", names(frame)[[k]], " due to missing levels"
      )
    }
    frame[[k]] <- with_levels_of(x, levels(x)[used])
  }
  # A data.table changes its columns in place.
  if (inherits(data, "data.table")) cpp_duplicate(frame) else frame
}

# Making factors of text takes as long as a fit, so it is done once.
with_text_as_factors <- function(frame, has_response = TRUE) {
  for (k in variables_in_terms(attr(attr(frame, "terms"), "factors"))) {
    is_text <- is.character(.subset2(frame, k)) && (k > 1 || !has_response)
    if (is_text) frame[[k]] <- as_variable(frame[[k]])
  }
  frame
}

# As .getXlevels(), which deparses every variable to find its column.
predictor_levels <- function(terms, frame) {
  places <- seq_len(length(attr(terms, "variables")) - 1)
  predictors <- .subset(frame, places[places != attr(terms, "response")])
  has_levels <- logical(length(predictors))
  for (k in seq_along(predictors)) {
    x <- predictors[[k]]
    has_levels[[k]] <- is.character(x) || is.object(x) && is.factor(x)
  }
  if (length(predictors) > 0) lapply(predictors[has_levels], function(x) levels(as.factor(x)))
}

formula_model <- function(frame, contrasts, sparse = FALSE, likelihood = logistic) {
  terms <- attr(frame, "terms")
  coded <- with_text_as_factors(frame)
  x <- as_input_error(
    formula_design(terms, coded, contrasts, sparse), "`formula` makes no model matrix"
  )
  c(frame_response(frame, likelihood), list(
    x = x, add_intercept = FALSE, has_intercept = attr(terms, "intercept") > 0, frame = coded,
    kept = list(
      model = frame, terms = terms, formula = formula(terms), na.action = attr(frame, "na.action"),
      contrasts = attr(x, "contrasts"), xlevels = predictor_levels(terms, coded), sparse = sparse
    )
  ))
}

frame_response <- function(frame, likelihood) {
  rows <- count_frame_rows(frame)
  offset <- as_input_error(model.offset(frame), "`offset`")
  weights <- .subset2(frame, "(weights)")
  c(response_rows(.subset2(frame, 1), weights, offset, rows, likelihood), list(rows = rows))
}

matrix_model <- function(x, y, intercept, weights, offset, likelihood = logistic) {
  x <- as_dense_operand(x)
  sparse <- is_sparse(x)
  if (sparse) check_sparse_width(sparse_shape(x, "x")$dim[[2]], "`x`") else check_numbers(x, "x")
  check_flag(intercept, "intercept")
  if (length(dim(x)) > 2) {
    stop_input("`x` must be a matrix, but has ", length(dim(x)), " dimensions.")
  }
  # An environment, so that a saved fit has them only once.
  inputs <- list2env(list(x = x, y = y, weights = weights, offset = offset), parent = emptyenv())
  c(response_rows(y, weights, offset, NROW(x), likelihood), list(
    x = x, rows = NROW(x), add_intercept = intercept, has_intercept = intercept,
    inputs = inputs, kept = list(data = inputs, sparse = sparse)
  ))
}
