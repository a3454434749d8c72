#' @rdname gpu_mle
#' @export
gpu_gradient <- function(fn) {
  if (missing(fn) || !is.function(fn)) stop_input("`fn` must be a function.")
  kept <- NULL
  has_announced <- FALSE
  gradient <- function(par, ...) {
    arguments <- list(...)
    if (is.null(kept) || !is_up_to_date(kept, par, arguments)) {
      if (!is.null(kept)) release_objective(kept$objective)
      kept <<- NULL
      kept <<- watched_objective(own_model(par, fn, arguments, value_of = in_shape_of(par)), par)
    }
    point <- as.double(checked_start(par))
    found <- tryCatch(checked_gradient(kept, point), gpubase_unrecordable = function(cause) {
      if (!has_announced) announce_differences(cause)
      has_announced <<- TRUE
      release_objective(kept$objective)
      kept$objective <- differenced_objective(kept$model, kept$value_at)
      gradient_at(kept$objective, point)
    })
    is_valid <- is.finite(found[[length(found)]])
    setNames(if (is_valid) found[seq_along(point)] else NaN * point, names(par))
  }
  # The first argument has the name that `fn` gives it.
  first <- names(formals(args(fn)))[1]
  if (isTRUE(first != "...")) {
    gradient <- as.function(c(
      setNames(alist(, ), c(first, "...")), as.call(c(gradient, as.name(first), quote(...)))
    ))
  }
  gradient
}

in_shape_of <- function(like) {
  function(run, par) {
    run(if (is.array(like)) structure(par, dim = dim(like), dimnames = dimnames(like)) else par)
  }
}

# An environment with the `objective`, and with the `variables` that its recordings may have read.
# Those tell of every change only if the function `is_transparent`.
watched_objective <- function(model, par) {
  kept <- list2env(list(model = model, value_at = plain_values(model), variables = list()))
  kept$is_transparent <- all(vapply(model$arguments, is_transparent, NA))
  kept$shape <- attributes(par)
  kept$checked <- 0
  kept$objective <- recorded_objective(model, kept$value_at, function(name, home, value) {
    kept$is_transparent <- kept$is_transparent && is_transparent(value, name)
    if (kept$objective$recordings == 1 && !(is.function(value) && is_from_r(value))) {
      kept$variables <- c(kept$variables, list(list(name = name, home = home, value = value)))
    }
  })
  kept
}

# Whether `x` leads to nothing that could change unseen, such as the variables of a formula.
is_transparent <- function(x, name = NULL) {
  if (is.function(x)) {
    is_plain <- if (is.primitive(x)) !isTRUE(name %in% opaque_primitives) else !is_from_r(x)
    return(!isS4(x) && is_plain || isTRUE(name %in% c(recorded_names(), pure_functions)))
  }
  known <- c(
    "data.frame", "tbl_df", "tbl", "factor", "ordered", "ts", "mts", "matrix", "array", "table",
    "Date"
  )
  all(oldClass(x) %in% known) &&
    (is.null(x) || is.atomic(x) || is.list(x) && all(vapply(x, is_transparent, NA)))
}

opaque_primitives <- c(
  "~", ".C", ".Call", ".External", ".Fortran", ".Internal", "as.environment", "globalenv",
  "UseMethod"
)

# R's other functions that are common in a likelihood, and whose values follow from their arguments.
pure_functions <- c(
  "%in%", "as.list", "as.vector", "colnames", "diff", "drop", "head", "isFALSE", "isTRUE", "lapply",
  "levels", "lower.tri", "match", "mean", "ncol", "NCOL", "nlevels", "nrow", "NROW", "numeric",
  "order", "paste", "paste0", "rep_len", "rev", "rownames", "seq", "setNames", "sort", "split",
  "stop", "stopifnot", "suppressWarnings", "t", "tail", "try", "tryCatch", "unique", "unname",
  "upper.tri", "which", "with"
)

is_up_to_date <- function(kept, par, arguments) {
  is_same <- function(variable) {
    mode <- if (is.function(variable$value)) "function" else "any"
    identical(or_null(get0(variable$name, variable$home, mode)), variable$value)
  }
  (kept$is_transparent || kept$objective$derivatives == "numerical") &&
    length(par) == length(kept$model$par) && identical(attributes(par), kept$shape) &&
    identical(arguments, kept$model$arguments) && all(vapply(kept$variables, is_same, NA))
}

# A recording may be of a branch that is right in value alone, so it is checked where it is made. If
# it has such a branch, or chooses among elements, it is checked at every point.
checked_gradient <- function(kept, point) {
  objective <- kept$objective
  if (objective$derivatives == "numerical") {
    return(gradient_at(objective, point))
  }
  if (objective$recordings == 0) kept$value_at(point, is_start = TRUE)
  found <- gradient_at(objective, point)
  is_new <- kept$checked < objective$recordings
  is_doubtful <- is_new || !all(is.finite(found)) || objective$chooses
  if (!is.finite(found[[length(found)]]) || !is_doubtful) {
    return(found)
  }
  is_right <- has_right_gradient(objective, point, kept$model)
  # What the function assigns with `<<-` must end as plain numbers.
  if (kept$checked < objective$recordings) kept$value_at(point, is_start = TRUE)
  kept$checked <- objective$recordings
  objective$chooses <- objective$chooses || !is_right
  if (is_right) found else gradient_at(differenced_objective(kept$model, kept$value_at), point)
}
