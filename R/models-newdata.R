# The design and offset at which to predict, and the rows that `na.action` set aside.
prediction_design <- function(fit, newdata, offset = NULL, action = na.pass, re_form = NULL,
                              origin = origin_of(fit)) {
  groups <- chosen_groups(origin$groups, re_form)
  if (!is.null(offset) && is.null(newdata)) stop_input("`offset` is only for `newdata`.")
  if (is.null(newdata)) {
    model <- local_model(origin)
    model$x <- with_intercept(model$x, fit$added_intercept, design_names(fit))
    c(model[c("x", "offset", "claim")], list(na.action = fit$na.action, groups = groups))
  } else if (is.null(.subset2(fit, "terms"))) {
    matrix_design(fit, newdata, offset)
  } else {
    as_input_error(
      new_formula_design(fit, newdata, offset, action, groups), "`newdata` does not fit the model"
    )
  }
}

new_formula_design <- function(fit, newdata, offset, action, groups) {
  # A fit's own `$` is slow, and none of these is lazy.
  known <- .subset(fit, c("terms", "call", "contrasts", "xlevels", "sparse"))
  terms <- delete.response(known$terms)
  variables <- as.vector(attr(terms, "predvars") %||% attr(terms, "variables"), "list")[-1]
  is_offset <- seq_along(variables) %in% attr(terms, "offset")
  follows <- vapply(variables, follows_newdata, NA, fit, newdata, names(newdata))
  request <- quote(model.frame(terms, newdata, na.action = action))
  offsets <- c(variables[is_offset], known$call$offset)
  if (length(offsets) > 0 || !is.null(offset)) {
    # The frame gets all the offsets as one, and their own places are filled with zeros.
    total <- total_offset(offsets, offset, variables[follows], fit, newdata)
    zeros <- bquote(base::numeric(base::NROW(.(total))))
    attr(terms, "predvars") <- as.call(c(quote(list), replace(variables, is_offset, list(zeros))))
    request$offset <- total
  }
  if (length(groups) > 0) {
    groups <- lapply(groups, group_in, newdata, environment(terms))
    request$groups <- group_gaps(groups)
  }
  frame <- eval(request)
  if (!all(follows | is_offset)) {
    warn_gpubase(
      "input", name_list(vapply(variables[!follows & !is_offset], deparse1, "")),
      " is not taken from `newdata`, and may still have the values of the fit's own rows."
    )
  }
  frame <- as_fitted_frame(frame, known$xlevels[names(known$xlevels) %in% names(known$contrasts)])
  .checkMFClasses(attr(terms, "dataClasses"), unclass(frame))
  x <- formula_design(terms, frame, known$contrasts, known$sparse)
  omitted <- attr(frame, "na.action")
  if (length(omitted) > 0) groups <- lapply(groups, group_at_rows, -omitted)
  list(x = x, offset = as.vector(.subset2(frame, "(offset)")), groups = groups, frame = frame)
}

# The sum of the fit's `offsets` as an expression, with the one that is `given` in place of those
# that do not follow `newdata`. The `variables` do follow it.
total_offset <- function(offsets, given, variables, fit, newdata) {
  is_stale <- !vapply(offsets, follows_newdata, NA, fit, newdata)
  if (!is.null(given)) {
    if (!any(is_stale)) {
      stop_input("`offset` is only for a fit whose own offset cannot be computed from `newdata`.")
    }
    offsets <- c(offsets[!is_stale], list(as.vector(to_host(given))))
    check_row_count(given, "offset", count_rows_of(variables, fit, newdata))
  } else if (any(is_stale) && !has_same_rows(fit, newdata)) {
    stop_not_in_newdata("offset", offsets[is_stale][[1]])
  }
  Reduce(function(a, b) call("+", a, b), offsets)
}

# With its columns on the host, and the fit's `levels` of its factors.
as_fitted_frame <- function(frame, levels) {
  columns <- unclass(frame)
  for (k in seq_along(columns)) {
    x <- columns[[k]]
    if (is.object(x) && is_gpu_array(x)) columns[[k]] <- to_host(x)
  }
  for (name in names(levels)) {
    columns[[name]] <- with_known_levels(columns[[name]], levels[[name]], name)
  }
  `class<-`(columns, oldClass(frame))
}

with_known_levels <- function(x, levels, name) {
  if (!is.factor(x) && !is.character(x)) {
    return(x)
  }
  coded <- with_levels_of(x, levels)
  new <- if (anyNA(coded)) unique(x[is.na(coded) & !is.na(x)])
  if (length(new) > 0) {
    stop_input("`newdata`: factor ", name, " has new levels ", name_list(new), ".")
  }
  coded
}

count_rows_of <- function(variables, fit, newdata) {
  if (is.data.frame(newdata) || length(variables) == 0) {
    return(NROW(newdata))
  }
  NROW(eval(variables[[1]], newdata, environment(fit$terms)))
}

# Whether an expression gets its rows from `newdata`. One such as `train$w` does not, and would give
# the old rows' values without a word if there are as many new ones.
follows_newdata <- function(expr, fit, newdata, names = base::names(newdata)) {
  if (is.name(expr)) {
    return(any(as.character(expr) == names, na.rm = TRUE))
  }
  used <- intersect(all.vars(expr), names)
  if (length(used) == 0) {
    return(FALSE)
  }
  columns <- mget(used, list2env(as.list(newdata)[used]))
  count <- max(vapply(columns, NROW, 0))
  longer <- lapply(columns, function(x) {
    rows <- c(seq_len(count), min(count, 1))
    if (NROW(x) != count) x else if (is_matrix(x)) x[rows, , drop = FALSE] else x[rows]
  })
  value <- or_null(eval(expr, longer, environment(fit$terms)))
  # An error is left for model.frame() to report.
  count == 0 || is.null(value) || NROW(value) == count + 1
}

# Then the values that the fit took from elsewhere are right for `newdata` too.
has_same_rows <- function(fit, newdata) {
  variables <- as.list(attr(fit$terms, "predvars") %||% attr(fit$terms, "variables"))[-1]
  is_shown <- vapply(variables, follows_newdata, NA, fit, newdata)
  omitted <- fit$na.action
  is_same <- function(expr, old) {
    new <- or_null(as.matrix(eval(expr, newdata, environment(fit$terms))))
    if (!is.null(omitted) && !is.null(new)) new <- new[-omitted, , drop = FALSE]
    isTRUE(all.equal(new, as.matrix(old), tolerance = 1e-12, check.attributes = FALSE))
  }
  frame <- if (!inherits(fit, "gpu_lasso")) origin_of(fit)$frame
  !is.null(frame) && any(is_shown) &&
    all(mapply(is_same, variables[is_shown], as.list(frame)[which(is_shown)]))
}

stop_not_in_newdata <- function(name, expr) {
  stop_input(
    "The fit's ", name, ", `", strtrim(deparse1(expr), 60),
    "`, cannot be computed from `newdata`. ", "Give `", name, " =` with a value for each new row."
  )
}

matrix_design <- function(fit, newdata, offset) {
  names <- design_names(fit)
  if (fit$added_intercept) names <- names[-1]
  x <- match_columns(newdata, names, origin_of(fit)$has_names)
  if (is.null(offset) && origin_of(fit)$has_offset) {
    stop_input("The fit has an offset, so `newdata` needs an `offset` too.")
  }
  if (!is.null(offset)) check_row_count(offset, "offset", nrow(x))
  list(
    x = with_intercept(x, fit$added_intercept, design_names(fit)), offset = as.vector(offset)
  )
}

match_columns <- function(newdata, names, has_names) {
  x <- if (is_gpu_sparse(newdata)) as_host_sparse(newdata) else newdata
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
  if (is_matrix(x)) x else if (columns == 1) cbind(x, deparse.level = 0) else t(x)
}
