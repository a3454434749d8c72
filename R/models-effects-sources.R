# The sources of a formula are the names in it, and the columns such as `d$x` or `m[, 1]`. Those
# with a value for each row are its inputs, and are what an effect changes.

function_name <- function(expr) {
  if (is.call(expr) && is.name(expr[[1]])) as.character(expr[[1]]) else ""
}

is_source <- function(expr) {
  if (is.name(expr)) {
    return(TRUE)
  }
  is_column <- switch(function_name(expr),
    "$" = TRUE,
    "[[" = length(expr) == 3 && !is.call(expr[[3]]),
    "[" = length(expr) == 4 && !nzchar(deparse1(expr[[3]])) && !is.call(expr[[4]]),
    FALSE
  )
  is_column && is_source(expr[[2]])
}

# The places in a call of the parts that R evaluates.
evaluated_places <- function(expr) {
  switch(function_name(expr),
    "::" = ,
    ":::" = integer(),
    "$" = ,
    "@" = 2L,
    Filter(function(k) {
      if (k == 1) is.call(expr[[1]]) else !is.name(expr[[k]]) || nzchar(as.character(expr[[k]]))
    }, seq_along(expr))
  )
}

# NULL unless `expr` is an assignment to a name.
assigned_name <- function(expr) {
  expr <- without_wrappers(expr)
  if (function_name(expr) %in% c("<-", "=") && is.name(expr[[2]])) as.character(expr[[2]])
}

# The parts of such a call cannot be evaluated apart from it.
has_own_names <- function(expr) {
  function_name(expr) %in% c("with", "within", "local", "transform", "subset") ||
    length(unlist(lapply(as.list(expr)[evaluated_places(expr)], assigned_name))) > 0
}

# The names that the code itself has `bound` are not sources.
sources_in <- function(expr, bound = NULL) {
  if (is_source(expr)) {
    is_free <- !all.vars(expr)[1] %in% c(bound, NA)
    return(if (is_free) setNames(list(expr), deparse1(expr)))
  }
  if (!is.call(expr)) {
    return(NULL)
  }
  parts <- as.list(expr)[evaluated_places(expr)]
  if (function_name(expr) == "function") {
    defaults <- as.list(expr[[2]])
    parts <- c(unname(defaults[nzchar(defaults)]), list(expr[[3]]))
    bound <- c(bound, names(expr[[2]]))
  } else if (function_name(expr) %in% c("<-", "=") && is.name(expr[[2]])) {
    parts <- parts[-1]
  }
  found <- NULL
  for (part in parts) {
    found <- c(found, sources_in(part, bound))
    bound <- c(bound, assigned_name(part))
    if (function_name(expr) == "with" && function_name(part) == "list") {
      bound <- c(bound, names(part))
    }
  }
  found[!duplicated(names(found))]
}

predicted_variables <- function(terms) {
  as.vector(attr(terms, "predvars"), "list")[-1]
}

# A model frame has `log(z)`, and not `z`. Nor could it show that `z` in `z / sd(z)` has been scaled
# since. So a fit takes fingerprints of the sources that its frame lacks.
source_fingerprints <- function(model, offset) {
  terms <- model$kept$terms
  if (is.null(terms)) {
    return(NULL)
  }
  unseen <- list()
  for (expr in c(predicted_variables(terms)[-1], offset)) {
    if (!is.name(expr) && !is_source(expr)) unseen <- c(unseen, list(expr))
  }
  for (group in model$groups) unseen <- c(unseen, predicted_variables(group$terms))
  if (length(unseen) == 0) {
    return(list())
  }
  value_of <- function(expr) or_null(to_host(eval(expr, model$kept$data, environment(terms))))
  unseen <- c(unseen, lapply(unseen, written_out, value_of))
  fingerprints(lapply(sources_in(as.call(c(quote(list), unseen))), value_of), NULL)
}

# What reading a fit's sources needs. It collects the `inputs` at the fit's rows, and the expression
# that each `came_from`. Inputs that are `fixed` came from none, and those that are `hidden` have no
# effect. The fit's data are looked for only if the model frame is not enough.
new_reader <- function(fit, frame) {
  reader <- new.env()
  later <- function(name, value) delayedAssign(name, value, assign.env = reader)
  reader$inputs <- reader$came_from <- list()
  reader$frame <- frame
  reader$envir <- environment(fit$terms)
  reader$fingerprints <- origin_of(fit)$checks$sources
  reader$has_subset <- !is.null(fit$call$subset)
  reader$has_all_rows <- !reader$has_subset && length(fit$na.action) == 0
  later("data", data_of(fit))
  later("scope", as_scope(reader$data, reader$envir))
  later("at_rows", if (reader$has_all_rows) identity else row_chooser(fit, reader$data))
  later("count", if (!reader$has_subset) {
    nrow(frame) + length(fit$na.action)
  } else {
    NROW(as_input_error(eval(fit$terms[[2]], reader$scope), "The fit's data"))
  })
  reader
}

as_scope <- function(data, parent) {
  if (is.environment(data)) data else eval(quote(environment()), data, parent)
}

# NULL if there is none.
source_value <- function(source, reader) {
  label <- deparse1(source)
  if (reader$has_all_rows && is.double(reader$frame[[label]])) {
    return(reader$frame[[label]])
  }
  value <- or_null(to_host(eval(source, reader$scope)))
  known <- list(fingerprints = reader$fingerprints[intersect(label, names(reader$fingerprints))])
  if (length(changed_columns(known, setNames(list(value), label), NULL)) > 0) stop_changed(label)
  value
}

is_known_source <- function(source, reader) {
  has_fingerprint(source, reader) || deparse1(source) %in% names(reader$frame)
}

holds_columns <- function(source, reader) {
  value <- if (!is_known_source(source, reader)) or_null(eval(source, reader$scope))
  is.list(value) || is.environment(value)
}

has_fingerprint <- function(source, reader) {
  deparse1(source) %in% names(reader$fingerprints)
}

stop_changed <- function(label) {
  stop_input(
    "The effects need `", label, "`, which no longer has the values that it had in the fit. Fit ",
    "the model again."
  )
}

# NULL if the source does not show it.
column_name <- function(source) {
  last <- if (is.call(source)) source[[length(source)]] else source
  is_shown <- is.name(source) || function_name(source) == "$" || is.character(last)
  if (is_shown) as.character(last)
}

# Whether two sources with equal values are one column, as `x` and `d$x` are.
may_be_same <- function(a, b) {
  if (!is.null(column_name(a)) && !is.null(column_name(b))) {
    return(column_name(a) == column_name(b))
  }
  is.name(a) || is.name(b) || !identical(a[-length(a)], b[-length(b)]) ||
    typeof(a[[length(a)]]) != typeof(b[[length(b)]])
}

# Gives the label of the input. What a function gets must stay as it was in the data, so `is_coded`
# values from the model frame never replace others.
add_input <- function(reader, source, values, is_coded = FALSE) {
  label <- deparse1(source)
  is_same <- function(other) {
    may_be_same(source, reader$came_from[[other]]) &&
      has_same_values(values, reader$inputs[[other]])
  }
  if (!label %in% names(reader$inputs)) label <- Find(is_same, names(reader$came_from)) %||% label
  if (!is_coded || is.null(reader$inputs[[label]])) reader$inputs[[label]] <- values
  if (is.name(source) || is.null(reader$came_from[[label]])) reader$came_from[[label]] <- source
  label
}

# Each column of a matrix is an input of its own.
add_inputs <- function(reader, source, values, is_coded = FALSE) {
  if (NCOL(values) == 1) {
    if (!is.null(dim(values))) values <- as.vector(values)
    return(add_input(reader, source, values, is_coded))
  }
  names <- colnames(values)
  has_names <- !is.null(names) && !anyDuplicated(names) && all(nzchar(names))
  vapply(seq_len(ncol(values)), FUN.VALUE = "", function(j) {
    column <- bquote(.(source)[, .(if (has_names) names[[j]] else as.double(j))])
    add_input(reader, column, unname(unclass(values)[, j]), is_coded)
  })
}

# Some of the reader's inputs at the rows of `newdata`, each of the type that it had in the fit.
new_inputs <- function(reader, labels, newdata, envir) {
  Map(reader$came_from[labels], reader$inputs[labels], f = function(source, old) {
    label <- deparse1(source)
    new <- if (any(all.vars(source)[1] == names(newdata))) or_null(eval(source, newdata, envir))
    if (NROW(new) != nrow(newdata) || NCOL(new) != 1) stop_input("`newdata` lacks `", label, "`.")
    new <- if (is.null(dim(new))) to_host(new) else as.vector(new)
    if (input_kind(new) != input_kind(old)) {
      stop_input(
        "`", label, "` has ", input_kind(new), " in `newdata`, but had ", input_kind(old),
        " in the fit's data."
      )
    }
    if (is.factor(old)) {
      `oldClass<-`(with_known_levels(new, levels(old), label), oldClass(old))
    } else if (inherits(old, "difftime")) {
      `units<-`(new, units(old))
    } else {
      if (is.factor(new)) as.character(new) else new
    }
  })
}

input_kind <- function(x) {
  if (is.factor(x) || is.character(x)) {
    return("levels")
  }
  kinds <- c(Date = "dates", POSIXt = "times", difftime = "durations", integer64 = "long integers")
  c(kinds[names(kinds) %in% class(x)], if (is.logical(x)) "TRUE and FALSE" else "numbers")[[1]]
}
