# Rewrites a formula's term so that each worker can compute it alone, with the result that it has on
# the joined data, or refuses it. No trial could show that a function looks at one row at a time, so
# only these are let through.

elementwise_functions <- c(
  "(", "+", "-", "*", "/", "^", "%%", "%/%", "==", "!=", "<", "<=", ">", ">=", "&", "|", "!", "xor",
  "I", "offset", "cbind", "ifelse", "pmin", "pmax", "is.na", "is.finite", "as.numeric", "as.double",
  "as.integer", "as.logical", "as.character", "abs", "sign", "sqrt", "floor", "ceiling", "trunc",
  "round", "signif", "exp", "expm1", "log", "log1p", "log2", "log10", "sin", "cos", "tan", "asin",
  "acos", "atan", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh", "sinpi", "cospi", "gamma",
  "lgamma", "plogis", "qlogis", "pnorm", "qnorm", "tolower", "toupper", "substr", "nchar",
  "startsWith", "endsWith"
)

is_given <- function(x) {
  is.numeric(x) || isFALSE(x)
}

# These take the rows as `x`, and their other arguments are constants that pass the test.
row_wise_if <- list(
  "%in%" = function(...) TRUE,
  findInterval = function(...) TRUE,
  relevel = function(...) TRUE,
  cut = function(breaks = NULL, ...) length(breaks) > 1,
  poly = function(..., raw = FALSE) isTRUE(raw),
  scale = function(center = TRUE, scale = TRUE) is_given(center) && is_given(scale),
  factor = function(...) !"exclude" %in% ...names(),
  ordered = function(...) sum(...names() %in% c("levels", "labels")) == ...length(),
  as.factor = function() TRUE,
  as.ordered = function() TRUE
)

# `context` has the names of the `columns` and of the `times` among them, the formula's `envir`, and
# a function that gets the `distinct` values of an expression from all parts.
row_wise_term <- function(term, context) {
  refuse <- function(...) {
    stop_input(
      "The term `", deparse1(term), "` cannot be computed on shards, because ", ..., ". Make it a ",
      "column in `load`, with any constants given as numbers. See `?gpu_shards`."
    )
  }
  if (!uses_columns(term, context)) refuse("it uses no column that every part has")
  as_input_error(row_wise(term, c(context, refuse = refuse)), paste0("`", deparse1(term), "`"))
}

uses_columns <- function(expr, context) {
  any(all.vars(expr) %in% context$columns)
}

row_wise <- function(expr, context) {
  if (is.name(expr) && uses_columns(expr, context)) {
    return(expr)
  }
  if (!uses_columns(expr, context)) {
    value <- eval(expr, context$envir)
    if (!is.atomic(value) || length(value) != 1) {
      context$refuse("`", deparse1(expr), "` is neither a column nor one value")
    }
    return(value)
  }
  name <- standard_function(expr[[1]], context$envir)
  if (name %in% elementwise_functions && keeps_rows(name, expr, context)) {
    return(as.call(c(as.name(name), lapply(as.list(expr)[-1], row_wise, context))))
  }
  if (name %in% names(row_wise_if) && keeps_rows(name, expr, context)) {
    return(row_wise_with_constants(name, expr, context))
  }
  refuse_function(expr, context)
}

row_wise_with_constants <- function(name, expr, context) {
  arguments <- as.list(match.call(get(name, asNamespace("stats")), expr))[-1]
  others <- arguments[names(arguments) != "x"]
  if (any(vapply(others, uses_columns, NA, context))) refuse_function(expr, context)
  constants <- lapply(others, eval, context$envir)
  if (!do.call(row_wise_if[[name]], constants)) refuse_function(expr, context)
  with_agreed_levels(name, row_wise(arguments[["x"]], context), constants, context)
}

refuse_function <- function(expr, context) {
  context$refuse("`", deparse1(expr[[1]]), "()` may depend on all the rows")
}

keeps_rows <- function(name, expr, context) {
  # The unit of a difference of times, and their format, are chosen from all the values.
  takes_times <- name %in% c("as.numeric", "as.double", "is.na", "==", "!=", "<", "<=", ">", ">=")
  if (!takes_times && any(vapply(as.list(expr)[-1], deparse1, "") %in% context$times)) {
    return(FALSE)
  }
  # These have the length of their first argument.
  !name %in% c("ifelse", "substr") ||
    uses_columns(match.call(get(name, baseenv()), expr)[[2]], context)
}

# The function's name if it is that of base R or stats, or our mask of it, and otherwise "".
standard_function <- function(f, envir) {
  name <- sub("^(base|stats)::", "", deparse1(f, backtick = FALSE))
  found <- if (is.name(f)) get0(name, envir, "function") else or_null(eval(f, baseenv()))
  standard <- lapply(list(asNamespace("stats"), topenv()), get0, x = name, mode = "function")
  if (!is.null(found) && any(vapply(standard, identical, NA, found))) name else ""
}

with_agreed_levels <- function(name, x, constants, context) {
  makes_factor <- name %in% c("factor", "ordered", "as.factor", "as.ordered")
  if (!makes_factor || "levels" %in% names(constants)) {
    return(as.call(c(as.name(name), x, constants)))
  }
  joined <- get(name, baseenv())(context$distinct(x))
  constants$ordered <- constants$ordered %||% is.ordered(joined)
  as.call(c(quote(factor), x, list(levels = levels(joined)), constants))
}
