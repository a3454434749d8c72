# A term can reach a variable without showing it, through get(), eval() or a function's body. Such
# a term is written out if it can be. Otherwise the variables that it may read have no effect.

# `get("x")` becomes `x`, and `eval(quote(x^2))` becomes `x^2`. `value_of` evaluates their argument.
written_out <- function(expr, value_of) {
  if (!is.call(expr) || !any(c("get", "get0", "eval") %in% all.names(expr))) {
    return(expr)
  }
  name <- sub("^base::", "", deparse1(expr[[1]]))
  if (name %in% c("get", "get0", "eval") && length(expr) == 2) {
    return(written_out(code_run_by(name, value_of(expr[[2]])), value_of) %||% expr)
  }
  if (name %in% c("function", "~", "quote") || has_own_names(expr)) {
    return(expr)
  }
  with_parts(expr, lapply(as.list(expr)[evaluated_places(expr)], written_out, value_of))
}

# NULL unless it is one name or call.
code_run_by <- function(name, argument) {
  if (name != "eval") {
    return(if (is_one_string(argument)) as.name(argument))
  }
  if (is.expression(argument) && length(argument) == 1) argument <- argument[[1]]
  if (is.name(argument) || is.call(argument)) argument
}

checked_value <- function(expr, reader) {
  lapply(sources_in(expr), source_value, reader)
  or_null(eval(expr, list(), reader$scope))
}

# Code that calls one of these can read any variable.
name_finders <- c(
  "get", "get0", "mget", "dynGet", "eval", "evalq", "eval.parent", "source", "parent.frame",
  "parent.env", "sys.frame", "sys.frames", "globalenv", "topenv", "environment", "as.environment",
  "pos.to.env", "parse", "str2lang", "str2expression", "as.name", "as.symbol", "as.formula",
  "reformulate"
)

# The names of the columns that a term may read without being given them. NA stands for any.
unseen_reads <- function(expr, reader) {
  if (!is_source(expr) && !is_plain_code(expr, reader)) {
    shown <- setdiff(names(sources_in(expr)), names(sources_in_functions(expr)))
    unique(unname(reads_of_code(expr, reader$scope, new.env(), shown)))
  }
}

# `visited` collects the functions that have been read. The `shown` sources are a recipe's own.
reads_of_code <- function(code, envir, visited, shown = NULL) {
  called <- names_called(code)
  if (any(called %in% name_finders)) {
    return(NA)
  }
  by_sources <- lapply(sources_in(code), function(source) {
    value <- or_null(eval(source, envir))
    if (is.function(value)) {
      reads_of_function(value, visited)
    } else if (is.language(value)) {
      c(all.vars(value), if (any(all.names(value) %in% name_finders)) NA)
    } else if (!deparse1(source) %in% shown) {
      columns_of_source(source, value, envir)
    }
  })
  functions <- lapply(called, get0, envir, mode = "function")
  unlist(c(by_sources, lapply(functions, reads_of_function, visited)))
}

reads_of_function <- function(f, visited) {
  home <- if (is.function(f)) environment(f)
  if (is.null(home) || isNamespace(home) || any(vapply(visited$functions, identical, NA, f))) {
    return(NULL)
  }
  visited$functions <- c(visited$functions, f)
  code <- call("function", formals(f), body(f))
  if (!environmentName(topenv(home)) %in% c("base", "stats", "splines")) {
    return(reads_of_code(code, home, visited))
  }
  # What Vectorize() or approxfun() has made keeps its own data, but may call a user's function.
  unlist(lapply(sources_in(code), function(source) {
    reads_of_function(or_null(eval(source, home)), visited)
  }))
}

# Such a term, as `log(z)` is, can be judged without the fit's data.
is_plain_code <- function(expr, reader) {
  called <- names_called(expr)
  is_packaged <- function(name) {
    f <- get0(name, reader$envir, mode = "function")
    is.primitive(f) || !is.null(f) && isNamespace(environment(f))
  }
  !any(called %in% c("function", name_finders)) && all(vapply(called, is_packaged, NA)) &&
    all(vapply(sources_in(expr), is_known_source, NA, reader))
}

# A string counts where it names a function, as in `do.call("f", list(x))`.
names_called <- function(expr) {
  if (!is.call(expr) && !is.pairlist(expr)) {
    return(NULL)
  }
  parts <- as.list(expr)
  name <- function_name(expr)
  takes_name <- grepl("apply$|^(do.call|match.fun|Map|Reduce|outer)$", name)
  own <- if (name %in% c("::", ":::")) parts[[3]] else name
  strings <- if (takes_name) unlist(Filter(is_one_string, parts))
  setdiff(c(as.character(own), strings, unlist(lapply(parts, names_called))), "")
}

sources_in_functions <- function(expr) {
  if (function_name(expr) == "function") {
    sources_in(expr)
  } else if (is.call(expr)) {
    do.call(c, lapply(unname(as.list(expr)), sources_in_functions))
  }
}

# `value` is that of the `source`. A column that has only a number may be any of its table.
columns_of_source <- function(source, value, envir) {
  if (!is.environment(value) && !is.list(value) && NROW(value) < 2) {
    return(NULL)
  }
  if (is.null(column_name(source))) {
    return(columns_of_source(source[[2]], or_null(eval(source[[2]], envir)), envir))
  }
  c(column_name(source), if (is.recursive(value)) names(value) else colnames(value))
}

# Whether a call gives its `value` with nothing in reach but what it names.
needs_only_its_names <- function(expr, value, reader) {
  named <- mget(unique(all.names(expr)), reader$scope, ifnotfound = list(NULL), inherits = TRUE)
  functions <- sapply(names_called(expr), get0, reader$scope, mode = "function", simplify = FALSE)
  identical(or_null(to_host(eval(expr, named, list2env(functions, parent = baseenv())))), value)
}
