# The model matrix and offset at which to predict, and the rows that `na.action` set aside.
prediction_design <- function(fit, newdata, offset = NULL, action = na.pass) {
  if (!is.null(offset) && (is.null(newdata) || !is.null(fit$terms))) {
    stop_input("`offset` is only for `newdata` in a fit that was made from a matrix.")
  }
  if (is.null(newdata)) {
    list(x = model.matrix(fit), offset = fit_rows(fit)$offset, na.action = fit$na.action)
  } else if (is.null(fit$terms)) {
    matrix_design(fit, newdata, offset)
  } else {
    as_input_error(formula_design(fit, newdata, action), "`newdata` does not fit the model")
  }
}

formula_design <- function(fit, newdata, action) {
  terms <- delete.response(fit$terms)
  request <- quote(model.frame(terms, newdata, na.action = action, xlev = fit$xlevels))
  request$offset <- fit$call$offset
  frame <- eval(request)
  .checkMFClasses(attr(terms, "dataClasses"), frame)
  x <- model_matrix_maker(fit$sparse)(terms, frame, fit$contrasts)
  list(x = x, offset = as.vector(model.offset(frame)))
}

matrix_design <- function(fit, newdata, offset) {
  names <- names(fit$coefficients)
  if (fit$added_intercept) names <- names[-1]
  x <- match_columns(newdata, names, has_names = !is.null(dimnames(fit$inputs$x)[2][[1]]))
  if (is.null(offset) && !is.null(fit$inputs$offset)) {
    stop_input("The fit has an offset, so `newdata` needs an `offset` too.")
  }
  if (!is.null(offset)) check_row_count(offset, "offset", nrow(x))
  list(x = with_intercept(fit, x), offset = as.vector(offset))
}

match_columns <- function(newdata, names, has_names) {
  x <- if (is_gpu_sparse(newdata)) as_host_sparse(newdata) else to_host(newdata)
  if (is_host_sparse(x)) check_valid(x, "newdata")
  given <- if (is_matrix(x)) colnames(x)
  if (has_names && !is.null(given) && !anyDuplicated(names) && all(names %in% given)) {
    x <- x[, names, drop = FALSE]
  } else if (has_names && !all(given == names[seq_along(given)] | given == "", na.rm = TRUE)) {
    stop_input("`newdata` lacks the column ", name_list(setdiff(names, given)), ".")
  }
  if (!is_host_sparse(x)) x <- as_rows(x, length(names))
  if (ncol(x) != length(names)) {
    stop_input("`newdata` must have the ", length(names), " columns of `x`, not ", ncol(x), ".")
  }
  x
}

as_rows <- function(x, columns) {
  x <- if (is.data.frame(x)) as.matrix(x) else as_dense_operand(x)
  check_numbers(x, "newdata")
  if (is_matrix(x)) x else if (columns == 1) as.matrix(x) else t(x)
}
