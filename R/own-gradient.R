#' @rdname gpu_mle
#' @export
gpu_gradient <- function(fn) {
  if (missing(fn) || !is.function(fn)) stop_input("`fn` must be a function.")
  kept <- NULL
  has_announced <- FALSE
  may_reside <- TRUE
  renew <- function(par, arguments) {
    if (!is.null(kept)) {
      release_objective(kept$objective)
      release_resident(kept$model$resident)
    }
    kept <<- NULL
    model <- own_model(par, fn, arguments, value_of = in_shape_of(par))
    if (may_reside) model$resident <- resident_data(model)
    kept <<- watched_objective(model, par)
  }
  gradient <- function(par, arguments) {
    if (is.null(kept) || !is_up_to_date(kept, par, arguments)) renew(par, arguments)
    is_plain <- is.double(par) && !is.object(par) && all(is.finite(par))
    point <- as.double(if (is_plain) par else checked_start(par))
    attempt <- function() tryCatch(checked_gradient(kept, point), gpubase_unrecordable = retreat)
    retreat <- function(cause) {
      if (!is.null(kept$model$resident)) {
        may_reside <<- FALSE
        renew(par, arguments)
        return(attempt())
      }
      if (!has_announced) announce_differences(cause)
      has_announced <<- TRUE
      release_objective(kept$objective)
      kept$objective <- differenced_objective(kept$model, kept$value_at)
      gradient_at(kept$objective, point)
    }
    found <- attempt()
    is_valid <- is.finite(found[[length(found)]])
    `names<-`(if (is_valid) found[seq_along(point)] else NaN * point, names(par))
  }
  with_formals_of(fn, gradient)
}

# A function that matches its arguments as `fn` does, and calls use(first, others).
with_formals_of <- function(fn, use) {
  formals <- formals(args(fn))
  if (!isTRUE(names(formals)[1] != "...")) formals <- formals(function(par, ...) NULL)
  names <- names(formals)
  hand_on <- function(call, frame) {
    given <- names(call)[-1]
    others <- mget(given[!given %in% c(names[[1]], "...")], frame)
    if ("..." %in% given) others <- c(others, eval(quote(list(...)), frame))
    use(frame[[names[[1]]]], others)
  }
  body <- as.call(c(hand_on, quote(match.call(expand.dots = FALSE)), quote(environment())))
  as.function(c(formals, body), baseenv())
}

in_shape_of <- function(like) {
  function(run, par) {
    run(if (is.array(like)) structure(par, dim = dim(like), dimnames = dimnames(like)) else par)
  }
}

# An environment with the `objective`, and with the `variables` that its recordings may have read
# and their `values`. Those tell of every change only if the function `is_transparent`.
watched_objective <- function(model, par) {
  value_at <- if (is.null(model$resident)) plain_values(model) else resident_values(model)
  kept <- list2env(list(model = model, value_at = value_at, variables = list()))
  kept$is_transparent <- all(vapply(model$arguments, is_transparent, NA)) &&
    hands_known_functions(model$fn)
  kept$shape <- attributes(par)
  kept$checked <- 0
  kept$objective <- recorded_objective(model, kept$value_at, function(name, home, value) {
    kept$is_transparent <- kept$is_transparent && is_transparent(value, name)
    if (kept$objective$recordings == 1 && !(is.function(value) && is_from_r(value))) {
      mode <- if (is.function(value)) "function" else "any"
      kept$variables <- c(kept$variables, list(list(name = name, home = home, mode = mode)))
      kept$values <- c(kept$values, list(value))
    }
  })
  kept
}

# Whether `x` leads to nothing that could change unseen, such as the variables of a formula.
is_transparent <- function(x, name = NULL) {
  if (is.function(x)) {
    is_plain <- if (is.primitive(x)) !isTRUE(name %in% opaque_primitives) else !is_from_r(x)
    is_plain <- is_plain && !isS4(x) && hands_known_functions(x)
    return(is_plain || isTRUE(name %in% c(recorded_names(), pure_functions)))
  }
  known <- c(
    "data.frame", "tbl_df", "tbl", "factor", "ordered", "ts", "mts", "matrix", "array", "table",
    "Date"
  )
  (is_gpu_array(x) || all(oldClass(x) %in% known)) &&
    (is.null(x) || is.atomic(x) || is.list(x) && all(vapply(x, is_transparent, NA)))
}

# A text that is computed, as the `name` in sapply(x, name), could stand for any function.
hands_known_functions <- function(f) {
  is_known <- function(handed) {
    if (!is.name(handed)) {
      return(!is.call(handed) || identical(handed[[1]], quote(`function`)))
    }
    name <- as.character(handed)
    name %in% local_functions(f) ||
      !name %in% names(formals(f)) && is.function(or_null(get0(name, environment(f))))
  }
  holds <- function(code) {
    if (!any(function_callers %in% all.names(code)) || !is.call(code)) {
      return(TRUE)
    }
    name <- deparse1(code[[1]])
    if (name %in% function_callers) {
      matched <- or_null(match.call(get(name, asNamespace("stats")), code, envir = emptyenv()))
      applied <- matched[["FUN"]] %||% matched[["f"]] %||% matched[["what"]]
      if (is.null(matched) || !is_known(applied)) {
        return(FALSE)
      }
    }
    all(vapply(code[vapply(code, is.call, NA)], holds, NA))
  }
  holds(body(f))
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
  is_same <- (kept$is_transparent || kept$objective$derivatives == "numerical") &&
    length(par) == length(kept$model$par) && identical(attributes(par), kept$shape) &&
    cpp_is_unchanged(arguments, kept$model$arguments)
  # An equal copy takes the place of the value, so that it is compared only once.
  if (is_same) kept$model$arguments <- arguments
  is_same && (length(kept$variables) == 0 || has_same_variables(kept))
}

has_same_variables <- function(kept) {
  find <- function(variable) get0(variable$name, variable$home, variable$mode)
  found <- tryCatch(lapply(kept$variables, find), error = function(error) {
    lapply(kept$variables, function(variable) or_null(find(variable)))
  })
  is_same <- cpp_is_unchanged(found, kept$values)
  if (is_same) kept$values <- found
  is_same
}

# A recording may be of a branch that is right in value alone, so it is checked where it is made. If
# it has such a branch, or chooses among elements, it is checked at every point.
checked_gradient <- function(kept, point) {
  objective <- kept$objective
  if (objective$derivatives == "numerical") {
    return(gradient_at(objective, point))
  }
  if (objective$recordings == 0) repeatable_value(kept$value_at, point)
  found <- gradient_at(objective, point)
  is_new <- kept$checked < objective$recordings
  is_doubtful <- is_new || !all(is.finite(found)) || objective$chooses
  if (!is.finite(found[[length(found)]]) || !is_doubtful) {
    return(found)
  }
  is_right <- has_right_gradient(objective, point, kept$model)
  # What the function leaves in an environment must end as plain numbers.
  if (kept$checked < objective$recordings) kept$value_at(point, is_start = TRUE)
  kept$checked <- objective$recordings
  objective$chooses <- objective$chooses || !is_right
  if (is_right) found else gradient_at(differenced_objective(kept$model, kept$value_at), point)
}
